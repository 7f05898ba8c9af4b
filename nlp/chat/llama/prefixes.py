"""What the network has read of recent conversations, so that their next turn starts at once.

This is people's text in another form. It is held in memory only, and for a short time.
"""

import operator
import threading
import time
import weakref
from itertools import takewhile
from typing import NamedTuple

from torch import Tensor

MOST_BYTES = 128 << 20  # about 3,300 tokens of SmolLM2-360M
LIFETIME_SECONDS = 30 * 60


class _Prefix(NamedTuple):
    tokens: list[int]
    prompt: list[int]  # what the conversation's next turn is sure to begin with
    cache: list[Tensor]  # as `Slots.save` gives it
    expires: float


class Prefixes:
    def __init__(self) -> None:
        self._kept: list[_Prefix] = []  # oldest first
        self._lock = threading.Lock()
        self._timer: threading.Timer | None = None

    def __len__(self) -> int:
        return len(self._kept)

    def longest(self, tokens: list[int]) -> tuple[int, list[Tensor]]:
        """How long a start of `tokens` some conversation shares, and that conversation's cache."""
        with self._lock:
            found = [(_shared(prefix.tokens, tokens), prefix.cache) for prefix in self._kept]
        return max(found, key=lambda pair: pair[0], default=(0, []))

    def keep(self, tokens: list[int], prompt_length: int, cache: list[Tensor]) -> None:
        """Takes the place of the same conversation's earlier turn, and then of the oldest."""
        new = _Prefix(tokens, tokens[:prompt_length], cache, time.monotonic() + LIFETIME_SECONDS)
        with self._lock:
            self._kept = [p for p in self._kept if tokens[: len(p.prompt)] != p.prompt] + [new]
            while sum(p.cache[0].nbytes * len(p.cache) for p in self._kept) > MOST_BYTES:
                del self._kept[0]
            if not self._timer:
                self._set_timer()

    def clear(self) -> None:
        with self._lock:
            self._kept = []

    def _expire(self) -> None:
        with self._lock:
            self._kept = [prefix for prefix in self._kept if prefix.expires > time.monotonic()]
            self._set_timer()

    def _set_timer(self) -> None:
        self._timer = None
        if self._kept:
            expire = weakref.WeakMethod(self._expire)  # an unloaded model takes its cache with it
            wait = self._kept[0].expires - time.monotonic()
            self._timer = threading.Timer(wait, lambda: (alive := expire()) and alive())
            self._timer.daemon = True
            self._timer.start()


def _shared(one: list[int], other: list[int]) -> int:
    return sum(takewhile(bool, map(operator.eq, one, other)))
