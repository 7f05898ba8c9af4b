"""A message beside a taught question: the words that they share, and those that are left."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from nlp.taught.spelling import resemblance
from nlp.taught.terms import Term
from nlp.taught.wording import Wording


class Side(NamedTuple):
    wording: Wording
    words: list[Term]  # with no counterpart on the other side
    light: list[Term]  # likewise


@dataclass(frozen=True)
class Pair:
    a: Side
    b: Side
    shared: list[tuple[Term, Term]]

    @classmethod
    def of(cls, a: Wording, b: Wording) -> "Pair":
        shared = [
            (x, y) for x in a.words + a.light for y in b.words + b.light if _is_same(a, x, b, y)
        ]
        return cls(_side(a, {x for x, _ in shared}), _side(b, {y for _, y in shared}), shared)

    @property
    def unshared(self) -> int:
        return len(self.a.words) + len(self.b.words)

    def both_ways(self) -> Iterator[tuple[Side, Side]]:
        yield self.a, self.b
        yield self.b, self.a


def _side(wording: Wording, shared: set[Term]) -> Side:
    words = [term for term in wording.words if term not in shared]
    return Side(wording, words, [term for term in wording.light if term not in shared])


def _is_same(a: Wording, x: Term, b: Wording, y: Term) -> bool:
    if x.forms & y.forms:
        return True
    if x.senses and y.senses:
        return any(sense.section != "filler" for sense in x.senses & y.senses)
    return resemblance(a.spelling(x), b.spelling(y)) == 1
