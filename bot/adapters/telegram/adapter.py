"""The connection to Telegram, and sending over it.

python-telegram-bot's own updater confirms updates before they are handled, so a crash would lose
them. This polls by itself, and moves the offset past an update only once it is stored.
"""

import asyncio
import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any, cast

import httpx
import regex
import telegram
from telegram import ChatMember, InlineKeyboardButton, InlineKeyboardMarkup, Update
from telegram.constants import ChatAction, MessageLimit
from telegram.error import (
    BadRequest,
    ChatMigrated,
    Conflict,
    InvalidToken,
    NetworkError,
    RetryAfter,
    TelegramError,
    TimedOut,
)
from telegram.request import HTTPXRequest

from bot.adapters.base import Adapter, Dialect, Receiver, UndeliverableError
from bot.adapters.fuse import Fuse
from bot.adapters.retry import ASK_TRIES, SEND_TRIES, retrying
from bot.adapters.telegram.incoming import from_update
from bot.commands import menu_for
from bot.config import Config
from bot.messages import Event, Picture, Place, Reply, button_data
from bot.wording import Text, Tongue
from nlp.errors import OshaberiError
from nlp.text.language import LANGUAGES

log = logging.getLogger(__name__)

POLL_SECONDS = 30
STALL_SECONDS = 5  # a poll that is this much overdue is given up, and made again
ANSWER_SECONDS = 30
REFUSED_POLL_PAUSE_SECONDS = 5
BUTTONS_IN_A_ROW = 2
POP_UP_CHARACTERS = 150
_UPDATES = (Update.MESSAGE, Update.EDITED_MESSAGE, Update.CALLBACK_QUERY)
_ADMINS = (ChatMember.OWNER, ChatMember.ADMINISTRATOR)

PRIVACY_MODE = Text(
    en="But Telegram doesn't show me ordinary messages here yet. Make me an admin, "
    "or have the operator turn off privacy mode with BotFather and add me again.",
    zh="不过 Telegram 目前不会把这里的普通消息发给我。"
    "请把我设为管理员，或请运营者在 BotFather 关闭隐私模式后重新添加我。",
    ja="ただし、今は Telegram からここの通常のメッセージが届きません。私を管理者にするか、"
    "運営者が BotFather でプライバシーモードをオフにして、私を追加し直してください。",
)


def _escape(text: str) -> str:
    """No parse mode is used, but even a plain @name pings. A zero-width space stops that."""
    return regex.sub(r"(?<![A-Za-z0-9])@(?=[A-Za-z0-9_])", "@\u200b", text)


