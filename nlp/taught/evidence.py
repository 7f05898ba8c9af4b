"""What speaks against two questions being one, as numbers that fitted weights add up.

Each word that only one of them has is read by the encoder in its place. A synonym lies about as
near to the other question as to its own. A word that changes the question does not.
"""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from nlp.encoder import Encoder, Framed
from nlp.taught.pair import Pair, Side
from nlp.taught.terms import Term


class _Stray(NamedTuple):
    """A word with no counterpart, and its cosines."""

    kind: str
    with_own: float
    with_other: float


def frames(pair: Pair) -> list[Framed]:
    """The words that `evidence` needs to have read."""
    return [_framed(side, word) for side in (pair.a, pair.b) for word in side.words]


def read(encoder: Encoder, words: Sequence[Framed]) -> dict[Framed, np.ndarray]:
    """A unit vector for each word in its place."""
    return {
        words[row]: vector / (np.linalg.norm(vector) or 1)
        for reading in encoder.read(words)
        for row, vector in zip(reading.rows, reading.words, strict=True)
    }


def evidence(
    pair: Pair, a: np.ndarray, b: np.ndarray, words: dict[Framed, np.ndarray]
) -> dict[str, float]:
    """`a` and `b` are the two questions' unit vectors."""
    ours, theirs = _strays(pair.a, a, b, words), _strays(pair.b, b, a, words)
    strays, gap = ours + theirs, 1 - a @ b
    one_language = pair.a.wording.language == pair.b.wording.language
    farthest = max((1 - stray.with_other for stray in strays), default=0)
    found = {
        "gap": gap,
        "gap, with strays": gap * bool(strays),
        "strays": bool(strays),
        "strays, in one language": bool(strays) and one_language,
        "strays on both sides": min(len(ours), len(theirs)),
        "strays on both sides, in one language": bool(ours and theirs) and one_language,
        "farthest stray": farthest,
        "farthest stray, in one language": farthest * one_language,
        "most one-sided stray": max((s.with_own - s.with_other for s in strays), default=0),
    }
    for kind in ("unknown", "thing", "doing", "quality"):
        counts = [sum(stray.kind == kind for stray in side) for side in (ours, theirs)]
        found[f"{kind} for {kind}"] = all(counts)
        found[f"spare {kind}"] = any(counts) and not (ours and theirs)
    return {name: float(value) for name, value in (found | _manner(pair)).items()}


def _manner(pair: Pair) -> dict[str, bool]:
    """Differences of grammar that are too often harmless to be guards."""
    a, b = pair.a.wording, pair.b.wording
    ours, theirs = ({verb for term in x.light for verb in term.light_verbs} for x in (a, b))
    has_other_verb = not all(word.is_noun for word in a.words + b.words)
    return {
        "what, for another question word": bool(a.asks and b.asks and not a.asks & b.asks),
        "question word on one side": bool(a.asks) != bool(b.asks) and "what" not in a.asks | b.asks,
        "only a noun added": any(_only_adds_noun(*sides) for sides in pair.both_ways()),
        "statement": a.is_question != b.is_question,
        "past": a.is_past != b.is_past,
        "I for you": {a.person, b.person} == {"i", "you"},
        "another light verb": bool(ours and theirs) and not ours & theirs and not has_other_verb,
    }


def _only_adds_noun(side: Side, other: Side) -> bool:
    """True of "where is the lighthouse keeper" beside "where is the lighthouse"."""
    if other.words or not any(word.is_noun for word in side.words):
        return False
    shorter = side.wording.text[: side.words[0].start] + side.wording.text[side.words[-1].end :]
    return SequenceMatcher(None, shorter, other.wording.text).ratio() > 0.85


def _strays(
    side: Side, own: np.ndarray, other: np.ndarray, words: dict[Framed, np.ndarray]
) -> list[_Stray]:
    vectors = [(word.kind, words[_framed(side, word)]) for word in side.words]
    return [_Stray(kind, float(vector @ own), float(vector @ other)) for kind, vector in vectors]


def _framed(side: Side, word: Term) -> Framed:
    text = side.wording.text
    return Framed(text[: word.start], text[word.start : word.end], text[word.end :])
