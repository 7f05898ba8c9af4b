import asyncio

import pytest

from bot.adapters.discord import client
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


async def test_each_shard_hears_its_own_servers(dc, monkeypatch):
    monkeypatch.setattr(client, "IDENTIFY_SECONDS", 0.2)
    dc.shards = 3
    channels = [dc.general, *(dc.add_guild(name).channels[0] for name in "ab"), dc.dm()]
    async with running(dc):
        assert [call.params["shard"] for call in dc.calls_to("identify")] == [
            [0, 3],
            [1, 3],
            [2, 3],
        ]
        dc.drop()
        for channel in channels:
            dc.mention("/help", channel=channel)
        assert {reply.channel for reply in await dc.replies(4)} == set(channels)
    assert len(dc.calls_to("identify")) == len(dc.calls_to("resume")) == 3


async def test_shards_are_added_when_discord_asks_for_them(dc, bot):
    dc.shards = dc.max_concurrency = 2
    dc.drop(4011, resumable=False)
    await dc.ready()
    dc.mention("/help", channel=dc.add_guild("second").channels[0])
    assert (await dc.reply()).text


async def test_a_proxy_that_gives_no_number_of_shards_gets_one(dc):
    dc.fail_next("get_gateway", 404)
    async with running(dc):
        assert (await dc.called("identify")).params["shard"] == [0, 1]


async def test_a_failed_reconnection_keeps_the_session_and_logs_one_line(dc, bot, caplog):
    await ask(dc, "help")
    dc.fail_next("gateway", 502)
    dc.drop()
    dc.mention("/help")
    assert (await dc.reply()).text
    assert len(dc.calls_to("identify")) == 1
    [record] = caplog.records
    assert "Could not reconnect" in record.message
    assert not record.exc_info


async def test_a_session_that_has_ended_is_replaced_and_nothing_is_replayed(dc, monkeypatch):
    monkeypatch.setattr(client, "IDENTIFY_SECONDS", 0)
    async with running(dc):
        dc.drop(resumable=False)
        dc.mention("/help")
        await dc.ready()
        heard = dc.mention("/help")
        assert (await dc.reply()).reference is heard


async def test_events_keep_their_order_while_a_thread_is_fetched(dc, bot):
    thread, stall = dc.add_thread("old", announced=False), dc.stall_next("get_channel")
    first = dc.mention("/help", channel=thread)
    second = dc.slash("reset", channel=thread)
    third = dc.mention("/help", channel=thread)
    await dc.acknowledged(second)
    other = dc.mention("/help", by=dc.bob)
    assert (await dc.reply()).reference is other
    stall.end()
    answered = [reply.reference or reply.interaction for reply in await dc.replies(3)]
    assert answered == [first, second, third]


async def test_a_command_that_cannot_be_acknowledged_does_not_run(dc, bot, caplog):
    dc.fail_next("callback", 404)
    dc.slash("chat", {"text": "hello"})
    assert "/chat" in (await ask(dc, "help")).text
    assert await settled(bot) == []
    assert [bool(record.exc_info) for record in caplog.records] == [False]


async def test_a_command_acknowledged_without_the_bot_knowing_is_answered(dc, bot):
    dc.fail_next("callback", 502, acted=True)
    assert "/chat" in (await ask(dc, "help")).text
    assert "already been acknowledged" in dc.refused.pop().error


async def test_a_reply_that_is_sent_again_is_posted_once(dc, bot):
    dc.fail_next("create_message", 503, acted=True)
    dc.mention("/help")
    await dc.called("create_message", times=2)
    assert len(dc.sent) == 1


async def test_outlasts_more_rate_limits_than_the_library_does(dc, bot):
    dc.fail_next("create_message", 429, times=5, retry_after=0.01)
    dc.mention("/help")
    assert (await dc.reply()).text


async def test_typing_given_up_at_the_global_rate_limit_holds_nothing_back(dc, bot):
    dc.fail_next("typing", 429, retry_after=3600, everywhere=True)
    dc.mention("hello")
    assert (await dc.reply()).text


async def test_an_interaction_that_has_expired_is_not_taken_for_a_dead_token(dc, bot):
    stall = dc.stall_next("followup")
    interaction = dc.slash("help")
    await stall.begun.wait()
    interaction.created -= 3600
    stall.end()
    assert "afresh" in (await ask(dc, "reset")).text
    assert [call.status for call in dc.failed] == [401]


@pytest.mark.parametrize("noticed", ["at the start", "by the gateway", "by a reply"])
async def test_a_dead_token_stops_discord_alone_and_is_reported(
    dc, tg, monkeypatch, caplog, noticed
):
    monkeypatch.setenv("OSHABERI_ALERT_CHAT", f"telegram:{tg.group.id}")
    token = dc.token
    if noticed == "at the start":
        dc.token = "another"
    async with running(tg):
        if noticed != "at the start":
            await dc.ready()
            dc.token = "another"
            dc.drop() if noticed == "by the gateway" else dc.mention("/help")
        assert "Discord refused OSHABERI_DISCORD_TOKEN" in (await tg.reply()).text
        await dc.until(lambda: not dc.connected)
        tg.say("/help")
        assert "/chat" in (await tg.reply()).text
    assert not any(record.exc_info for record in caplog.records)
    if noticed == "by a reply":
        dc.token = token
        async with running(dc):
            assert "/chat" in (await dc.reply()).text
