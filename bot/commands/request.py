"""All that a command's handler is given."""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeVar

from bot.adapters.base import Adapter, UndeliverableError
from bot.alerts import Alerts
from bot.answers import TaughtAnswers
from bot.config import Config
from bot.gate import Gate
from bot.loading import Loading
from bot.messages import Button, Event, Reply
from bot.models import ChatModels
from bot.profile import Profile
from bot.reader import Reader
from bot.storage import entries
from bot.storage.database import Database, DiskFullError
from bot.storage.entries import Entry
from bot.vectors import WordVectors
from bot.wording import Text, Tongue
from nlp.errors import OshaberiError
from nlp.text.language import Language, detect

if TYPE_CHECKING:
    from bot.commands.definition import Command

log = logging.getLogger(__name__)

T = TypeVar("T")

QUIET_WAIT_SECONDS = 10  # time enough to open a model, though not to download or build one
TYPING_SECONDS = 4  # Telegram shows it for five, and Discord for ten

BUSY = Text(
    en="I'm too busy to answer right now. Please try again in a minute.",
    zh="我现在太忙了，请过一分钟再试。",
    ja="今は混み合っています。1 分ほど後に、もう一度どうぞ。",
)
CANNOT_CONFIDE = Text(
    en="That's for your eyes only, and I couldn't message you. Ask me in a private chat.",
    zh="这份内容仅限你本人查看，但我没法私信你。请私聊我再试一次。",
    ja="ご本人だけにお見せするものですが、DM を送れませんでした。DM でもう一度どうぞ。",
)


class RefusedError(Exception):
    """Ends a command with an explanation, which the router gives to the asker alone."""

    def __init__(self, text: Text, **values: object) -> None:
        super().__init__(text.en)
        self.text, self.values = text, values


@dataclass(frozen=True)
class Services:
    config: Config
    database: Database
    models: ChatModels
    vectors: WordVectors
    reader: Reader
    answers: TaughtAnswers
    gate: Gate
    alerts: Alerts
    commands: Mapping[str, "Command"]
    use_history: bool = True
    use_versions: bool = True

    def forget(self) -> None:
        """Empty every cache that holds people's words, or something made from them."""
        self.models.forget()
        self.answers.forget()


@dataclass
class Request:
    services: Services
    adapter: Adapter
    entry: Entry
    profile: Profile
    tongue: Tongue  # of the bot's own words
    private: bool = False
    fleeting: bool = False

    @property
    def event(self) -> Event:
        return self.entry.event

    @property
    def database(self) -> Database:
        return self.services.database

    @property
    def likely_languages(self) -> list[Language]:
        """The served languages, the likeliest for this author first."""
        served = self.services.config.languages
        return [
            *(each.language for each in self.profile.tongues if each.language in served),
            *served,
        ]

    def language_of(self, text: str) -> Language:
        return detect(text, self.likely_languages)

    async def is_from_admin(self) -> bool:
        """As the platform has it now. In a private chat, its one member is the admin."""
        event = self.event
        if event.place.private:
            return True
        return await self.adapter.is_admin(event) if event.admin is None else event.admin

    async def send(self, reply: Reply, to: Event | None = None) -> None:
        with suppress(DiskFullError):  # the work is done, so the person must be told
            await self.database.run(entries.acquit, self.entry)
        await self.services.gate.send(self.adapter, to or self.event, reply)

    async def confide(self, reply: Reply) -> bool:
        """Send to the asker and nobody else, or refuse. True if that took another chat."""
        try:
            alone = await self.adapter.in_private(self.event)
            await self.send(replace(reply, private=True), alone)
        except UndeliverableError as error:
            raise RefusedError(CANNOT_CONFIDE) from error
        return alone.place != self.event.place

    async def wait_for(self, loading: Loading[T], preparing: Text, unavailable: Text) -> T:
        try:
            try:
                return await loading.result(QUIET_WAIT_SECONDS)
            except TimeoutError:
                notice = Reply(preparing.to(self.tongue), private=self.private)
                await self.services.gate.send(self.adapter, self.event, notice)
                return await loading.result()
        except OshaberiError as error:
            raise RefusedError(unavailable) from error

    async def say(self, text: Text | str, *buttons: Button, **values: object) -> None:
        words = text if isinstance(text, str) else text.to(self.tongue, **values)
        await self.send(
            Reply(words, None, buttons, self.private, self.fleeting, self.tongue.language)
        )

    @asynccontextmanager
    async def typing(self) -> AsyncIterator[None]:
        async def keep_showing() -> None:
            while True:
                await asyncio.sleep(TYPING_SECONDS)
                await self._show_typing()

        await self._show_typing()
        task = asyncio.create_task(keep_showing())
        try:
            yield
        finally:
            task.cancel()

    async def _show_typing(self) -> None:
        try:
            await asyncio.wait_for(self.adapter.show_typing(self.event), timeout=1)
        except Exception as error:  # a courtesy, which must never cost the reply
            log.debug("Could not show typing: %r", error)
