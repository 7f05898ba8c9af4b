"""Whose reply is written next.

A reply is an iterator that does a token's work at each `next`. A worker goes round the running
ones, and between two rounds takes in waiting ones and drops cancelled ones. Replies from the same
model then share each pass over its weights: see `batching`.
"""

import asyncio
import threading
from collections.abc import AsyncGenerator, Callable, Generator, Hashable
from dataclasses import dataclass
from typing import Protocol

from nlp.chat.model import BusyError
from nlp.threads import Workers

MOST_WAITING = 256
MOST_WAITING_FROM_ONE_CHAT = 64


class Limited(Protocol):
    @property
    def full(self) -> bool: ...


@dataclass(eq=False)
class _Job:
    pieces: Generator[str, None, None]
    model: Limited
    chat: Hashable
    deliver: Callable[[str | Exception | None], object]  # None is the end
    turn: int = 0
    over: bool = False


class Scheduler:
    def __init__(self, *, workers: int = 1, each: int = 64) -> None:
        """Each of `workers` threads writes up to `each` replies at once."""
        self._pool = Workers(workers, thread_name_prefix="chat")
        self._idle, self._each = workers, each
        self._lock = threading.Lock()
        self._waiting: list[_Job] = []
        self._running: set[_Job] = set()
        self._turn = 0

    async def run(
        self, pieces: Generator[str, None, None], model: Limited, chat: Hashable
    ) -> AsyncGenerator[str]:
        """The pieces that are not empty. If the reader leaves, the work stops within a token."""
        loop, written = asyncio.get_running_loop(), asyncio.Queue[str | Exception | None]()
        job = _Job(pieces, model, chat, lambda p: loop.call_soon_threadsafe(written.put_nowait, p))
        self._queue(job)
        try:
            while (piece := await written.get()) is not None:
                if isinstance(piece, Exception):
                    raise piece
                yield piece
        finally:
            with self._lock:
                job.over = True
                if job in self._waiting:
                    self._waiting.remove(job)

    def _queue(self, job: _Job) -> None:
        """A chat gets one place in each turn, so a quiet one goes ahead of another's backlog."""
        with self._lock:
            own = [other for other in self._waiting if other.chat == job.chat]
            if len(self._waiting) >= MOST_WAITING or len(own) >= MOST_WAITING_FROM_ONE_CHAT:
                raise BusyError("Too many messages are waiting for a reply. Try again shortly.")
            own += [other for other in self._running if other.chat == job.chat]
            job.turn = max([self._turn, *(other.turn + 1 for other in own)])
            self._waiting.append(job)
            self._waiting.sort(key=lambda each: each.turn)
            if self._idle:
                self._idle -= 1
                self._pool.submit(self._work)

    def _work(self) -> None:
        jobs: list[_Job] = []
        while True:
            jobs = [job for job in jobs if self._advance(job)]
            while len(jobs) < self._each and (new := self._take()):
                if self._advance(new):  # takes its place in the model, which may now be full
                    jobs.append(new)
            with self._lock:
                if not jobs and not self._waiting:
                    self._idle += 1
                    return

    def _take(self) -> _Job | None:
        with self._lock:
            job = next((job for job in self._waiting if not job.model.full), None)
            if job:
                self._waiting.remove(job)
                self._running.add(job)
                self._turn = max(self._turn, job.turn)
            return job

    def _advance(self, job: _Job) -> bool:
        """Do one token's work. False once there is no more."""
        piece: str | Exception | None = None
        try:
            if job.over:
                job.pieces.close()
            else:
                piece = next(job.pieces, None)
        except Exception as error:
            piece = error
        if piece != "":
            try:
                job.deliver(piece)
            except RuntimeError:  # the event loop has closed
                job.over = True
        if isinstance(piece, str):
            return True
        with self._lock:
            self._running.remove(job)
        return False
