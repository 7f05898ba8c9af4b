"""Slow things that are loaded once, on first need, without holding up the bot."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

T = TypeVar("T")

RETRY_SECONDS = 10 * 60


class Loading(Generic[T]):
    def __init__(self, load: Callable[[], T], retry_seconds: float = RETRY_SECONDS) -> None:
        self._load, self._retry_seconds = load, retry_seconds
        self._future: Future[T] | None = None
        self._began = 0.0

    @property
    def ready(self) -> T | None:
        done = self._future and self._future.done() and not self._future.exception()
        return self._future.result() if self._future and done else None

    @property
    def failed(self) -> bool:
        return bool(self._future and self._future.done() and self._future.exception())

    def fail(self, error: Exception) -> None:
        """What was loaded has stopped working. It is tried again as if it had failed to load."""
        self._future, self._began = Future(), time.monotonic()
        self._future.set_exception(error)

    def start(self) -> Future[T]:
        """Begin, unless it is loaded, is loading, or failed a short while ago."""
        due = self.failed and time.monotonic() - self._began > self._retry_seconds
        if self._future is None or due:
            self._future, self._began = in_background(self._load), time.monotonic()
        return self._future

    async def result(self, within: float | None = None) -> T:
        """Wait for it, or raise TimeoutError `within` seconds of when loading began."""
        future = self.start()
        if future.done():
            return future.result()
        left = None if within is None else self._began + within - time.monotonic()
        return await asyncio.wait_for(asyncio.wrap_future(future), left)


def in_background(work: Callable[[], T]) -> Future[T]:
    """Run on a daemon thread: stopping the bot must not wait for a download, or for a keyboard."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()  # a waiter that gives up must not end it for the others

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
