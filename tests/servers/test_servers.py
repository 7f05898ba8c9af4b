"""The servers refuse what the platforms refuse, as the real client libraries see it."""

import asyncio
import io

import discord
import pytest
import telegram
import yarl
from telegram.error import BadRequest, ChatMigrated, Conflict, Forbidden, InvalidToken, RetryAfter

from tests.servers import DiscordServer, TelegramServer, specs


@pytest.fixture(params=["with specs", "without specs"])
def either_specs(request, monkeypatch):
    if request.param == "without specs":
        monkeypatch.setattr(specs, "discord_violation", lambda *args: None)
        monkeypatch.setattr(specs, "telegram_violation", lambda *args: None)


@pytest.fixture
async def dc(monkeypatch):
    async with DiscordServer() as server:
        monkeypatch.setattr(discord.http.Route, "BASE", server.api_url)
        gateway = yarl.URL(server.gateway_url)
        monkeypatch.setattr(discord.gateway.DiscordWebSocket, "DEFAULT_GATEWAY", gateway)
        yield server


@pytest.fixture
async def client(dc):
    async with discord.Client(intents=discord.Intents.default(), guild_ready_timeout=0.01) as bot:
        bot.before_identify_hook = lambda *args, **kwargs: asyncio.sleep(0)
        await bot.login(dc.token)
        connection = asyncio.create_task(bot.connect())
        await asyncio.wait_for(bot.wait_until_ready(), 10)
        yield bot
    await connection


@pytest.fixture
async def tg():
    async with TelegramServer() as server:
        yield server


@pytest.fixture
async def bot(tg):
    async with telegram.Bot(tg.token, base_url=f"{tg.api_url}/bot") as bot:
        yield bot


def heard(client, event):
    return client.wait_for(
        event.__class__.__name__.lower(), check=lambda e: e.id == event.id, timeout=10
    )


async def refused_with(code, request):
    with pytest.raises(discord.HTTPException) as caught:
        await request
    assert caught.value.code == code


async def sync(client, **fields):
    command = {"name": "chat", "description": "Talk", "type": 1} | fields
    await client.http.bulk_upsert_global_commands(client.application_id, [command])


async def test_discord_refuses_a_wrong_token_and_a_disallowed_intent(dc):
    async with discord.Client(intents=discord.Intents.none()) as client:
        with pytest.raises(discord.LoginFailure):
            await client.login("wrong")
    async with discord.Client(intents=discord.Intents(message_content=True)) as client:
        with pytest.raises(discord.PrivilegedIntentsRequired):
            await client.start(dc.token)
    assert [call.status for call in dc.failed] == [401, 4014]


async def test_discord_blanks_content_without_the_intent(dc, client):
    await client.get_channel(dc.general.id).send("ordinary")
    await sync(client)
    await (await heard(client, dc.slash("chat"))).response.send_message("response")
    ordinary, response = await dc.replies(2)
    for text, how, readable in [
        ("hi", {}, False),
        ("hi", {"channel": dc.dm()}, True),
        (dc.bot.mention, {"channel": dc.add_thread("side"), "by": dc.webhook}, True),
        (dc.guild.bot_role.mention, {"sticker": True}, False),
        ("hi", {"reply_to": ordinary}, True),
        ("hi", {"reply_to": ordinary, "ping": False}, False),
        ("hi", {"reply_to": response}, False),
    ]:
        assert (await heard(client, dc.say(text, **how))).content == text * readable, how


async def test_discord_replays_only_to_a_resumed_session(dc, client):
    dc.drop()
    await heard(client, dc.mention("replayed"))
    dc.drop(resumable=False)
    dc.mention("lost")
    await dc.called("identify", times=2)
    await heard(client, dc.mention("fresh"))
    assert not any("lost" in message.content for message in client.cached_messages)


async def test_discord_checks_messages(dc, client, either_specs):
    channel = client.get_channel(dc.general.id)
    gone = discord.MessageReference(message_id=1, channel_id=channel.id)
    await refused_with(50035, channel.send("x" * 2001))
    await refused_with(50006, channel.send(" "))
    await refused_with(50035, channel.send("hi", reference=gone))
    view = discord.ui.View().add_item(discord.ui.Button(label="Yes", custom_id="x" * 101))
    await refused_with(50035, channel.send("hi", view=view))
    gone.fail_if_not_exists = False
    dc.fail_next("create_message", 429)
    await channel.send("🍵" * 2000, reference=gone, file=discord.File(io.BytesIO(b"x"), "a.txt"))
    assert (await dc.reply()).files[0].data == b"x"
    for allowed, pings in [(None, {"bob", "everyone"}), (discord.AllowedMentions.none(), set())]:
        await channel.send(f"@everyone {dc.bob.mention}", allowed_mentions=allowed)
        assert (await dc.reply()).pings == pings
    dc.deny(dc.general, "send_messages")
    await refused_with(50013, channel.send("hi"))
    assert len(dc.refused) == 4


