"""Differences that make two questions two, however close the encoder finds them."""

from difflib import SequenceMatcher
from itertools import combinations

import regex

from nlp.taught.lexicon import alternatives
from nlp.taught.pair import Pair, Side
from nlp.taught.terms import Term
from nlp.taught.wording import Wording

_DETAILS = {"day", "month"}  # "on Sunday" narrows any question
_PARTICLES = [("on", "off"), ("in", "out"), ("up", "down"), ("over", "under")]
_NEARLY_THE_SAME_TEXT = 0.88


def conflict(pair: Pair) -> str | None:
    """What the two disagree on, if anything that their words alone show."""
    a, b = pair.a.wording, pair.b.wording
    ours, theirs = _unshared_sections(pair.a), _unshared_sections(pair.b)
    if a.is_negative != b.is_negative:
        return "negation"
    if sorted(a.numbers) != sorted(b.numbers) or (
        a.language == b.language and a.numbers != b.numbers
    ):
        return "number"
    if _asks_otherwise(a, b) or _asks_otherwise(b, a):
        return "question word"
    if any(x and y and not x & y for x, y in [(a.whose, b.whose), (a.signs, b.signs)]):
        return "owner or sign"
    if sections := (ours & theirs & alternatives()) | ((ours | theirs) & _DETAILS):
        return min(sections)
    if _has_opposite_particle(a, b) or _has_opposite_particle(b, a):
        return "particle"
    if any(_lacks_name(*sides) for sides in pair.both_ways()):
        return "name"
    if any(_undoes(*sides) for sides in pair.both_ways()):
        return "undoing"
    return "roles" if _changes_roles(pair) or _is_transposed(pair) else None


def _unshared_sections(side: Side) -> set[str]:
    return {section for term in side.words + side.light for section in term.sections}


def _asks_otherwise(a: Wording, b: Wording) -> bool:
    """`What` may ask a time, a place or an amount: "what is her birthday"."""
    if not a.asks or "what" in a.asks or a.asks & b.asks:
        return False
    if "what" in b.asks:
        return a.asks <= {"how", "why", "who", "happens"}
    return b.is_polar or bool(b.asks)


def _has_opposite_particle(a: Wording, b: Wording) -> bool:
    ours, theirs = (set(regex.findall("[a-z]+", each.text)) for each in (a, b))
    return any(x in ours - theirs and y in theirs - ours for x, y in _PARTICLES)


def _lacks_name(side: Side, other: Side) -> bool:
    """Only a word in another script, which no list holds, may be the name that is missing."""
    names = [word for word in side.words if word in side.wording.names]
    unknown = [other.wording.spelling(word) for word in other.words if not word.senses]
    renamed = any(word in other.wording.names for word in other.words)
    return bool(names) and (renamed or all(map(str.isascii, unknown)))


def _undoes(side: Side, other: Side) -> bool:
    """取消静音 against 静音, and `unopened` against `opened`."""
    forms = {form for word in other.wording.words for form in word.forms}
    return any(
        (word.names("undoing") and not other.words)
        or any(
            form.startswith(prefix) and form.removeprefix(prefix) in forms
            for form in word.forms
            for prefix in ("un", "de", "dis")
        )
        for word in side.words
    )


def _changes_roles(pair: Pair) -> bool:
    """Whether the source, the target or the one who acts is another of the same words."""
    a, b = pair.a.wording, pair.b.wording
    ours = {x for x, _ in pair.shared if x.is_noun}
    theirs = {y for _, y in pair.shared if y.is_noun}

    def agree(x: Term | None, y: Term | None) -> bool:
        return (x, y) in pair.shared

    for role in a.roles.keys() & b.roles.keys():
        if (
            a.roles[role] in ours
            and b.roles[role] in theirs
            and not agree(a.roles[role], b.roles[role])
        ):
            return True
    return agree(a.roles.get("source"), b.roles.get("target")) or agree(
        a.roles.get("target"), b.roles.get("source")
    )


def _is_transposed(pair: Pair) -> bool:
    """Whether one text is all but the other with two of its words changing places."""
    a, b = pair.a.wording, pair.b.wording
    if a.language != b.language:
        return False
    likeness = SequenceMatcher(None, a.text, b.text, autojunk=False)
    needed = max(likeness.ratio(), _NEARLY_THE_SAME_TEXT)
    for (x, x_there), (y, y_there) in combinations(pair.shared, 2):
        between = a.text[x.end : y.start]
        if between.strip() and y_there.start < x_there.start:
            likeness.set_seq1(
                a.text[: x.start] + a.spelling(y) + between + a.spelling(x) + a.text[y.end :]
            )
            if likeness.ratio() > needed:
                return True
    return False
