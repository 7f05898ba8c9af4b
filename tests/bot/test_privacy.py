"""Consent, /mydata and /forget."""

import json
import time

import pytest
from sqlalchemy import select, update

from bot.config import Config
from bot.storage import erasure
from bot.storage.schema import Answer, Base, Exchange
from nlp.errors import OshaberiError
from tests import postgres
from tests.harness import ask, cli, eventually, logged, on_disk, opt_in, running, settled, vote


def trainable(database):
    return [row.prompt for row in logged(database) if row.trainable]


async def test_consent_covers_one_person_in_one_chat_from_then_on(tg, bot):
    await ask(tg, "/chat before", chat=tg.group)
    terms = await ask(tg, "/optin", chat=tg.group)
    assert "all of my chats" in terms.text
    await ask(tg, "/chat before the press", chat=tg.group)
    assert "someone else" in await vote(tg, terms, "I agree", by=tg.bob)
    tg.press(terms, "I agree")
    await tg.reply()
    await ask(tg, "/chat after", chat=tg.group)
    await ask(tg, "/chat from bob", chat=tg.group, by=tg.bob)
    await ask(tg, "in private")
    assert trainable(bot) == ["after"]
    assert "You have opted in" in (await ask(tg, "/privacy", chat=tg.group)).text
    assert "unless you /optin" in (await ask(tg, "/privacy")).text
    assert [row["prompt"] for row in await cli("data", "export", "--trainable", "--json")] == [
        "after"
    ]


async def test_opting_out_is_for_every_chat_and_for_good(tg, bot):
    for chat in (tg.group, tg.dm()):
        await opt_in(tg, chat=chat)
        await ask(tg, "/chat first", chat=chat)
    await ask(tg, "/optout")
    await opt_in(tg)
    await ask(tg, "second")
    await ask(tg, "/chat third", chat=tg.group)
    assert trainable(bot) == ["second"]
    bot.call(lambda tx: tx.session.execute(update(Exchange).values(expires_at=time.time())))
    await erasure.expire(Config.load(), bot)
    assert [row.prompt for row in logged(bot)] == ["second"]


async def test_only_a_person_pressing_the_button_consents(tg, bot):
    for mask in (tg.group, tg.channel):
        assert "Only a person" in (await ask(tg, "/optin", by=mask, chat=tg.group)).text
    assert (await ask(tg, "/optin I agree")).buttons
    await ask(tg, "hello")
    assert trainable(bot) == []


async def test_what_is_overheard_is_never_trainable(tg, bot):
    await opt_in(tg, chat=tg.group)
    tg.say("/settings answer always", by=tg.admin, chat=tg.group)
    await tg.replies(2)
    assert not (await ask(tg, "nice weather", chat=tg.group)).buttons
    assert bot.call(lambda tx: list(tx.session.scalars(select(Exchange.trainable)))) == [False]


async def test_discord_needs_its_permission_as_well_as_consent(dc, monkeypatch):
    async with running(dc):
        dc.mention("/optin")
        assert "doesn't allow training" in (await dc.reply()).text
    await dc.until(lambda: not dc.connected)
    monkeypatch.setenv("OSHABERI_DISCORD_TRAINING_PERMITTED", "true")
    async with running(dc) as database:
        dc.slash("optin", locale="ja")
        terms = await dc.reply()
        assert terms.ephemeral
        dc.press(terms, "同意する")
        await dc.reply()
        dc.mention("hello")
        await dc.reply()
        assert trainable(database) == ["hello"]
        monkeypatch.delenv("OSHABERI_DISCORD_TRAINING_PERMITTED")
        assert trainable(database) == []


async def test_mydata_is_private_and_holds_nobody_elses_words(tg, bot):
    answer = await ask(tg, "/chat alice asks", chat=tg.group)
    await ask(tg, "/chat bob asks", chat=tg.group, by=tg.bob)
    tg.press(answer, "👎", by=tg.bob)
    await ask(tg, "bob knows better", by=tg.bob, reply_to=await tg.reply())
    held = {}
    for person in (tg.alice, tg.bob):
        tg.dm(person)  # they have started the bot
        tg.say("/mydata", chat=tg.group, by=person)
        _, file, notice = await tg.replies(3)
        assert (file.chat, notice.chat, notice.files) == (tg.dm(person), tg.group, [])
        held[person] = file.files[0].data.decode()
    assert [each["prompt"] for each in json.loads(held[tg.alice])["exchanges"]] == ["alice asks"]
    assert "bob" not in held[tg.alice]
    assert str(tg.bob.id) not in held[tg.alice]
    assert "bob knows better" in held[tg.bob]
    assert "alice asks" not in held[tg.bob]


