"""Waiting out a platform that is briefly unreachable."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from itertools import count
from typing import TypeVar

log = logging.getLogger(__name__)

T = TypeVar("T")

LONGEST_PAUSE_SECONDS = 60
ASK_TRIES = 5
SEND_TRIES = 20  # about the quarter of an hour in which an answer is still wanted


async def retrying(
    what: str,
    call: Callable[[], Awaitable[T]],
    is_passing: Callable[[Exception], bool],
    *,
    tries: int | None = None,
) -> T:
    """Repeat `call` while its failure is a passing one: for ever, unless `tries` is given."""
    for attempt in count(1):
        try:
            return await call()
        except Exception as error:
            if attempt == tries or not is_passing(error):
                raise
            pause = min(0.25 * 2 ** min(attempt, 10), LONGEST_PAUSE_SECONDS)
            log.warning(
                "Could not %s (%s). Trying again in %g s.", what, str(error) or repr(error), pause
            )
            await asyncio.sleep(pause)
    raise AssertionError("count() does not end")
