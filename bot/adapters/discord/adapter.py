"""The connection to Discord, and sending over it."""

import io
import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import aiohttp
import discord
import yarl

from bot.adapters.base import Adapter, Receiver, UndeliverableError
from bot.adapters.discord.forms import form_for
from bot.adapters.discord.incoming import from_interaction, from_message
from bot.adapters.discord.markup import DIALECT
from bot.adapters.discord.slash import autocomplete, message_command, slash_command
from bot.adapters.retry import SEND_TRIES, retrying
from bot.commands import menu_for
from bot.config import Config
from bot.messages import Event, Place, Reply, button_data
from bot.wording import Text
from nlp.errors import OshaberiError

log = logging.getLogger(__name__)

PERMISSIONS = discord.Permissions(
    view_channel=True,
    send_messages=True,
    send_messages_in_threads=True,
    read_message_history=True,  # a reply to a message needs it
    attach_files=True,
)
_UNREACHABLE = (discord.DiscordServerError, aiohttp.ClientError, OSError)
_WRONG_TOKEN_CLOSE = 4004

NEEDS_INTENT = Text(
    en="But Discord doesn't show me ordinary messages yet. "
    "The operator must switch on the Message Content intent in the developer portal, "
    "and set OSHABERI_DISCORD_MESSAGE_CONTENT=true.",
    zh="不过 Discord 目前不会把普通消息发给我。运营者需要在开发者后台开启 Message Content intent，"
    "并设置 OSHABERI_DISCORD_MESSAGE_CONTENT=true。",
    ja="ただし、今は Discord から通常のメッセージが届きません。"
    "運営者が開発者ポータルで Message Content intent を有効にし、"
    "OSHABERI_DISCORD_MESSAGE_CONTENT=true を設定する必要があります。",
)


class DiscordAdapter(Adapter):
    platform = "discord"
    dialect = DIALECT

    def __init__(self, config: Config) -> None:
        self._config = config
        self._client = _client(config)

    async def run(self, receiver: Receiver) -> None:
        client = self._client

        @client.event
        async def on_message(message: discord.Message) -> None:
            read = partial(from_message, message, client)
            if event := await retrying("read from Discord", read, _is_passing, tries=SEND_TRIES):
                await receiver.receive(self, event)

        @client.event
        async def on_interaction(interaction: discord.Interaction) -> None:
            if interaction.type is discord.InteractionType.autocomplete:
                await autocomplete(interaction, receiver)
            elif form := form_for(interaction):
                await interaction.response.send_modal(form)
            elif event := from_interaction(interaction):
                # Before storing: Discord allows three seconds, and never delivers it again.
                private = event.handle["deferred"] == "privately"
                await interaction.response.defer(ephemeral=private, thinking=True)
                await receiver.receive(self, event)

        with _explained():
            async with client:
                await retrying(
                    "log in to Discord", lambda: _log_in(client, self._config), _is_passing
                )
                log.info(
                    "Discord: logged in as %s. Invite it with %s", client.user, _invite(client)
                )
                await self._publish_commands()
                await receiver.resume(self)
                await retrying(
                    "connect to Discord",
                    client.connect,
                    lambda _: client.ws is None and not client.is_closed(),
                )

    async def send(self, event: Event, reply: Reply) -> None:
        if "token" in event.handle:
            attempt = partial(self._follow_up, event, reply)
        else:  # with the same nonce each time, Discord posts it once however often it is sent
            attempt = partial(self._post, event, reply, secrets.token_hex(12))
        try:
            await retrying("send to Discord", attempt, _is_passing, tries=SEND_TRIES)
        except (discord.HTTPException, *_UNREACHABLE) as error:
            raise UndeliverableError(str(error)) from error

    async def show_typing(self, event: Event) -> None:
        if "token" not in event.handle:  # an interaction already shows that the bot is thinking
            await self._channel(event).typing()

    async def dismiss(self, event: Event) -> None:
        if event.handle.get("deferred") in ("privately", "publicly"):
            with suppress(discord.HTTPException, *_UNREACHABLE):
                await self._delete_thinking(event)

    async def in_private(self, event: Event) -> Event:
        if "token" in event.handle or event.place.private:
            return event
        try:
            channel = await self._client.create_dm(discord.Object(int(event.author)))
        except (discord.HTTPException, *_UNREACHABLE) as error:
            raise UndeliverableError(str(error)) from error
        return replace(event, place=Place("discord", str(channel.id), private=True), handle={})

    async def deafness(self, place: Place) -> Text | None:
        return None if self._config.discord_message_content else NEEDS_INTENT

    async def _publish_commands(self) -> None:
        listed = menu_for(self._config, "discord")
        commands = [slash_command(command) for command in listed]
        commands += [message_command(command.menu) for command in listed if command.menu]
        try:
            await self._client.http.bulk_upsert_global_commands(_id(self._client), commands)
        except (discord.HTTPException, *_UNREACHABLE) as error:
            log.warning(
                "Could not update Discord's slash commands (%s). Restart to try again.", error
            )

    async def _post(self, event: Event, reply: Reply, nonce: str) -> None:
        channel = self._channel(event)
        if "message" in event.handle:
            asked = channel.get_partial_message(int(event.handle["message"]))
            with suppress(discord.Forbidden):  # perhaps it may speak there, though not reply
                reference = asked.to_reference(fail_if_not_exists=False)
                await channel.send(nonce=nonce, reference=reference, **_content(event, reply))
                return
        await channel.send(nonce=nonce, **_content(event, reply))

    async def _follow_up(self, event: Event, reply: Reply) -> None:
        if reply.private and event.handle["deferred"] == "publicly":
            # The first follow-up would fill the public "thinking" message, and be public too.
            await self._delete_thinking(event)
        await self._webhook(event).send(ephemeral=reply.private, **_content(event, reply))
        event.handle["deferred"] = "filled"

    async def _delete_thinking(self, event: Event) -> None:
        with suppress(discord.NotFound):  # a crash may have come after the last try
            await self._webhook(event).delete_message("@original")  # type: ignore[arg-type]
        event.handle["deferred"] = "deleted"

    def _webhook(self, event: Event) -> discord.Webhook:
        webhook = discord.Webhook.partial(
            _id(self._client), event.handle["token"], client=self._client
        )
        webhook.type = discord.WebhookType.application
        return webhook

    def _channel(self, event: Event) -> discord.PartialMessageable:
        return self._client.get_partial_messageable(int(event.place.topic or event.place.chat))


