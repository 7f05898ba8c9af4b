"""Threads that run torch without slowing one another while they are idle.

Each thread that runs torch gets a team of OpenMP threads. While there are more of those than cores,
busy or not, GNU OpenMP puts them to sleep between operations, and a reply takes twice as long.
"""

import ctypes
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_SOFT_PAUSE = 1


class Workers(ThreadPoolExecutor):
    """A pool whose threads dismiss their teams after each job."""

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        def job() -> T:
            try:
                return fn(*args, **kwargs)
            finally:
                dismiss_team()

        return super().submit(job)


def dismiss_team() -> None:
    """End this thread's team, if it has one. The next operation starts another in 0.1 ms."""
    if sys.platform == "linux" and (core := sys.modules.get("torch._C")):
        _pause(core.__file__)(_SOFT_PAUSE)


@cache
def _pause(library: str) -> Callable[[int], object]:
    """Looked up through torch, since other packages bring OpenMP libraries of their own."""
    return getattr(ctypes.CDLL(library), "omp_pause_resource_all", lambda _: None)
