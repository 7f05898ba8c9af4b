"""Limits, pauses, blocks, the word filter and alerts."""

import asyncio
import shutil
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot import rates
from bot.commands import COMMANDS
from bot.commands.moderation import seconds_in
from bot.commands.request import RefusedError
from bot.messages import Event, Place, split_command
from bot.models import ChatModels, Piece
from nlp.errors import OshaberiError
from tests.harness import ask, cli, eventually, oshaberi, records, running, settled


@pytest.fixture
def held(monkeypatch):
    """The model writes nothing until this is set."""
    released, reply = asyncio.Event(), ChatModels.reply

    async def slow(self, prompt, **options):
        await released.wait()
        async for piece in reply(self, prompt, **options):
            yield piece

    monkeypatch.setattr(ChatModels, "reply", slow)
    return released


def crowd(tg, size):
    return [tg.add_user(f"member{number}") for number in range(size)]


def test_a_rate_refills_and_forgets(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr(rates, "time", clock)
    rate, now = rates.Rate(3), 0
    assert [rate.allows("a") for _ in range(4)] == [True, True, True, False]
    now = 20
    assert [rate.allows("a"), rate.allows("a"), rate.allows("b")] == [True, False, True]
    now = 81
    assert rate.allows("c")
    assert list(rate._left) == ["c"]


async def test_a_burst_gets_one_answer(tg, monkeypatch):
    monkeypatch.setenv("OSHABERI_BURST_SECONDS", "1")
    texts = [f"line {number}" for number in range(40)]
    async with running(tg) as database:
        for text in texts:
            tg.say(text)
        await tg.reply()
        assert [row.prompt for row in await settled(database)] == ["\n".join(texts)]
        await tg.silence()


async def test_too_many_requests_get_one_notice_and_forget_still_works(tg, monkeypatch):
    monkeypatch.setenv("OSHABERI_PERSON_RATE", "2")
    async with running(tg):
        for _ in range(6):
            tg.say("/reset")
        assert sum("a lot at once" in each.text for each in await tg.replies(3)) == 1
        assert "erased" in (await ask(tg, "/forget confirm")).text
        assert "afresh" in (await ask(tg, "/reset", by=tg.bob)).text


async def test_a_flood_pauses_the_chat_with_one_notice_and_one_alert(tg, monkeypatch, held):
    monkeypatch.setenv("OSHABERI_CHAT_RATE", "5")
    monkeypatch.setenv("OSHABERI_ALERT_CHAT", f"telegram:{tg.dm(tg.owner).id}")
    async with running(tg) as database:
        for member in crowd(tg, 12):
            tg.mention("spam", by=member)
        assert "pausing" in (await tg.reply(lambda each: each.chat is tg.group)).text
        assert f"flood has paused telegram:chat:{tg.group.id}" in (await tg.reply()).text
        held.set()
        assert await settled(database) == []
        assert (await ask(tg, "hello")).chat is tg.dm()
        await tg.silence()


async def test_private_chats_get_a_share_of_a_bounded_queue(tg, monkeypatch, held):
    monkeypatch.setenv("OSHABERI_QUEUE_LIMIT", "4")
    async with running(tg) as database:
        members = crowd(tg, 6)
        for member in members[:3]:
            tg.say("hello", by=member)
        busy = await tg.reply()
        assert (busy.chat, "too busy" in busy.text) == (tg.dm(members[2]), True)
        *_, last = (tg.mention("hello", by=member) for member in members[3:])
        assert (await tg.reply()).reply_to is last
        held.set()
        assert len(await settled(database)) == 4


async def test_pause_drops_queued_work_and_survives_a_restart(tg, held):
    admin = {"by": tg.admin, "chat": tg.group}
    async with running(tg) as database:
        for member in crowd(tg, 3):
            tg.mention("hello", by=member)
        assert "Say how long" in (await ask(tg, "/pause soon", **admin)).text
        assert "quiet here for 1h" in (await ask(tg, "/pause 1h", **admin)).text
        held.set()
        assert await settled(database) == []
    async with running(tg):
        tg.mention("hello")
        await tg.confirmed(tg.say("/pause off", chat=tg.group))
        await tg.silence()
        assert "back" in (await ask(tg, "/pause off", **admin)).text
        assert (await ask(tg, "/chat hello", chat=tg.group)).buttons


async def test_a_block_is_for_one_chat_and_leaves_the_persons_rights(tg, bot):
    admin = {"by": tg.admin, "chat": tg.group}
    rude = tg.say("grr", by=tg.bob, chat=tg.group)
    assert "give their id" in (await ask(tg, "/block @alice", reply_to=rude, **admin)).text
    assert str(tg.bob.id) in (await ask(tg, "/block", reply_to=rude, **admin)).text
    assert "erased" in (await ask(tg, "/forget confirm", by=tg.bob, chat=tg.group)).text
    for _ in range(9):
        tg.say("/privacy", by=tg.bob, chat=tg.group)
    await tg.replies(3)  # two, and the notice
    tg.mention("hello", by=tg.bob)
    assert (await ask(tg, "/reset", by=tg.bob)).chat is tg.dm(tg.bob)
    assert f"Blocked here: {tg.bob.id}" in (await ask(tg, "/block", **admin)).text
    await ask(tg, f"/unblock {tg.bob.id}", **admin)
    assert "afresh" in (await ask(tg, "/reset", by=tg.bob, chat=tg.group)).text


async def test_a_discord_block_is_for_the_server_and_leaves_nothing_thinking(dc):
    async with running(dc):
        dc.slash("block", {"who": dc.bob}, by=dc.admin)
        await dc.reply()
        dc.mention(f"/block {dc.alice.mention}", by=dc.admin)
        assert str(dc.alice.id) in (await dc.reply()).text
        asked = dc.slash("chat", {"text": "hello"}, by=dc.bob, channel=dc.add_channel("other"))
        await dc.until(lambda: asked.original and asked.original.deleted)
        await dc.silence()


async def test_the_operator_allows_and_blocks(tg, bot):
    async def is_heard(**who):
        await tg.confirmed(tg.say("/settings", **who))
        await settled(bot)
        return len(tg.sent) > len(heard) and not heard.append(await tg.reply())

    heard, other = [], tg.add_group("other")
    await cli("access", "block", f"telegram:person:{tg.admin.id}")
    assert not await is_heard(by=tg.admin, chat=tg.group)
    await cli("access", "allow", f"telegram:chat:{tg.group.id}")
    assert [await is_heard(chat=chat) for chat in (tg.group, other, tg.dm())] == [
        True,
        False,
        False,
    ]
    assert "/forget" in (await ask(tg, "/privacy")).text
    with pytest.raises(OshaberiError, match="names no server"):
        await cli("access", "block", "bob")


async def test_generated_replies_hold_no_links_and_nothing_holds_bad_words(tg, monkeypatch):
    async def rude(self, prompt, **_):
        yield Piece("Visit https://spam.example or discord.gg/abc now.", "rude")
        yield Piece(" Fuck Scunthorpe, eat broccoli.", "rude")

    monkeypatch.setattr(ChatModels, "reply", rude)
    monkeypatch.setenv("OSHABERI_FILTER_WORDS", "broccoli，花椰菜")
    monkeypatch.setenv("OSHABERI_FILTER_EXCEPTIONS", "shit")
    async with running(tg):
        said = (await ask(tg, "hello")).text
        assert said.endswith("■■■ Scunthorpe, eat ■■■.")
        assert "spam" not in said and "discord" not in said
        assert (await ask(tg, "/settings persona shit 花椰菜")).text.endswith("shit ■■■")


def test_an_overlong_message_is_refused_at_once():
    [refusal] = records(oshaberi("chat", "--json", stdin="a " * 500_000))
    assert "8000 characters" in refusal["reply"]


async def test_each_trouble_is_one_alert_even_across_restarts(tg, monkeypatch, tmp_path):
    monkeypatch.setenv("OSHABERI_ALERT_CHAT", f"telegram:{tg.group.id}")
    monkeypatch.setenv("OSHABERI_CHAT_MODEL", str(tmp_path / "gone"))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1_000_000))
    for _ in range(2):
        async with running(tg):
            await ask(tg, "hello")
            await eventually(lambda: sum(each.chat is tg.group for each in tg.sent) == 2)
            await asyncio.sleep(0.7)
    disk, model = (each.text for each in tg.sent if each.chat is tg.group)
    assert "1 MB is free" in disk
    assert "builtin answers" in model


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [("1h", 3600), ("1H30m", 5400), ("2 days", 172_800), ("３０分钟", 1800), ("30", 0), ("-1h", 0)],
)
def test_spans_of_time(typed, seconds):
    assert seconds_in(typed) == seconds


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(
    st.sampled_from(list(COMMANDS.values())),
    st.lists(st.sampled_from([*" \n=|,、#\"'", "k=3", "server", "up", "１"]) | st.text(max_size=3)),
)
def test_any_typed_arguments_parse_or_are_refused(command, pieces):
    name, text = split_command(f"/{command.name} {''.join(pieces)}")
    assert name == command.name
    try:
        values = command.parse(SimpleNamespace(event=Event("1", Place("telegram", "1"), "1", text)))
    except RefusedError as refusal:
        assert refusal.values["usage"].startswith(f"/{command.name}")
        return
    for argument in command.arguments:
        assert values.get(argument.name) or not argument.required
        assert not argument.choices or values.get(argument.name) in (None, *argument.choices)