async def test_discord_checks_commands(dc, client, either_specs):
    text = {"name": "text", "description": "Words", "type": 3}
    for fields in [
        {"name": "Chat"},
        {"description": "x" * 101},
        {"description_localizations": {"zh": "聊天"}},
        {"options": [text, text | {"name": "more", "required": True}]},
        {"options": [text | {"choices": [{"name": f"{n}", "value": f"{n}"} for n in range(26)]}]},
    ]:
        await refused_with(50035, sync(client, **fields))
    with pytest.raises(ValueError, match="synced"):
        dc.slash("chat")


async def test_discord_holds_interactions_to_their_rules(dc, client, either_specs):
    await sync(client)
    late = dc.slash("chat")
    late.created -= 3
    await refused_with(10062, (await heard(client, late)).response.defer())
    interaction = await heard(client, dc.slash("chat", by=dc.admin, locale="ja"))
    assert interaction.permissions.manage_guild
    await interaction.response.defer()
    await refused_with(40060, discord.InteractionResponse(interaction).defer())
    view = discord.ui.View().add_item(discord.ui.Button(label="Yes", custom_id="yes"))
    await interaction.followup.send("public after all", ephemeral=True, view=view)
    await interaction.followup.send("private", ephemeral=True)
    first, second = await dc.replies(2)
    assert (first.ephemeral, second.ephemeral) == (False, True)
    await (await heard(client, dc.press(first, "Yes"))).response.edit_message(view=None)
    await interaction.delete_original_response()
    assert first.deleted and not first.buttons


async def test_telegram_refuses_a_wrong_token(tg):
    wrong = telegram.Bot("1:wrong", base_url=f"{tg.api_url}/bot")
    with pytest.raises(InvalidToken):
        await wrong.initialize()
    await wrong.shutdown()


async def test_telegram_confirms_by_offset_and_allows_one_poller(tg, bot):
    said = tg.say("🍵 @oshaberi_bot", chat=tg.add_topic("Tea"))
    message = (await bot.get_updates())[-1].message
    assert message.entities[0].offset == 3
    assert message.reply_to_message.forum_topic_created
    assert not tg.is_confirmed(said)
    first = asyncio.create_task(bot.get_updates(said.update_id + 1, timeout=10))
    await tg.confirmed(said)
    async with telegram.Bot(tg.token, base_url=f"{tg.api_url}/bot") as second:
        await second.get_updates(allowed_updates=["message"])
    with pytest.raises(Conflict):
        await first
    tg.edit(said, "unwanted")
    assert not tg.pending


async def test_telegram_checks_messages(tg, bot, either_specs):
    button = telegram.InlineKeyboardButton("Yes", callback_data="茶" * 22)
    for reason, text, how in [
        ("too long", "🍵" * 2049, {}),
        ("empty", " ", {}),
        ("thread not found", "hi", {"message_thread_id": 9}),
        ("replied not found", "hi", {"reply_to_message_id": 9}),
        ("parse entities", "1 < 2", {"parse_mode": "HTML"}),
        ("splits", "🍵", {"entities": [telegram.MessageEntity("code", 0, 1)]}),
        ("data_invalid", "hi", {"reply_markup": telegram.InlineKeyboardMarkup([[button]])}),
    ]:
        with pytest.raises(BadRequest, match=f"(?i){reason}"):
            await bot.send_message(tg.group.id, text, **how)
    with pytest.raises(BadRequest, match="language"):
        await bot.set_my_commands([("chat", "聊天")], language_code="zh-CN")
    await bot.send_message(tg.group.id, "🍵 <code>@alice</code> &lt; @bobby", parse_mode="HTML")
    reply = await tg.reply()
    assert (reply.text, reply.pings) == ("🍵 @alice < @bobby", {"@bobby"})
    assert len(tg.refused) == 8


@pytest.mark.filterwarnings("ignore::telegram.warnings.PTBDeprecationWarning")
async def test_telegram_fails_for_reasons_beyond_the_bot(tg, bot):
    old = tg.add_group("Old", "group")
    tg.migrate(old)
    tg.block(tg.dm())
    tg.fail_next("sendMessage", 429)
    for error, chat in [(RetryAfter, tg.group), (ChatMigrated, old), (Forbidden, tg.dm())]:
        with pytest.raises(error):
            await bot.send_message(chat.id, "hi")
    assert len(await bot.get_updates()) == 3
    assert not tg.refused
    with pytest.raises(AssertionError, match="blocked by the user"):
        await tg.reply(timeout=0.01)