async def check_token(config: Config) -> str:
    """Who the token is, and how to invite it."""
    with _explained():
        async with _client(config) as client:
            await _log_in(client, config)
            flags = client.application_flags
            allowed = flags.gateway_message_content or flags.gateway_message_content_limited
            if config.discord_message_content and not allowed:
                raise discord.PrivilegedIntentsRequired(None)
            return f"{client.user}, invited with {_invite(client)}"


def _client(config: Config) -> discord.Client:
    # discord.py takes its addresses from class attributes, and from nowhere else.
    discord.http.Route.BASE = config.discord_api_url
    discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(config.discord_gateway_url)
    discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
    return discord.Client(
        intents=discord.Intents(
            guilds=True, messages=True, message_content=config.discord_message_content
        ),
        allowed_mentions=discord.AllowedMentions.none(),
        max_messages=None,
    )


async def _log_in(client: discord.Client, config: Config) -> None:
    assert config.discord_token
    try:
        await client.login(config.discord_token.get_secret_value())
    except _UNREACHABLE:
        await client.http.close()  # each login opens a session of its own
        client.http.connector = discord.utils.MISSING
        raise


def _id(client: discord.Client) -> int:
    assert client.application_id
    return client.application_id


def _invite(client: discord.Client) -> str:
    return discord.utils.oauth_url(_id(client), permissions=PERMISSIONS)


def _content(event: Event, reply: Reply) -> dict[str, Any]:
    content: dict[str, Any] = {"content": reply.text, "suppress_embeds": True}
    if reply.attachment:
        content["file"] = discord.File(io.BytesIO(reply.attachment.content), reply.attachment.name)
    if reply.buttons:
        content["view"] = view = discord.ui.View(timeout=None)
        for button in reply.buttons:
            view.add_item(
                discord.ui.Button(label=button.label, custom_id=button_data(button, event.author))
            )
        view.stop()  # presses come as interactions, so discord.py need not keep the view
    return content


def _is_passing(error: Exception) -> bool:
    return isinstance(error, _UNREACHABLE)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except discord.PrivilegedIntentsRequired:
        raise OshaberiError(
            "Discord has not granted the Message Content intent. Switch it on under Bot in the "
            "developer portal, or leave OSHABERI_DISCORD_MESSAGE_CONTENT blank."
        ) from None
    except (discord.LoginFailure, discord.ConnectionClosed) as error:
        if isinstance(error, discord.ConnectionClosed) and error.code != _WRONG_TOKEN_CLOSE:
            raise
        raise OshaberiError(
            "Discord refused OSHABERI_DISCORD_TOKEN. Reset it under Bot in the developer portal."
        ) from None
    except (discord.HTTPException, *_UNREACHABLE) as error:
        raise OshaberiError(
            f"Could not reach Discord ({error}). Check the network and OSHABERI_DISCORD_API_URL."
        ) from None
