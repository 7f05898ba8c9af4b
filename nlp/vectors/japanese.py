"""What MeCab's dictionary knows about a Japanese word that stands alone."""

import threading
from functools import cache
from typing import Any, NamedTuple

import regex

from nlp.vectors.frequencies import frequencies

_KANJI = regex.compile(r"\p{Script=Han}")
_TO_KATAKANA = {code: code + ord("ァ") - ord("ぁ") for code in range(ord("ぁ"), ord("ゖ") + 1)}
_WORDS_TO_RESPELL_FROM = 60_000
_RAREST_RESPELLING = 0.1  # of the kana's own frequency: キス is not the fish 鱚
_LOCK = threading.Lock()  # a tagger has one lattice, which each parse overwrites


class Morpheme(NamedTuple):
    lemma: str
    reading: str | None  # None where the dictionary lacks the word, and the tags are guesses
    tags: frozenset[str]

    @property
    def is_ending(self) -> bool:
        """A particle, an auxiliary or an affix: something that leans on another word."""
        leans = self.tags & {"助詞", "助動詞", "接頭詞", "接尾", "フィラー", "記号", "その他"}
        return bool(leans) or ("非自立" in self.tags and "名詞" not in self.tags)

    @property
    def is_name(self) -> bool:
        return self.reading is not None and "人名" in self.tags


def morphemes(text: str) -> list[Morpheme]:
    with _LOCK:
        lines = _tagger().parse(text).split("\n")[:-2]
    return [_morpheme(*line.rsplit("\t", 1)) for line in lines]


def in_kanji(word: str) -> str:
    """The usual kanji for a word in kana, such as 猫 for ねこ or ネコ; else the word itself."""
    return _respellings().get(word.translate(_TO_KATAKANA), word)


def _morpheme(surface: str, features: str) -> Morpheme:
    fields = features.split(",")
    lemma, reading = fields[6:8] if len(fields) > 7 else (surface, None)
    return Morpheme(lemma or surface, reading, frozenset(fields[:5]))


@cache
def _respellings() -> dict[str, str]:
    frequency = frequencies("ja")
    found: dict[str, str] = {}
    for word in filter(_KANJI.search, list(frequency)[:_WORDS_TO_RESPELL_FROM]):
        first, *rest = morphemes(word)
        if first.reading and first.lemma == word and not rest and not first.is_name:
            found.setdefault(first.reading, word)
    for word in frequency:
        kanji = found.get(reading := word.translate(_TO_KATAKANA))
        if kanji and frequency[kanji] < _RAREST_RESPELLING * frequency[word]:
            del found[reading]
    return found


@cache
def _tagger() -> Any:
    import ipadic
    import MeCab

    return MeCab.Tagger(ipadic.MECAB_ARGS)
