"""Replies that share each pass over a network's weights, joining and leaving at any step.

Each reply reads its own iterator of tokens. The first to want a token that is not there yet takes
the step for all of them.
"""

import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import torch

from nlp.chat.picker import Picker, Rerank, Scores
from nlp.chat.slots import Slots

# Room is set aside for this much of a reply. Few are longer, and for those the cache grows.
_USUAL_LONGEST_TOKENS = 128


@dataclass(eq=False)
class Row:
    """One reply, from its prompt to its end."""

    unread: list[int]  # what the network must read before the next token is picked
    picker: Picker
    ends: Sequence[int]
    limit: int
    read: list[int] = field(default_factory=list)  # what the cache holds
    done: bool = False
    error: Exception | None = None

    @property
    def room(self) -> int:
        """The tokens of cache to set aside."""
        to_come = min(self.limit, _USUAL_LONGEST_TOKENS) - len(self.picker.tokens)
        return len(self.read) + len(self.unread) + max(to_come, 0)

    def advance(self, count: int) -> None:
        self.read += self.unread[:count]
        del self.unread[:count]

    def pick(
        self, scores: Scores, banned: Sequence[int] = (), rerank: Rerank | None = None
    ) -> None:
        said = self.picker.tokens
        token = self.picker.pick(scores, banned if said else [*banned, *self.ends], rerank)
        self.unread.append(token)
        self.done |= token in self.ends or len(said) >= self.limit


R = TypeVar("R", bound=Row)


class RunningBatch(ABC, Generic[R]):
    """Row n of the batch keeps its keys and values in slot n."""

    def __init__(self, slots: Slots, most_rows: int) -> None:
        self._slots, self._most_rows = slots, most_rows
        self._rows: list[R] = []
        self._waiting: deque[Sequence[R]] = deque()
        self._lock = threading.Lock()

    @property
    def full(self) -> bool:
        return bool(self._waiting) or len(self._rows) >= self._most_rows

    def tokens(self, row: R, *companions: R) -> Iterator[int | None]:
        """The row's tokens, less its end. None is a step that gave it nothing yet."""
        said, given = row.picker.tokens, 0
        try:
            with self._lock:
                self._waiting.append((row, *companions))
                self._regroup()
            yield None  # lets others join before the first step
            while True:
                with self._lock:
                    if given == len(said) and not row.done:
                        self._step()
                    token, done = said[given] if given < len(said) else None, row.done
                if row.error:
                    raise row.error
                if token in row.ends or (token is None and done):
                    return
                given += token is not None
                yield token
        finally:
            for each in (row, *companions):
                each.done = True
            # The collector may end an abandoned reply in mid-step, and that step will regroup.
            if self._lock.acquire(blocking=False):
                try:
                    self._regroup()
                finally:
                    self._lock.release()

    @abstractmethod
    def _advance(self, rows: list[R]) -> None:
        """Make one pass over the weights, and have each row that has read everything pick."""

    def _leave(self, slot: int, row: R) -> None:
        """The last chance to use what a row has cached. Must not fail."""

    @torch.inference_mode()
    def _step(self) -> None:
        try:
            self._regroup()
            if self._rows:
                self._slots.reserve(len(self._rows), max(row.room for row in self._rows))
                self._advance(self._rows)
                self._regroup()
        except Exception as error:  # the cache may be half written, so it fails the whole batch
            for row in self._rows:
                row.done, row.error = True, error
            self._rows = []
            self._slots.clear()

    @torch.inference_mode()
    def _regroup(self) -> None:
        rows = self._rows
        for slot in reversed(range(len(rows))):
            if rows[slot].done:
                leaving, last = rows[slot], rows.pop()
                if last is not leaving:
                    rows[slot] = last
                self._leave(slot, leaving)
                self._slots.move(len(rows), slot, len(last.read))
        if not rows:
            self._slots.clear()
        self._waiting = deque(group for group in self._waiting if not group[0].done)
        while self._waiting and (not rows or self._fit([*rows, *self._waiting[0]])):
            rows += self._waiting.popleft()

    def _fit(self, rows: list[R]) -> bool:
        longest = max(row.room for row in rows)
        return len(rows) <= self._most_rows and self._slots.can_hold(len(rows), longest)
