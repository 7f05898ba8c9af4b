"""Text as a reader takes it, whatever its case, width, accents, script or spacing."""

import unicodedata
from functools import lru_cache
from typing import NamedTuple

import regex

from nlp.text.language import to_simplified

_CHARACTER = regex.compile(r"(?s)\s+|.[\p{M}ﾞﾟ]{0,8}")
_UNSEEN = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Me}\u0300-\u036f]")
_HAN = regex.compile(r"\p{Script=Han}")
_LOOKALIKES = str.maketrans("аеорсухіѕкαοικυı’", "aeopcyxiskaoikui'")  # Cyrillic and Greek
_SPELLED_OUT = regex.compile(r"(?<![a-z0-9'])[a-z]([ .*_/-])[a-z](?:\1[a-z](?![a-z0-9']))+")
_STRETCHED = regex.compile(r"(\p{L})\1{3,}")


class Plain(NamedTuple):
    """`spans[i]` is where `text[i]` stood in the original."""

    text: str
    spans: list[tuple[int, int]]


def undisguise(text: str) -> Plain:
    """Letters s p e l l e d out are joined, and a stretched letter is cut to three."""
    letters, spans = [], []
    for character in _CHARACTER.finditer(text):
        for letter in _fold(character[0]):
            letters.append(letter)
            spans.append(character.span())
    return _cut_stretches(_join_letters(Plain("".join(letters), spans)))


def _join_letters(plain: Plain) -> Plain:
    words = _SPELLED_OUT.finditer(plain.text)
    return _without(plain, {gap for word in words for gap in range(*word.span())[1::2]})


def _cut_stretches(plain: Plain) -> Plain:
    runs = _STRETCHED.finditer(plain.text)
    return _without(plain, {spare for run in runs for spare in range(*run.span())[2:-1]})


def _without(plain: Plain, places: set[int]) -> Plain:
    kept = [place for place in range(len(plain.text)) if place not in places]
    return Plain("".join(plain.text[i] for i in kept), [plain.spans[i] for i in kept])


@lru_cache(maxsize=8192)
def _fold(character: str) -> str:
    if character.isspace():
        return " "
    bare = _UNSEEN.sub("", unicodedata.normalize("NFKD", character).casefold())
    folded = unicodedata.normalize("NFC", bare).translate(_LOOKALIKES)
    return to_simplified(folded) if _HAN.fullmatch(folded) else folded
