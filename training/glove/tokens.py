"""A corpus as one array of word numbers, and the vocabulary that explains them."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nlp.errors import OshaberiError

LINE_END = -1


@dataclass(frozen=True)
class Tokens:
    vocabulary: list[str]
    """Commonest first. A word's number is its place here."""
    frequencies: NDArray[np.int64]
    stream: NDArray[np.int32]
    """The text without its rare words, and with `LINE_END` after each line."""

    @classmethod
    def gather(cls, lines: Iterable[list[str]], min_count: int | None) -> Self:
        numbers: dict[str, int] = defaultdict(count().__next__)
        met = array("i")
        for words in lines:
            met.extend(map(numbers.__getitem__, words))
            met.append(LINE_END)
        stream = np.asarray(met)
        frequencies = np.bincount(stream[stream != LINE_END])
        if not numbers:
            raise OshaberiError("The data holds no words to train on. Give text or a corpus.")
        min_count = min_count or suitable_min_count(int(frequencies.sum()))
        kept = np.argsort(-frequencies, kind="stable")[: (frequencies >= min_count).sum()]
        if not len(kept):
            raise OshaberiError(
                f"No word occurs {min_count} times. Lower --min-count, or give more text."
            )
        # The extra place, at index -1, takes LINE_END to itself.
        ranks = np.full(len(numbers) + 1, LINE_END, np.int32)
        ranks[kept] = np.arange(len(kept))
        ranked, spellings = ranks[stream], list(numbers)
        return cls(
            [spellings[number] for number in kept],
            frequencies[kept],
            ranked[(ranked != LINE_END) | (stream == LINE_END)],
        )


def suitable_min_count(words: int) -> int:
    """A small corpus cannot spare its rare words."""
    return 1 if words < 10_000 else 2 if words < 1_000_000 else 5
