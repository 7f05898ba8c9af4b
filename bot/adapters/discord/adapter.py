"""Hearing from Discord, and sending to it."""

import asyncio
import hashlib
import io
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import discord

from bot.adapters.base import Adapter, Receiver, UndeliverableError
from bot.adapters.discord.client import FAILURES, Client, explained, is_passing, is_wrong_token
from bot.adapters.discord.forms import form_for
from bot.adapters.discord.incoming import from_interaction, from_message
from bot.adapters.discord.markup import DIALECT
from bot.adapters.discord.slash import autocomplete, message_command, slash_command
from bot.adapters.fuse import Fuse
from bot.adapters.retry import ASK_TRIES, SEND_TRIES, retrying
from bot.commands import menu_for
from bot.config import Config
from bot.messages import Event, Place, Reply, button_data
from bot.wording import Text

log = logging.getLogger(__name__)

T = TypeVar("T")

PERMISSIONS = discord.Permissions(
    view_channel=True,
    send_messages=True,
    send_messages_in_threads=True,
    read_message_history=True,  # a reply to a message needs it
    attach_files=True,
)
_ALREADY_ACKNOWLEDGED = 40060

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
        self._config, self._client, self._fuse = config, Client(config), Fuse(is_wrong_token)
        self._receiver: Receiver
        self._turns = WeakValueDictionary[tuple[int | None, int], asyncio.Lock]()
        self._hearing: set[asyncio.Task[Any]] = set()
        self._client.event(self.on_message)
        self._client.event(self.on_interaction)

    async def run(self, receiver: Receiver) -> None:
        self._receiver = receiver
        with explained():
            async with self._client:
                await self._fuse.serve(self._serve())

    async def on_message(self, message: discord.Message) -> None:
        async with self._in_turn(message.channel.id, message.author.id):
            if event := await from_message(message, self._client, self._fetch_channel):
                await self._receiver.receive(self, event)

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        if interaction.type is discord.InteractionType.autocomplete:
            with suppress(*FAILURES):  # the next key press asks again
                await autocomplete(interaction, self._receiver)
        elif form := form_for(interaction):
            await self._acknowledge(partial(interaction.response.send_modal, form))
        elif event := from_interaction(interaction):
            private = event.handle["deferred"] == "privately"
            defer = partial(interaction.response.defer, ephemeral=private, thinking=True)
            # Before its turn, and before it is stored: Discord allows three seconds.
            deferred = asyncio.create_task(self._acknowledge(defer))
            async with self._in_turn(interaction.channel_id, interaction.user.id):
                if await deferred:
                    await self._receiver.receive(self, event)

    async def send(self, event: Event, reply: Reply) -> None:
        if "token" in event.handle:
            attempt = partial(self._follow_up, event, reply)
        else:
            attempt = partial(self._post, event, reply, _nonce(event, reply))
        await self._request("send to Discord", attempt)

    async def show_typing(self, event: Event) -> None:
        if "token" not in event.handle:  # an interaction already shows that the bot is thinking
            await self._request("show typing", self._channel(event).typing, tries=1)

    async def dismiss(self, event: Event) -> None:
        if event.handle.get("deferred") in ("privately", "publicly"):
            await self._request("send to Discord", partial(self._delete_thinking, event), ASK_TRIES)

    async def in_private(self, event: Event) -> Event:
        if "token" in event.handle or event.place.private:
            return event
        open_chat = partial(self._client.create_dm, discord.Object(int(event.author)))
        channel = await self._request("ask Discord", open_chat, ASK_TRIES)
        return replace(event, place=Place("discord", str(channel.id), private=True), handle={})

    async def deafness(self, place: Place) -> Text | None:
        return None if self._config.discord_message_content else NEEDS_INTENT

    async def _serve(self) -> None:
        client = self._client
        await retrying("log in to Discord", client.log_in, is_passing)
        log.info("Discord: logged in as %s. Invite it with %s", client.user, _invite(client))
        await self._publish_commands()
        await self._receiver.resume(self)
        try:
            await client.listen()
        finally:  # Discord will not deliver these again, so they get a moment to be stored
            if self._hearing:
                for unstored in (await asyncio.wait(self._hearing, timeout=1))[1]:
                    unstored.cancel()

    @asynccontextmanager
    async def _in_turn(self, channel: int | None, author: int) -> AsyncIterator[None]:
        """Each event has a task of its own, and one that must ask Discord would be overtaken."""
        task = asyncio.current_task()
        assert task
        self._hearing.add(task)
        task.add_done_callback(self._hearing.discard)
        turn = self._turns.setdefault((channel, author), asyncio.Lock())
        async with turn:
            try:
                yield
            except UndeliverableError as error:
                log.warning("Could not read a message in Discord channel %s: %s", channel, error)

    async def _acknowledge(self, respond: Callable[[], Awaitable[object]]) -> bool:
        """If this fails, Discord tells the person so, and the command must not run."""

        async def attempt() -> None:
            try:
                await respond()
            except discord.HTTPException as error:  # an earlier try may have arrived after all
                if error.code != _ALREADY_ACKNOWLEDGED:
                    raise

        try:
            await retrying("acknowledge a Discord command", attempt, is_passing, tries=ASK_TRIES)
        except FAILURES as error:
            log.warning("A Discord command is dropped, as it could not be acknowledged: %s", error)
            return False
        return True

    async def _request(
        self, what: str, call: Callable[[], Awaitable[T]], tries: int = SEND_TRIES
    ) -> T:
        attempt = partial(self._fuse.request, partial(self._client.cancellable, call))
        try:
            return await retrying(what, attempt, is_passing, tries=tries)
        except FAILURES as error:
            raise UndeliverableError(str(error)) from error

    async def _fetch_channel(self, channel: int) -> object:
        return await self._request("ask Discord", partial(self._client.fetch_channel, channel))

    async def _publish_commands(self) -> None:
        listed = menu_for(self._config, "discord")
        commands = [slash_command(command) for command in listed]
        commands += [message_command(command.menu) for command in listed if command.menu]
        try:
            await self._client.http.bulk_upsert_global_commands(_id(self._client), commands)
        except FAILURES as error:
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
    with explained():
        async with Client(config) as client:
            await client.log_in()
            flags = client.application_flags
            allowed = flags.gateway_message_content or flags.gateway_message_content_limited
            if config.discord_message_content and not allowed:
                raise discord.PrivilegedIntentsRequired(None)
            return f"{client.user}, invited with {_invite(client)}"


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


def _nonce(event: Event, reply: Reply) -> str:
    """For a few minutes Discord posts one message for a nonce. This one is the same when the
    message is sent again, even by the next run after a crash."""
    part = event.handle["part"] = str(int(event.handle.get("part", 0)) + 1)
    said = f"{event.id} {event.place.chat} {part} {reply.text}"
    return hashlib.blake2s(said.encode(), digest_size=12).hexdigest()
