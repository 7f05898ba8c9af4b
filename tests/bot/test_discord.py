import asyncio

import pytest

from bot.commands import COMMANDS
from tests.harness import running, settled


@pytest.fixture
async def bot(dc):
    async with running(dc) as database:
        yield database


async def ask(dc, *arguments, **options):
    dc.slash(*arguments, **options)
    return await dc.reply()


async def set_(dc, name, value, scope="channel", **options):
    values = {"scope": scope, "name": name, "value": value}
    return await ask(dc, "settings", values, by=dc.admin, **options)


async def test_every_command_is_published_in_three_languages(dc, bot):
    assert dc.commands.keys() == COMMANDS.keys() - {"rate", "optin"} | {"Sentiment"}
    translations = dc.commands["language"]["description_localizations"]
    assert translations == {"zh-CN": "选择你的语言", "zh-TW": "選擇你的語言", "ja": "言語を選ぶ"}


async def test_the_invite_asks_for_little(dc, caplog):
    caplog.set_level("INFO", "bot")
    async with running(dc):
        assert "permissions=274878008320" in caplog.text


async def test_answers_mentions_private_messages_and_replies(dc, bot, prompts):
    dc.mention(f"do you know {dc.bob.mention}?")
    first = await dc.reply()
    dc.say("good morning", channel=dc.dm())
    await dc.reply()
    dc.say("tell me more", reply_to=first, by=dc.bob)
    await dc.reply()

    assert [each.text for each in prompts] == ["do you know @bob?", "good morning", "tell me more"]
    assert prompts[1].history == ()  # the group's context stays in the group
    assert prompts[2].history == (("…", (await settled(bot))[0].reply),)
    assert first.reference
    assert not first.pings
    assert dc.general in dc.typing


async def test_slash_chat_is_deferred_and_public(dc, bot):
    interaction = dc.slash("chat", {"text": "hello there"})
    assert await dc.acknowledged(interaction) == 5
    assert not (await dc.reply()).ephemeral
    assert [(row.platform, row.prompt) for row in await settled(bot)] == [
        ("discord", "hello there")
    ]


async def test_help_and_errors_are_for_the_asker_alone(dc, bot):
    guide = await ask(dc, "help", locale="ja")
    assert guide.ephemeral
    assert "コマンドの一覧" in guide.text
    await set_(dc, "chat", "off")
    refusal = await ask(dc, "chat", {"text": "hello"})
    assert refusal.ephemeral
    assert "switched that off" in refusal.text


async def test_ignores_bots_webhooks_and_members_talk(dc, bot):
    dc.mention("hello", by=dc.other_bot)
    dc.mention("hello", by=dc.webhook)
    dc.say("just us")
    await dc.silence()
    assert await settled(bot) == []


async def test_a_reply_without_its_text_gets_one_hint(dc, bot):
    dc.mention("hello")
    answer = await dc.reply()
    dc.say("can you hear me?", reply_to=answer, ping=False)
    assert "didn't show me the text" in (await dc.reply()).text
    dc.say("hello?", reply_to=answer, ping=False)
    await dc.silence()


async def test_a_sticker_or_a_bare_mention_gets_an_answer(dc, bot):
    dc.mention("")
    dc.say(sticker=True, channel=dc.dm())
    assert all("only read text" in reply.text for reply in await dc.replies(2))


@pytest.mark.parametrize("announced", [True, False])
async def test_threads_inherit_from_channels_and_channels_from_the_server(
    dc, bot, prompts, announced
):
    other, thread = dc.add_channel("other"), dc.add_thread("thread", announced=announced)
    await set_(dc, "persona", "a pirate", scope="server")
    await set_(dc, "persona", "a cat")
    for channel in (other, dc.general, thread):
        dc.mention("hello", channel=channel)
        assert (await dc.reply()).channel is channel
    assert [(each.persona, each.history) for each in prompts] == [
        ("a pirate", ()),
        ("a cat", ()),
        ("a cat", ()),
    ]


