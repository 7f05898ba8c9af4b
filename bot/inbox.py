"""The inbox: an event is stored before it is worked on, and answered once, in its turn."""

import asyncio
import logging
from collections.abc import Hashable
from dataclasses import replace

from bot import router
from bot.adapters.base import Adapter, UndeliverableError
from bot.commands.request import Services
from bot.messages import Event, Platform
from bot.profile import Profile
from bot.storage import entries, exchanges, preferences
from bot.storage.database import Transaction
from bot.storage.entries import Ending, Entry
from bot.storage.erasure import STALE_SECONDS
from bot.storage.preferences import Scope
from nlp.text.clean import clean

log = logging.getLogger(__name__)

CLOSING_SECONDS = 8  # container runtimes kill ten seconds after asking


class Inbox:
    def __init__(self, services: Services) -> None:
        self._services, self._database = services, services.database
        self._tasks: set[asyncio.Task[None]] = set()
        self._last: dict[Hashable, asyncio.Task[None]] = {}  # by conversation
        self._closing = False

    async def resume(self, adapter: Adapter) -> None:
        for entry in await self._database.run(entries.waiting, adapter.platform):
            self._enqueue(adapter, entry)

    async def receive(self, adapter: Adapter, event: Event) -> None:
        if entry := await self._database.run(_admit, _cleaned(event)):
            self._enqueue(adapter, entry)

    async def suggest(self, command: str, argument: str, typed: str, locale: str) -> list[str]:
        return await router.suggest(self._services, command, argument, clean(typed), locale)

    async def chat_moved(self, platform: Platform, old: str, new: str) -> None:
        await self._database.run(_move_chat, platform, old, new)

    async def idle(self) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks)

    async def close(self) -> None:
        """Let the replies in hand finish. Whatever is unanswered stays stored for the next run."""
        self._closing = True
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=CLOSING_SECONDS)
        for task in self._tasks:
            task.cancel()
        await self.idle()

    def _enqueue(self, adapter: Adapter, entry: Entry) -> None:
        conversation = entry.event.conversation
        task = asyncio.create_task(self._work(adapter, entry, after=self._last.get(conversation)))
        self._tasks.add(task)
        self._last[conversation] = task

        def release(_: object) -> None:
            self._tasks.discard(task)
            if self._last.get(conversation) is task:
                del self._last[conversation]

        task.add_done_callback(release)

    async def _work(self, adapter: Adapter, entry: Entry, after: asyncio.Task[None] | None) -> None:
        if after:
            await asyncio.wait([after])
        if self._closing:
            return
        try:
            if await self._database.run(entries.is_waiting, entry):
                await self._database.run(entries.end, entry, await self._answer(adapter, entry))
        except Exception:
            log.exception("A %s message stays in the inbox until the next start", adapter.platform)

    async def _answer(self, adapter: Adapter, entry: Entry) -> Ending:
        if entry.age_ms > STALE_SECONDS * 1000:
            return "stale"
        try:
            return await router.answer(self._services, adapter, entry)
        except UndeliverableError as error:
            log.warning(
                "Could not reply in %s chat %s: %s", adapter.platform, entry.event.place.chat, error
            )
            return "undeliverable"


def _cleaned(event: Event) -> Event:
    return replace(
        event,
        text=clean(event.text),
        quoted=event.quoted and clean(event.quoted),
        arguments=event.arguments and {name: clean(text) for name, text in event.arguments.items()},
    )


def _admit(tx: Transaction, event: Event) -> Entry | None:
    return entries.store(tx, event) if router.concerns_us(event, Profile.read(tx, event)) else None


def _move_chat(tx: Transaction, platform: Platform, old: str, new: str) -> None:
    exchanges.move_chat(tx, platform, old, new)
    preferences.move(tx, Scope.group_chat(platform, old), Scope.group_chat(platform, new))
