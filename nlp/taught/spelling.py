"""Words that no list holds, but whose spelling or sound shows them to be one."""

import unicodedata
from difflib import SequenceMatcher

import regex

from nlp.text.language import to_simplified

_KATAKANA = regex.compile(r"[ァ-ヶー]{3,}")
_ENGLISH = regex.compile(r"[a-z]{4,}")
_HAN = regex.compile(r"\p{Han}")
# Consonants that Japanese does not tell apart, or English spells in several ways, become one.
_SOUNDS = [
    (regex.compile(spelled), sound)
    for spelled, sound in [
        (r"t?ch|sh|th|c(?=[eiy])|t(?=ion|u)|z|j|g(?=[eiy])", "s"),
        (r"ph|f", "h"),
        (r"x", "ks"),
        (r"[cq]", "k"),
        (r"r(?![aeiouy])|gh", ""),
        (r"l", "r"),
        (r"v", "b"),
        (r"m", "n"),
        (r"[aeiouwyh]", ""),
        (r"(.)\1+", r"\1"),
        (r"(?<=..)s$", ""),
    ]
]


def resemblance(a: str, b: str) -> float:
    """From 0 to 1: donate and donation, dragon and ドラゴン, 電車 and 电车."""
    if _HAN.search(a) and _HAN.search(b):
        ours, theirs = (set(_HAN.findall(to_simplified(word))) for word in (a, b))
        return len(ours & theirs) / max(len(ours), len(theirs))
    if any(kind.fullmatch(a) and kind.fullmatch(b) for kind in (_ENGLISH, _KATAKANA)):
        ratio = SequenceMatcher(None, a, b).ratio()
        return ratio if a[:2] == b[:2] and ratio > 0.7 else 0
    english, katakana = sorted([a, b])
    if _ENGLISH.fullmatch(english) and _KATAKANA.fullmatch(katakana):
        sounds = _consonants(english)
        return float(len(sounds) > 1 and sounds == _consonants(_in_letters(katakana)))
    return 0


def _in_letters(katakana: str) -> str:
    """Unicode names each kana by its sound: KATAKANA LETTER DO."""
    names = [unicodedata.name(kana).lower() for kana in katakana.replace("チ", "シ")]
    return "".join(name.split()[-1] for name in names if not regex.search("small|mark", name))


def _consonants(word: str) -> str:
    for spelled, sound in _SOUNDS:
        word = spelled.sub(sound, word)
    return word
