import asyncio
import sqlite3

import pytest

from bot.adapters.telegram import adapter
from bot.commands import COMMANDS
from tests.harness import ask, running, settled


async def test_the_menu_is_published_in_three_languages(tg, bot):
    assert tg.commands["default", ""].keys() == COMMANDS.keys() - {"rate"}
    assert tg.commands["default", "ja"]["language"] == "言語を選ぶ"
    assert tg.commands["default", "zh"]["language"] == "选择你的语言"


@pytest.mark.parametrize(
    ("typed", "heard"),
    [
        ("@oshaberi_bot how are you?", "how are you?"),
        ("😀😀 @Oshaberi_Bot how are you?", "😀😀 how are you?"),
        ("你好@oshaberi_bot", "你好"),
        ("/chat你好", "你好"),
        ("/chat@oshaberi_bot good\nmorning", "good\nmorning"),
    ],
)
async def test_is_addressed_in_a_group(tg, bot, prompts, typed, heard):
    assert (await ask(tg, typed, chat=tg.group)).reply_to
    assert prompts[0].text == heard
    assert tg.group in tg.typing


async def test_ignores_what_is_not_for_it(tg, bot):
    for text in ("just us", "/help@other_bot", "/roll", "@oshaberi_bot_fan hi", "me@oshaberi_bot"):
        tg.say(text, chat=tg.group)
    tg.mention("hello", by=tg.other_bot)
    await tg.confirmed(tg.auto_forward("@oshaberi_bot news"))
    await tg.silence()
    with sqlite3.connect(bot.path) as raw:
        assert raw.execute("SELECT count(*) FROM inbox").fetchone() == (0,)


async def test_a_topic_has_its_own_context_and_is_answered_in_place(tg, bot, prompts):
    forum = tg.add_group("forum", forum=True)
    cats, dogs = tg.add_topic("cats", forum), tg.add_topic("dogs", forum)
    for topic, text in ((cats, "I like cats"), (dogs, "I like dogs"), (cats, "and you?")):
        tg.mention(text, chat=topic)
        assert (await tg.reply()).topic is topic
    assert [[turn.prompt for turn in each.history] for each in prompts] == [[], [], ["I like cats"]]


async def test_a_chain_of_replies_is_not_a_topic(tg, bot, prompts):
    first = await ask(tg, "@oshaberi_bot hello", chat=tg.group)
    await ask(tg, "and you?", chat=tg.group, reply_to=first)
    assert prompts[1].history == (("hello", first.text),)


async def test_an_edit_is_answered_only_if_its_message_was_not(tg, bot):
    message = tg.say("hello", chat=tg.group)
    tg.edit(message, "hello @oshaberi_bot")
    await tg.reply()
    tg.edit(message, "hello again @oshaberi_bot")
    await tg.silence()


async def test_admins_are_checked_with_telegram_each_time(tg, bot):
    async def allowed(who):
        return "Only an admin" not in (await ask(tg, "/settings", by=who, chat=tg.group)).text

    assert [await allowed(who) for who in (tg.owner, tg.admin, tg.group)] == [True] * 3
    assert [await allowed(who) for who in (tg.alice, tg.channel)] == [False] * 2
    tg.group.statuses[tg.admin] = "member"
    assert not await allowed(tg.admin)


async def test_anonymous_senders_do_not_share_a_context(tg, bot, prompts):
    for sender in (tg.group, tg.channel):
        tg.mention("hello", by=sender)
        await tg.reply()
    assert prompts[1].history == ()


@pytest.mark.parametrize("announce", [True, False])
async def test_settings_and_context_follow_a_group_that_becomes_a_supergroup(
    tg, bot, prompts, announce
):
    group = tg.add_group("small", type="group")
    await ask(tg, "/settings persona a cat", by=tg.owner, chat=group)
    await ask(tg, "/chat hello", chat=group)
    tg.say("/help", chat=group)
    supergroup = tg.migrate(group, announce=announce)
    assert (await tg.reply()).chat is supergroup
    await ask(tg, "/chat again", chat=supergroup)
    assert (prompts[1].persona, prompts[1].history[0].prompt) == ("a cat", "hello")


async def test_users_text_neither_pings_nor_formats(tg, bot):
    reply = await ask(tg, "/settings persona @bobby <b>bold</b> *x*")
    assert not reply.pings
    assert reply.text.replace("\u200b", "").endswith("@bobby <b>bold</b> *x*")


