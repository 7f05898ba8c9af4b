"""All that a command's handler is given."""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bot import gate
from bot.adapters.base import Adapter
from bot.config import Config
from bot.messages import Button, Event, Reply
from bot.models import ChatModels
from bot.profile import Profile
from bot.storage.database import Database
from bot.storage.entries import Entry
from bot.vectors import WordVectors
from bot.wording import Text, Tongue
from nlp.text.language import Language, detect

if TYPE_CHECKING:
    from bot.commands.definition import Command

log = logging.getLogger(__name__)

TYPING_SECONDS = 4  # Telegram shows it for five, and Discord for ten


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
    commands: Mapping[str, "Command"]
    use_history: bool = True


@dataclass
class Request:
    services: Services
    adapter: Adapter
    entry: Entry
    profile: Profile
    tongue: Tongue  # of the bot's own words
    private: bool = False

    @property
    def event(self) -> Event:
        return self.entry.event

    @property
    def database(self) -> Database:
        return self.services.database

    def language_of(self, text: str) -> Language:
        """By its script or, in doubt, the served language likeliest for its author."""
        served = self.services.config.languages
        likely = [each.language for each in self.profile.tongues if each.language in served]
        return detect(text, [*likely, *served])

    async def send(self, reply: Reply) -> None:
        await gate.send(self.adapter, self.event, reply)

    async def say(self, text: Text | str, *buttons: Button, **values: object) -> None:
        words = text if isinstance(text, str) else text.to(self.tongue, **values)
        await self.send(
            Reply(words, buttons=buttons, private=self.private, language=self.tongue.language)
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
