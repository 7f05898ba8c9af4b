"""Stopping an adapter whose token has been revoked, whichever request finds that out."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from bot.adapters.base import StoppedError

T = TypeVar("T")


class Fuse:
    def __init__(self, is_fatal: Callable[[Exception], bool]) -> None:
        self._is_fatal = is_fatal
        self._cause: Exception | None = None
        self._serving: asyncio.Future[None]

    async def serve(self, serving: Awaitable[None]) -> None:
        """Await `serving`, or raise the fatal error that a request has met."""
        self._serving = asyncio.ensure_future(serving)
        try:
            await self._serving
        except asyncio.CancelledError:
            if self._cause is None:
                raise
            raise self._cause from None

    async def request(self, call: Callable[[], Awaitable[T]]) -> T:
        if not (self._cause or self._serving.done()):
            try:
                return await call()
            except Exception as error:
                if not self._is_fatal(error):
                    raise
                if self._cause is None:
                    self._cause = error
                    self._serving.cancel()
        raise StoppedError("its adapter has stopped")
