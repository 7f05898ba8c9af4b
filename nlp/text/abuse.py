"""Words that the bot does not say, in any of its languages. `abuse.txt` lists them.

This runs on the event loop, so no segmenter says where words end. A change of script does, and a
list of innocent phrases covers the rest.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import cache, lru_cache
from itertools import chain, groupby
from string import ascii_lowercase
from typing import NamedTuple

import regex

from nlp.text.disguises import undisguise
from nlp.text.listing import read_listing

MASK = "■■■"

_MARKS = "*|"
_STANDS_FOR = {"0": "o", "1": "il", "3": "e", "4": "a", "5": "s", "7": "t", "@": "a", "$": "s"}
_STANDS_FOR |= {"!": "i", "*": ascii_lowercase, "-": " ", "_": " "}
_GAPS = " .*_-·/"  # as put between Chinese or Japanese characters
_SCRIPT = regex.compile(
    r"(?P<han>\p{Script=Han})|(?P<hiragana>\p{Script=Hiragana})|(?P<katakana>[ァ-ヺー])"
    r"|(?P<unspaced>[\p{Script=Thai}\p{Script=Hangul}])|(?P<letter>\p{L})|(?P<digit>\d)"
)
_FOUND_WHOLE = ("letter", "katakana", "digit")


class _Verdict(IntEnum):
    """An exception excuses only the verdicts before it, so the operator has the last word."""

    LISTED = 1
    INNOCENT = 2
    ADDED = 3
    ALLOWED = 4


class _Rule(NamedTuple):
    verdict: _Verdict
    starts_word: bool
    ends_word: bool


class WordFilter:
    """`extra` and `allowed` are the operator's words or phrases, taken literally."""

    def __init__(self, extra: Iterable[str] = (), allowed: Iterable[str] = ()) -> None:
        self._rules: dict[str, list[_Rule]] = defaultdict(list)
        for section, entries in _sections().items():
            verdict = _Verdict.INNOCENT if section == "innocent" else _Verdict.LISTED
            for entry in entries:
                self._add(entry.strip(_MARKS), verdict, before=entry[0], after=entry[-1])
        for words, verdict in (extra, _Verdict.ADDED), (allowed, _Verdict.ALLOWED):
            for word in words:
                self._add(word, verdict)
        self._prefixes = {word[: end + 1] for word in self._rules for end in range(len(word))}

    def finds(self, text: str) -> bool:
        return bool(self._abuse(text))

    def mask(self, text: str) -> str:
        """Each bad word becomes ■■■, and all else stays as it is."""
        pieces, done = [], 0
        for start, end in self._abuse(text):
            if start >= done:
                pieces += [text[done:start], MASK]
            done = max(done, end)
        return "".join(pieces) + text[done:]

    def _add(self, word: str, verdict: _Verdict, before: str = "", after: str = "") -> None:
        if word := undisguise(word).text.strip():
            rule = _Rule(verdict, _is_bounded(word[0], before), _is_bounded(word[-1], after))
            for form in _inflections(word):
                self._rules[form].append(rule)

    def _abuse(self, original: str) -> list[tuple[int, int]]:
        text, spans = undisguise(original)
        found = sorted(self._matches(text), key=lambda match: (match[0], -match[2]))
        excused_to = {_Verdict.INNOCENT: 0, _Verdict.ALLOWED: 0}
        abuse = []
        for start, end, verdict in found:
            if verdict in excused_to:
                excused_to[verdict] = max(excused_to[verdict], end)
            elif not any(by > verdict and end <= reach for by, reach in excused_to.items()):
                abuse.append((spans[start][0], spans[end - 1][1]))
        return abuse

    def _matches(self, text: str) -> Iterator[tuple[int, int, _Verdict]]:
        """A match inside a longer word takes the whole of it."""
        starts, ends = _word_edges(text)
        for start in range(len(text)):
            for end, word in self._spellings(text, start):
                for verdict, starts_word, ends_word in self._rules[word]:
                    if (starts_word and starts[start] < start) or (
                        ends_word and ends[end - 1] > end
                    ):
                        continue
                    first = starts[start] if _script(text[start]) in _FOUND_WHOLE else start
                    last = ends[end - 1] if _script(text[end - 1]) in _FOUND_WHOLE else end
                    yield first, last, verdict

    def _spellings(self, text: str, start: int) -> Iterator[tuple[int, str]]:
        """Each known word that the text can be read as from `start`, and where it ends."""
        first = text[start]
        readings = {first, *("" if first in "*!" else _STANDS_FOR.get(first, ""))} & self._prefixes
        end = start + 1
        while readings:
            for word in readings:
                if word in self._rules and _is_plausible(text[start:end], word):
                    yield end, word
            if end == len(text):
                return
            letters = text[end] + _STANDS_FOR.get(text[end], "")
            longer = {word + letter for word in readings for letter in letters} & self._prefixes
            readings = longer | {word for word in readings if _is_filler(text, end, word)}
            end += 1


def is_slur(word: str) -> bool:
    """Whole words only: `raccoon` and `シナモン` are innocent."""
    return word.casefold() in _slurs()


@cache
def _slurs() -> frozenset[str]:
    words = [entry.strip(_MARKS) for entry in _sections()["slurs"]]
    return frozenset(words + [word + "s" for word in words if word.isascii()])


@cache
def _sections() -> dict[str, list[str]]:
    listing = read_listing("nlp.text", "abuse.txt")
    return {heading: list(chain(*lines)) for heading, lines in listing.items()}


def _is_bounded(edge: str, mark: str) -> bool:
    return mark == "|" or (mark != "*" and _script(edge) in _FOUND_WHOLE)


def _inflections(word: str) -> list[str]:
    if word[-1] not in ascii_lowercase:
        return [word]
    if regex.search(r"[^aeiou]y$", word):
        return [word, word + "s", word[:-1] + "ies", word[:-1] + "ied", word + "ing"]
    plural = word + ("es" if word.endswith(("s", "x", "z", "ch", "sh")) else "s")
    doubles = regex.search(r"\b[^aeiou]+[aeiou][^aeiouwxy]$", word)
    stem = word + word[-1] if doubles else word.removesuffix("e")
    return [word, plural, stem + "ed", stem + "ing"]


def _is_filler(text: str, place: int, word: str) -> bool:
    """Whether `word` may go on after this character: a short gap, or a stretched letter."""
    char = text[place]
    if char in _GAPS:
        is_short = bool(text[max(place - 3, 0) : place].strip(_GAPS))
        return is_short and _script(word[-1]) in ("han", "hiragana", "katakana")
    return char == word[-1] and char.isalpha() and char * 3 in text[max(place - 2, 0) : place + 2]


def _is_plausible(written: str, word: str) -> bool:
    """455 is a number, and a star or an exclamation mark at the end is punctuation."""
    if written == word:
        return True
    digits = sum(map(str.isdigit, written)) - sum(map(str.isdigit, word))
    return written[-1] not in _GAPS + "!" and 2 * digits <= len(written)


def _word_edges(text: str) -> tuple[list[int], list[int]]:
    """For each character, where the run of its script starts and ends."""
    starts: list[int] = []
    ends: list[int] = []
    for script, run in groupby(text, _script):
        start, end = len(starts), len(starts) + len(list(run))
        starts += [start] * (end - start) if script else range(start, end)
        ends += [end] * (end - start) if script else range(start + 1, end + 1)
    return starts, ends


@lru_cache(maxsize=8192)
def _script(char: str) -> str | None:
    match = _SCRIPT.match(char)
    return match.lastgroup if match else None