async def test_mydata_is_never_posted_in_a_group(tg, bot):
    tg.block(tg.dm())
    refusal = await ask(tg, "/mydata", chat=tg.group)
    assert "Ask me in a private chat" in refusal.text
    assert not any(message.files for message in tg.sent)


async def test_mydata_on_discord_is_for_the_asker_alone(dc):
    async with running(dc):
        dc.slash("mydata")
        shown = await dc.reply()
        assert shown.ephemeral
        assert json.loads(shown.files[0].data)["author"] == str(dc.alice.id)
        dc.mention("/mydata")
        file, notice = await dc.replies(2)
        assert (file.channel, notice.files) == (dc.dm(), [])


@postgres.not_needed
async def test_forget_leaves_no_ciphertext_and_no_id(tg, bot, home):
    def ciphertexts(tx):
        rows = [
            row
            for table in Base.metadata.sorted_tables
            for row in tx.session.execute(select(table))
        ]
        return {cell[20:70] for row in rows for cell in row if isinstance(cell, bytes)}

    await ask(tg, "/chat bob asks", chat=tg.group, by=tg.bob)
    await settled(bot)
    of_others = bot.call(ciphertexts)
    me = {"by": tg.admin, "chat": tg.group}
    await opt_in(tg, **me)
    await ask(tg, "/settings persona a secret", by=tg.admin)
    await ask(tg, "/teach where is the key? = under the mat", **me)
    answer = await ask(tg, "/chat my secret", **me)  # this also makes the answer's vector
    tg.press(answer, "👎")
    await ask(tg, "/better alice corrects", chat=tg.group, reply_to=await tg.reply())
    await eventually(
        lambda: bot.call(lambda tx: tx.session.scalar(select(Answer.vector).filter_by(live=True)))
    )
    await settled(bot)
    theirs = bot.call(ciphertexts) - of_others
    assert len(theirs) >= 9
    assert all(trace in on_disk(home) for trace in theirs)
    assert (
        await ask(tg, "/chat where is the key?", chat=tg.group, by=tg.bob)
    ).text == "under the mat"

    await ask(tg, "/forget confirm", by=tg.admin)
    assert not any(trace in on_disk(home) for trace in [*theirs, str(tg.admin.id).encode()])
    assert [(row.prompt, bool(row.reply)) for row in await settled(bot)] == [
        ("bob asks", True),
        ("where is the key?", False),
    ]
    assert "mat" not in (await ask(tg, "/chat where's the key", chat=tg.group, by=tg.bob)).text


@pytest.mark.parametrize("locale", ["en", "zh-hans", "zh-hant", "ja"])
async def test_help_fits_one_discord_message_in_every_language(tg, bot, locale):
    guide = await ask(tg, "/help", by=tg.add_user("new", language=locale))
    assert "/optin" in guide.text
    assert len(guide.text) < 1900


async def test_nothing_unconsented_comes_in_by_forward_or_by_context(tg, bot, prompts):
    await ask(tg, "my secret")
    await opt_in(tg)
    origin = {"type": "user", "sender_user": tg.bob.payload(), "date": 1}
    await ask(tg, "bob's words", extra={"forward_origin": origin})
    for text in ("hello", "what did I say?"):
        await ask(tg, text)
    assert trainable(bot) == ["hello", "what did I say?"]
    assert [turn.prompt for turn in prompts[-1].history] == ["hello"]
    assert "Done" in (await ask(tg, "／ｏｐｔｏｕｔ")).text
    assert trainable(bot) == []


async def test_an_answer_is_not_given_once_its_teacher_is_forgotten(tg, monkeypatch, tmp_path):
    monkeypatch.setenv("OSHABERI_BURST_SECONDS", "1")
    monkeypatch.setenv("OSHABERI_ENCODER_MODEL", str(tmp_path / "not needed"))
    async with running(tg):
        await ask(tg, "/teach where? = my secret", by=tg.admin, chat=tg.group)
        tg.mention("where?")
        await tg.silence()
        await ask(tg, "/forget confirm", by=tg.admin)
        assert "secret" not in (await tg.reply()).text


async def test_the_operator_cannot_forget_the_wrong_name_unawares(tg, bot):
    await ask(tg, "hello")
    with pytest.raises(OshaberiError, match="not an id"):
        await cli("data", "forget", "telegram", "@alice")
    assert "erased: 1" in await cli("data", "forget", "telegram", f"telegram:{tg.alice.id}")
