"""Rate limits, in memory: a restart forgives everyone."""

import time
from collections import OrderedDict
from collections.abc import Hashable

_MINUTE = 60


class Rate:
    """For each key, so many at once, and as many again in each minute."""

    def __init__(self, a_minute: int) -> None:
        self._most = a_minute
        # What each key had left, and when. The longest unused is first.
        self._left: OrderedDict[Hashable, tuple[float, float]] = OrderedDict()

    def allows(self, key: Hashable) -> bool:
        now = time.monotonic()
        left, then = self._left.pop(key, (self._most, now))
        left = min(self._most, left + (now - then) * self._most / _MINUTE)
        self._left[key] = (left - 1 if left >= 1 else left), now
        while next(iter(self._left.values()))[1] < now - _MINUTE:  # it is full again by now
            self._left.popitem(last=False)
        return left >= 1