async def test_an_update_is_confirmed_only_once_it_is_stored(tg, bot):
    with sqlite3.connect(bot.path, isolation_level=None) as other_program:
        other_program.execute("BEGIN IMMEDIATE")
        message = tg.say("hello")
        await tg.silence()
        assert not tg.is_confirmed(message)
        other_program.execute("COMMIT")
    await tg.reply()
    await tg.confirmed(message)


async def test_updates_offered_again_are_answered_once(tg):
    async with running(tg) as database:
        await ask(tg, "hello")
        await settled(database)
    tg.unconfirm()
    async with running(tg):
        await tg.silence()


async def test_a_conflict_says_that_another_copy_is_running(tg, bot, caplog):
    tg.conflict()
    async with asyncio.timeout(10):
        while "another copy of this bot is running" not in caplog.text:
            await asyncio.sleep(0.02)


@pytest.mark.parametrize("status", [429, 502])
async def test_outlasts_a_passing_failure(tg, bot, status):
    tg.fail_next("sendMessage", status)
    assert (await ask(tg, "/help")).text


async def test_being_blocked_costs_only_that_reply(tg, bot):
    tg.say("/help")
    tg.block(tg.dm())
    assert (await ask(tg, "/help", by=tg.bob)).chat is tg.dm(tg.bob)
    await settled(bot)


async def test_answering_everything_says_when_privacy_mode_is_in_the_way(tg):
    tg.privacy_mode = True
    async with running(tg):
        await ask(tg, "/settings@oshaberi_bot answer always", by=tg.admin, chat=tg.group)
        assert "privacy mode" in (await tg.reply()).text


async def test_a_refused_poll_is_tried_again(tg, bot, monkeypatch):
    monkeypatch.setattr("bot.adapters.telegram.adapter.REFUSED_POLL_PAUSE_SECONDS", 0)
    tg.fail_next("getUpdates", 400)
    await ask(tg, "/help")
    assert "afresh" in (await ask(tg, "/reset")).text
    assert [call.status for call in tg.failed] == [400]


async def test_an_album_is_one_message(tg, bot):
    for _ in range(3):
        tg.say(kind="photo", extra={"media_group_id": "77"})
    await tg.reply()
    await tg.silence()


async def test_an_anonymous_admin_gets_commands_in_place_of_buttons(tg, bot):
    question = await ask(tg, "/forget", by=tg.group, chat=tg.group)
    assert not question.buttons
    assert "/forget confirm" in question.text


async def test_a_stalled_poll_is_given_up_and_made_again(tg, monkeypatch):
    monkeypatch.setattr(adapter, "POLL_SECONDS", 1)
    monkeypatch.setattr(adapter, "STALL_SECONDS", 0.1)
    stall = tg.stall_next("getUpdates")
    tg.say("/help")
    async with running():
        assert (await tg.reply()).text
    assert stall.over.is_set()


async def test_a_reply_that_is_never_confirmed_is_neither_repeated_nor_counted(tg, monkeypatch):
    monkeypatch.setattr(adapter, "ANSWER_SECONDS", 1)
    async with running(tg) as database:
        tg.stall_next("sendMessage")
        tg.say("hello")
        assert "afresh" in (await ask(tg, "/reset")).text
        assert await settled(database) == []


async def test_an_update_that_cannot_be_read_holds_up_no_other(tg, bot, caplog):
    tg.say("hello", extra={"edit_date": 1, "date": None})
    assert "afresh" in (await ask(tg, "/reset")).text
    assert "update is skipped" in caplog.text


@pytest.mark.parametrize("route", ["getUpdates", "sendMessage"])
async def test_a_revoked_token_stops_telegram_alone_and_is_reported(
    dc, tg, monkeypatch, caplog, route
):
    monkeypatch.setenv("OSHABERI_ALERT_CHAT", f"discord:{dc.general.id}")
    async with running(dc, tg):
        tg.fail_next(route, 401)
        tg.say("/help")
        assert "Telegram refused OSHABERI" in (await dc.reply()).text
        await tg.until(lambda: not tg.polling)
        dc.mention("/help")
        assert "/chat" in (await dc.reply()).text
    assert not any(record.exc_info for record in caplog.records)
    async with running(tg):  # as with a new token
        assert "/chat" in (await tg.reply()).text
