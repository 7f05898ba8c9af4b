"""The inbox: an event is stored before it is worked on, and answered once, in its turn."""

import asyncio
import logging
from collections import deque
from collections.abc import Coroutine, Hashable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import Any

from bot import router
from bot.adapters.base import Adapter, StoppedError, UndeliverableError
from bot.admission import Admission, Admitted, Load, TurnedAway
from bot.commands.request import BUSY, Services
from bot.messages import Event, Platform, Reply
from bot.rates import Rate
from bot.storage import entries, moving
from bot.storage.database import DiskFullError
from bot.storage.entries import CalledOffError, Ending, Entry
from bot.wording import Text, Tongue
from nlp.text.clean import clean

log = logging.getLogger(__name__)

CLOSING_SECONDS = 5  # container runtimes kill ten seconds after asking, and saving takes some
MOST_NOTICES_AT_ONCE = 100


@dataclass(eq=False)
class _Job:
    adapter: Adapter
    entry: Entry
    delay: float = 0  # in a burst, more is likely to come
    task: asyncio.Task[None] | None = None


class Inbox:
    def __init__(self, services: Services) -> None:
        self._services, self._database = services, services.database
        self._admission = Admission(services)
        self._queues: dict[Hashable, deque[_Job]] = {}  # by conversation
        self._conversations: set[asyncio.Task[None]] = set()
        self._notices: set[asyncio.Task[None]] = set()
        self._apologies = Rate(services.config.person_rate)
        self._arriving: dict[asyncio.Future[None], tuple[Adapter, Event]] = {}  # not yet stored
        self._unrecorded: dict[int, tuple[Entry, Ending]] = {}  # as when the disk is full
        self._door = asyncio.Lock()  # events enter one at a time, in the order that they came
        # Entries that were in hand at a crash run one at a time, so that only one is blamed next.
        self._probation = asyncio.Lock()
        self._closing = False

    async def resume(self, adapter: Adapter) -> None:
        for entry in await self._database.run(entries.waiting, adapter.platform):
            self._enqueue(_Job(adapter, entry))
        self._services.alerts.attach(adapter)

    async def receive(self, adapter: Adapter, event: Event) -> None:
        entering = asyncio.create_task(self._enter(adapter, event))
        self._arriving[entering] = adapter, event
        entering.add_done_callback(self._arriving.pop)
        await entering

    async def suggest(self, command: str, argument: str, typed: str, locale: str) -> list[str]:
        return await router.suggest(self._services, command, argument, clean(typed), locale)

    async def chat_moved(self, platform: Platform, old: str, new: str) -> None:
        await self._database.run(moving.move_chat, platform, old, new)

    async def idle(self) -> None:
        while tasks := {*self._arriving, *self._conversations, *self._notices}:
            await asyncio.wait(tasks)

    async def sweep(self) -> None:
        """Stop work on entries that a command, here or on the command line, has ended, and
        record the endings that the database could not take at the time."""
        if jobs := {job.entry.id: job for job in self._jobs()}:
            for number in await self._database.run(entries.called_off, jobs.keys()):
                self._call_off(jobs[number])
        await self._record(*self._unrecorded.values())

    async def close(self) -> None:
        """Let the replies in hand finish. Whatever is unanswered stays stored for the next run."""
        self._closing = True
        with suppress(TimeoutError):
            await asyncio.wait_for(self.idle(), CLOSING_SECONDS)
        unfinished = {job.entry.id: job.task for job in self._jobs() if job.task}
        for task in (*unfinished.values(), *self._notices):
            task.cancel()
        for adapter, event in self._arriving.values():
            if event.sent_at is None:  # not stored, and its platform will not deliver it again
                self._apologise(adapter, event, BUSY)
        with suppress(TimeoutError, DiskFullError):
            async with asyncio.timeout(1):
                await asyncio.gather(*self._conversations)
                await self._record(*self._unrecorded.values())
                if unfinished:
                    await self._database.run(entries.acquit_all, unfinished.keys())
                await self.idle()

    async def _enter(self, adapter: Adapter, event: Event) -> None:
        async with self._door:
            queue = self._queues.get(event.conversation)
            last = queue[-1] if queue else None
            try:
                decision = await self._database.run(
                    self._admission.decide, event, last.entry if last else None, self._load()
                )
            except DiskFullError as error:
                self._no_room(adapter, event, error)
                return
            match decision:
                case Admitted(entry, merged=True) if last:
                    self._call_off(last)
                    self._enqueue(_Job(adapter, entry, self._services.config.burst_seconds))
                case Admitted(entry):
                    self._enqueue(_Job(adapter, entry))
                case TurnedAway():
                    self._turn_away(adapter, event, decision)

    def _jobs(self) -> list[_Job]:
        return [job for queue in self._queues.values() for job in queue]

    def _load(self) -> Load:
        places = [job.entry.event.place for job in self._jobs()]
        return Load(len(places), sum(place.private for place in places))

    def _enqueue(self, job: _Job) -> None:
        conversation = job.entry.event.conversation
        if conversation not in self._queues:
            self._queues[conversation] = deque()
            _start(self._converse(conversation), self._conversations)
        self._queues[conversation].append(job)

    def _call_off(self, job: _Job) -> None:
        if job.task:
            job.task.cancel()
        elif job in (queue := self._queues.get(job.entry.event.conversation, deque())):
            queue.remove(job)
            self._turn_away(job.adapter, job.entry.event, TurnedAway())

    async def _converse(self, conversation: Hashable) -> None:
        queue = self._queues[conversation]
        while queue and not self._closing:
            job = queue[0]
            job.task = asyncio.create_task(self._work(job))
            await asyncio.wait([job.task])
            queue.popleft()
            if job.task.cancelled() and not self._closing:
                self._turn_away(job.adapter, job.entry.event, TurnedAway())
        del self._queues[conversation]

    async def _work(self, job: _Job) -> None:
        await asyncio.sleep(job.delay)
        async with self._probation if job.entry.attempts else nullcontext():
            ending = await self._answer(job.adapter, job.entry)
        if ending:
            with suppress(DiskFullError):
                await self._record((job.entry, ending))

    async def _answer(self, adapter: Adapter, entry: Entry) -> Ending | None:
        """None if the entry has been ended from elsewhere, or is left for the next run."""
        event = entry.event
        if entry.is_stale:
            self._turn_away(adapter, event, TurnedAway())
            return "stale"
        try:
            await self._database.run(entries.begin, entry)
            return await router.answer(self._services, adapter, entry)
        except CalledOffError:
            self._turn_away(adapter, event, TurnedAway())
            return None
        except StoppedError:
            return None
        except DiskFullError as error:
            self._no_room(adapter, event, error)
            return "refused"
        except UndeliverableError as error:
            log.warning(
                "Could not reply in %s chat %s: %s", adapter.platform, event.place.chat, error
            )
        except Exception:
            log.exception("Could not reply in %s chat %s", adapter.platform, event.place.chat)
        return "undeliverable"

    async def _record(self, *endings: tuple[Entry, Ending]) -> None:
        for entry, ending in endings:
            try:
                await self._database.run(entries.end, entry, ending)
            except BaseException:
                self._unrecorded[entry.id] = entry, ending
                raise
            self._unrecorded.pop(entry.id, None)

    def _no_room(self, adapter: Adapter, event: Event, error: DiskFullError) -> None:
        self._apologise(adapter, event, router.NO_ROOM)
        self._services.alerts.warn(str(error), about="disk")

    def _apologise(self, adapter: Adapter, event: Event, why: Text) -> None:
        """With no database to ask, the person's language is the one that the platform gives."""
        tongue = Tongue.of(event.locale) or Tongue(self._services.config.languages[0])
        is_due = event.addressed and self._apologies.allows(event.conversation)
        self._turn_away(adapter, event, TurnedAway(why.to(tongue) if is_due else None))

    def _turn_away(self, adapter: Adapter, event: Event, decision: TurnedAway) -> None:
        async def tell() -> None:
            with suppress(UndeliverableError):
                if decision.notice is None:
                    await adapter.dismiss(event)
                else:
                    notice = Reply(decision.notice, private=not decision.public)
                    await self._services.gate.send(adapter, event, notice)

        if decision.public or len(self._notices) < MOST_NOTICES_AT_ONCE:
            _start(tell(), self._notices)


def _start(work: Coroutine[Any, Any, None], running: set[asyncio.Task[None]]) -> None:
    task = asyncio.create_task(work)
    running.add(task)
    task.add_done_callback(running.discard)
