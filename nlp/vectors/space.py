"""The questions that can be asked of a table of word vectors. The answers are gensim's."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nlp.errors import OshaberiError
from nlp.vectors.search import unit
from nlp.vectors.table import Table, fold

_SUGGESTIONS = 3
_SHORTLIST = 200
_WORDS_TO_SUGGEST_FROM = 30_000


class Neighbour(NamedTuple):
    word: str
    score: float


class UnknownWordError(OshaberiError):
    def __init__(self, word: str, suggestions: Sequence[str] = ()) -> None:
        remedy = f"Did you mean {', '.join(suggestions)}?" if suggestions else "Try another word."
        super().__init__(f"There is no vector for {word!r}. {remedy}")
        self.word = word
        self.suggestions = list(suggestions)


class Space:
    """Every query is made through `vector` or `vectors`, so a subclass can know more words."""

    def __init__(self, table: Table) -> None:
        self.table = table

    def find(self, word: str) -> int | None:
        """The row of `word` as typed, or else of its commonest form: `United_States`."""
        row = self.table.index(word)
        return row if row is not None else next(iter(self.table.forms(word.strip())), None)

    def vector(self, word: str) -> np.ndarray:
        if (row := self.find(word)) is None:
            raise UnknownWordError(word, self.suggest(word))
        return np.array(self.table.vectors[row])

    def vectors(self, words: Iterable[str]) -> np.ndarray:
        return np.array([self.vector(word) for word in words]).reshape(-1, self.table.dimensions)

    def for_grouping(self, words: Iterable[str]) -> np.ndarray:
        """Vectors for sorting words into broad kinds."""
        return self.vectors(words)

    def near(
        self, vector: np.ndarray, n: int = 10, *, excluding: Iterable[str] = ()
    ) -> list[Neighbour]:
        rows = {row for word in excluding if (row := self.find(word)) is not None}
        return self.near_each(vector[None], n, excluding=[rows])[0]

    def near_each(
        self,
        vectors: np.ndarray,
        n: int = 10,
        *,
        excluding: Sequence[Collection[int]],
        commonest: int | None = None,
    ) -> list[list[Neighbour]]:
        """`near` for many vectors at once, which is far faster. Each has its rows to exclude."""
        spare = max(map(len, excluding), default=0)
        among = len(self.table) if commonest is None else commonest
        found = self.table.search.nearest(vectors, n + spare, among)
        return [
            [Neighbour(self.table.word(row), score) for row, score in best if row not in rows][:n]
            for best, rows in zip(found, excluding, strict=True)
        ]

    def similar(self, word: str, n: int = 10) -> list[Neighbour]:
        return self.near(self.vector(word), n, excluding=[word])

    def similarity(self, a: str, b: str) -> float:
        first, second = unit(self.vectors([a, b]))
        return float(np.clip(first @ second, -1, 1))

    def analogy(self, a: str, b: str, c: str, n: int = 10) -> list[Neighbour]:
        """`a` is to `b` as `c` is to these."""
        first, second, third = unit(self.vectors([a, b, c]))
        return self.near(second - first + third, n, excluding=[a, b, c])

    def odd(self, words: Sequence[str]) -> str:
        """The word that is furthest from the mean of them all."""
        if not words:
            raise OshaberiError("There are no words to choose among. Give three or more.")
        vectors = unit(self.for_grouping(words))
        return words[int(np.argmin(vectors @ vectors.mean(axis=0)))]

    def complete(self, prefix: str, n: int = 25) -> list[str]:
        """The commonest words that begin with `prefix`, in any case."""
        return [self.table.word(row) for row in self.table.starting(prefix, n)]

    def suggest(self, word: str) -> list[str]:
        """Words spelled nearly like `word`: common ones, and rarer ones that begin as it does."""
        typed = fold(word.strip())
        # difflib is too slow for a whole vocabulary, so it sees only the likely words.
        shared = Counter(row for pair in _letter_pairs(typed) for row in self._common.get(pair, ()))
        rows = {row for row, _ in shared.most_common(_SHORTLIST)}
        rows.update(*(self.table.starting(typed[: len(typed) * k // 4], 25) for k in (2, 3, 4)))
        known = {fold(each): each for each in map(self.table.word, sorted(rows, reverse=True))}
        # Most Chinese words have two characters, and one slip is half of such a word.
        cutoff = 0.5 if len(typed) <= 2 else 0.6
        return [known[each] for each in get_close_matches(typed, known, _SUGGESTIONS, cutoff)]

    @cached_property
    def _common(self) -> dict[tuple[str, str], list[int]]:
        """The rows of common words, by the pairs of letters in them."""
        rows = defaultdict(list)
        for row in range(min(len(self.table), _WORDS_TO_SUGGEST_FROM)):
            for pair in _letter_pairs(fold(self.table.word(row))):
                rows[pair].append(row)
        return rows


def _letter_pairs(word: str) -> Iterable[tuple[str, str]]:
    return pairwise(f" {word} ")