class TelegramAdapter(Adapter):
    platform = "telegram"
    dialect = Dialect(MessageLimit.MAX_TEXT_LENGTH, _escape)

    def __init__(self, config: Config) -> None:
        self._config, self._bot = config, _bot(config)
        self._fuse = Fuse(lambda error: isinstance(error, InvalidToken))
        self._receiver: Receiver

    async def run(self, receiver: Receiver) -> None:
        self._receiver = receiver
        async with _explained(self._bot):
            await self._fuse.serve(self._serve())

    async def send(self, event: Event, reply: Reply) -> None:
        pops_up = reply.fleeting and not reply.buttons and len(reply.text) <= POP_UP_CHARACTERS
        if await self._answer_press(event, reply.text if pops_up else None) and pops_up:
            return
        try:
            await self._send_to(event, reply, event.place.chat, int(event.handle.get("message", 0)))
        except ChatMigrated as moved:
            await self._receiver.chat_moved("telegram", event.place.chat, str(moved.new_chat_id))
            await self._send_to(event, reply, str(moved.new_chat_id), None)

    async def show_typing(self, event: Event) -> None:
        await self._bot.send_chat_action(event.place.chat, ChatAction.TYPING, _topic(event))

    async def dismiss(self, event: Event) -> None:
        await self._answer_press(event)

    async def in_private(self, event: Event) -> Event:
        place = Place("telegram", event.author, private=True)
        return event if event.place.private else replace(event, place=place, handle={})

    async def is_admin(self, event: Event) -> bool:
        return await self._manages(event.place, int(event.author))

    async def deafness(self, place: Place) -> Text | None:
        unrestricted = (await self._bot.get_me()).can_read_all_group_messages
        return None if unrestricted or await self._manages(place, self._bot.id) else PRIVACY_MODE

    async def _serve(self) -> None:
        await retrying("log in to Telegram", self._bot.initialize, _is_passing)
        await retrying("log in to Telegram", self._bot.delete_webhook, _is_passing)
        log.info("Telegram: logged in. Talk to it at %s", self._bot.link)
        await self._publish_commands()
        await self._receiver.resume(self)
        offset = None
        while True:
            updates = await self._poll(offset)
            for update in updates:
                try:
                    await self._take(update)
                except Exception:  # unconfirmed, it would come first for a day, at every start
                    log.exception("A Telegram update is skipped")
            # With all confirmed, the offset is dropped: after a quiet week ids start anywhere.
            offset = updates[-1].update_id + 1 if updates else None

    async def _manages(self, place: Place, user: int) -> bool:
        ask = partial(self._fuse.request, partial(self._bot.get_chat_member, place.chat, user))
        return (await retrying("ask Telegram", ask, _is_passing, tries=ASK_TRIES)).status in _ADMINS

    async def _answer_press(self, event: Event, text: str | None = None) -> bool:
        """Stop a button's spinner, with a pop-up if there is `text`. A press is answered once."""
        if press := event.handle.pop("press", None):
            with suppress(TelegramError):
                return await self._bot.answer_callback_query(press, text)
        return False

    async def _publish_commands(self) -> None:
        try:
            for language in LANGUAGES:
                commands = menu_for(self._config, "telegram")
                menu = [(each.name, each.help.to(Tongue(language))) for each in commands]
                await self._bot.set_my_commands(
                    menu, language_code=None if language == "en" else language
                )
        except TelegramError as error:
            log.warning(
                "Could not update Telegram's command menu (%s). Restart to try again.", error
            )

    async def _poll(self, offset: int | None) -> tuple[Update, ...]:
        while True:
            try:
                return await retrying(
                    "poll Telegram",
                    lambda: self._bot.get_updates(
                        offset, timeout=POLL_SECONDS, allowed_updates=_UPDATES
                    ),
                    _is_passing,
                )
            except Conflict:
                log.error(
                    "Telegram says that another copy of this bot is running with the same token. "
                    "Stop one of them: until then, each misses messages."
                )
            except InvalidToken:
                raise
            except TelegramError as error:
                log.warning("Could not poll Telegram (%s). Trying again.", error)
            await asyncio.sleep(REFUSED_POLL_PAUSE_SECONDS)

    async def _take(self, update: Update) -> None:
        async def store() -> None:
            if (message := update.message) and (
                message.migrate_to_chat_id or message.migrate_from_chat_id
            ):
                old, new = message.migrate_from_chat_id, message.migrate_to_chat_id
                await self._receiver.chat_moved(
                    "telegram", str(old or message.chat_id), str(new or message.chat_id)
                )
            elif event:
                await self._receiver.receive(self, event)

        event = from_update(update, self._bot.bot)
        # Telegram keeps the update meanwhile. A database that is only locked is no failure.
        await retrying("store a Telegram message", store, lambda _: True, tries=SEND_TRIES)

    async def _send_to(self, event: Event, reply: Reply, chat: str, asked: int | None) -> None:
        where: dict[str, Any] = {"chat_id": chat, "message_thread_id": _topic(event)}
        if asked and not event.place.private:
            where["reply_parameters"] = telegram.ReplyParameters(
                asked, allow_sending_without_reply=True
            )
        keyboard = _keyboard(event, reply)
        if reply.text:
            no_preview = telegram.LinkPreviewOptions(is_disabled=True)
            markup = None if reply.attachment else keyboard
            await self._deliver(
                self._bot.send_message,
                **where,
                text=reply.text,
                link_preview_options=no_preview,
                reply_markup=markup,
            )
        if file := reply.attachment:
            kind = "photo" if isinstance(file, Picture) else "document"
            method = self._bot.send_photo if kind == "photo" else self._bot.send_document
            await self._deliver(
                method, **where, **{kind: file.content}, filename=file.name, reply_markup=keyboard
            )

    async def _deliver(self, method: Any, **arguments: Any) -> None:
        async def attempt() -> None:
            try:
                await self._fuse.request(partial(method, **arguments))
            except TimedOut as error:
                if isinstance(error.__cause__, httpx.ReadTimeout):  # it may well have arrived
                    raise UndeliverableError(
                        "it was not confirmed, and is not sent again"
                    ) from None
                raise
            except RetryAfter as limit:
                await asyncio.sleep(cast(timedelta, limit.retry_after).total_seconds())
                raise

        try:
            await retrying("send to Telegram", attempt, _is_passing, tries=SEND_TRIES)
        except ChatMigrated:
            raise
        except TelegramError as error:
            raise UndeliverableError(error.message) from None


async def check_token(config: Config) -> str:
    """Who the token is."""
    bot = _bot(config)
    async with _explained(bot):
        await bot.initialize()
        return f"{bot.name}, at {bot.link}"


def _bot(config: Config) -> telegram.Bot:
    assert config.telegram_token
    os.environ["PTB_TIMEDELTA"] = "true"  # the library's switch for durations as timedelta
    url = config.telegram_api_url
    return telegram.Bot(
        config.telegram_token.get_secret_value(),
        f"{url}/bot",
        f"{url}/file/bot",
        HTTPXRequest(read_timeout=ANSWER_SECONDS),
        HTTPXRequest(connection_pool_size=1, read_timeout=STALL_SECONDS),
    )


def _keyboard(event: Event, reply: Reply) -> InlineKeyboardMarkup | None:
    buttons = [
        InlineKeyboardButton(each.label, callback_data=button_data(each, event.author))
        for each in reply.buttons
    ]
    if len(buttons) > BUTTONS_IN_A_ROW:
        return InlineKeyboardMarkup.from_column(buttons)
    return InlineKeyboardMarkup.from_row(buttons) if buttons else None


def _topic(event: Event) -> int | None:
    return int(event.place.topic) if event.place.topic else None


def _is_passing(error: Exception) -> bool:
    return isinstance(error, NetworkError | RetryAfter) and not isinstance(error, BadRequest)


@asynccontextmanager
async def _explained(bot: telegram.Bot) -> AsyncIterator[None]:
    """Closes the client, and cuts the chain of causes: the library's errors quote the token."""
    try:
        yield
    except InvalidToken:
        raise OshaberiError(
            "Telegram refused OSHABERI_TELEGRAM_TOKEN. Get it again from @BotFather, with /token."
        ) from None
    except TelegramError as error:
        raise OshaberiError(
            f"Could not reach Telegram ({error}). Check the network and OSHABERI_TELEGRAM_API_URL."
        ) from None
    finally:
        await bot.shutdown()