async def test_settings_are_for_admins(dc, bot):
    refusal = await ask(dc, "settings", {"name": "answer", "value": "never"}, overridden=True)
    assert "Only an admin" in refusal.text
    dc.mention("/settings answer never")
    assert "Only an admin" in (await dc.reply()).text
    dc.mention("/settings answer never", by=dc.admin)
    assert "answer = never" in (await dc.reply()).text
    dc.mention("hello")
    await dc.silence()


async def test_answering_everything_says_that_it_needs_the_intent(dc, bot):
    await set_(dc, "answer", "always")
    assert "Message Content intent" in (await dc.reply()).text


async def test_answering_everything_is_announced_and_not_logged(dc, monkeypatch):
    dc.content_intent = True
    monkeypatch.setenv("OSHABERI_DISCORD_MESSAGE_CONTENT", "true")
    other = dc.add_channel("other")
    async with running(dc) as database:
        await set_(dc, "answer", "always", scope="server")
        notice = await dc.reply()
        assert notice.text.startswith("Notice")
        assert not notice.ephemeral
        dc.say("nice weather today", channel=other)
        notice, _ = await dc.replies(2)
        assert notice.text.startswith("Notice")
        assert notice.channel is other
        for mode in ("addressed", "always"):
            await set_(dc, "answer", mode, scope="server")
        await dc.reply()
        dc.say("hello", channel=other)
        assert (await dc.replies(2))[0].text.startswith("Notice")
        assert await settled(database) == []


async def test_users_text_neither_pings_nor_formats(dc, bot):
    dc.mention(
        "/settings persona @everyone <@1234> **b** [x](https://a.example/b_c)\n# big",
        by=dc.admin,
    )
    reply = await dc.reply()
    assert not reply.pings
    assert reply.content.endswith("\\<@1234> \\*\\*b\\*\\* \\[x](https://a.example/b_c)\n\\# big")


async def test_a_button_works_after_a_restart_and_only_for_its_owner(dc):
    async with running(dc):
        dc.mention("hello")
        await dc.reply()
        dc.mention("/forget")
        question = await dc.reply()
    await dc.until(lambda: not dc.connected)
    async with running(dc) as database:
        dc.press(question, "Erase my data", by=dc.bob)
        assert "someone else" in (await dc.reply()).text
        dc.press(question, "Erase my data")
        assert "erased: 1" in (await dc.reply()).text
        assert await settled(database) == []


async def test_a_replayed_message_is_answered_once(dc, bot):
    message = dc.mention("hello")
    await dc.reply()
    dc.publish(message)
    await dc.silence()


async def test_resumes_a_dropped_connection_and_outlasts_server_errors(dc, bot):
    dc.fail_next("create_message", 503)
    dc.drop()
    dc.mention("hello")
    assert (await dc.reply()).text


async def test_speaks_without_replying_where_it_may_not_read_history(dc, bot):
    dc.deny(dc.general, "read_message_history")
    dc.mention("hello")
    assert not (await dc.reply()).reference


async def test_a_channel_that_it_may_not_speak_in_costs_only_that_reply(dc, bot):
    dc.deny(dc.general, "send_messages")
    dc.mention("hello")
    await dc.called("create_message", times=2)
    dc.say("still there?", channel=dc.dm())
    await dc.reply()
    assert [row.prompt for row in await settled(bot)] == ["still there?"]


async def test_an_intent_that_is_not_granted_stops_discord_alone(dc, tg, monkeypatch, caplog):
    monkeypatch.setenv("OSHABERI_DISCORD_MESSAGE_CONTENT", "true")
    async with running(tg), asyncio.timeout(30):
        while "has not granted the Message Content intent" not in caplog.text:
            await asyncio.sleep(0.05)
        tg.say("hello")
        assert (await tg.reply()).text


async def test_a_reply_to_a_slash_answer_gets_the_hint_even_with_the_ping_on(dc, bot):
    dc.say("tell me more", reply_to=await ask(dc, "chat", {"text": "hello"}))
    assert "didn't show me the text" in (await dc.reply()).text
