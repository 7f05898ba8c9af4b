"""Cutting a question into words and phrases, each with its meanings."""

import unicodedata
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import regex

from nlp.taught.lexicon import KINDS, Sense, key, lexicon
from nlp.text.clean import clean
from nlp.text.language import CJK_SCRIPTS, Language, detect, to_simplified
from nlp.text.segment import segment
from nlp.vectors.inflections import lemmas
from nlp.vectors.japanese import morphemes

_LONGEST_PHRASE = 5  # words
_LETTER = rf"[\p{{L}}\p{{M}}--[{CJK_SCRIPTS}ー]]"
_PIECE = regex.compile(
    rf"""(?V1x)
      (?P<particle> (?<=[a-z\d])[のはをにがへ] )  # with no word before it, MeCab joins it on
    | (?P<cjk> [{CJK_SCRIPTS}ー]+ )
    | \d+(?:[.:]\d+)* | n't | '(?:s|re|m|ve|ll|d)\b | (?:(?!n't){_LETTER})+ [+\#]*
    """
)
_KATAKANA = regex.compile("[ァ-ヺー]+")
_HIRAGANA = regex.compile(r"\p{Hiragana}")
_CLINGING = "不没的吗呢吧啊很我你是这在要有能了几"  # jieba makes up words of these and a neighbour
_VERB_ENDINGS = "到掉着过完"
_FILLER = frozenset([Sense("filler", "")])


class Term(NamedTuple):
    start: int
    end: int
    forms: frozenset[str]  # as written, and what that may be an inflection of
    senses: frozenset[Sense] = frozenset()

    @property
    def sections(self) -> set[str]:
        return {sense.section for sense in self.senses}

    @property
    def kind(self) -> str:
        """Name, doing, thing or quality; unknown, where no list holds it."""
        kinds = {KINDS.get(section, "quality") for section in self.sections}
        return next(
            (kind for kind in ("name", "doing", "thing", "quality") if kind in kinds), "unknown"
        )

    @property
    def is_noun(self) -> bool:
        """As most words are that no list holds."""
        return self.kind in ("thing", "name", "unknown")

    @property
    def light_verbs(self) -> set[str]:
        return self.names("light") & {"get", "see", "use", "go", "make"}

    def names(self, section: str) -> set[str]:
        return {sense.name for sense in self.senses if sense.section == section}


def tidy(text: str) -> tuple[str, Language]:
    """The text as the encoder is to read it: in one case, width and Chinese script."""
    text = unicodedata.normalize("NFKC", clean(text)).replace("’", "'").lower()
    language = detect(text)
    return to_simplified(text) if language == "zh" else text, language


def terms(text: str, language: Language) -> list[Term]:
    """The terms of tidy text. The longest phrase that the lexicon knows is one term."""
    words = list(_words(text, language))
    found = []
    while words:
        for length in range(min(len(words), _LONGEST_PHRASE), 0, -1):
            if term := _look_up(text, words[:length], language):
                break
        found.append(term or words[0])
        del words[:length]
    return found


def _look_up(text: str, words: list[Term], language: Language) -> Term | None:
    """Either end of a phrase may be inflected: signed up, credit cards."""
    first, last, listed = words[0], words[-1], lexicon(language)
    forms = {key(text[first.start : last.start] + form) for form in last.forms}
    forms |= {key(form + text[first.end : last.end]) for form in first.forms}
    senses = listed.get(key(text[first.start : last.end])) or frozenset(
        sense for form in forms & listed.keys() for sense in listed[form]
    )
    return Term(first.start, last.end, frozenset(forms), senses) if senses else None


def _words(text: str, language: Language) -> Iterator[Term]:
    for piece in _PIECE.finditer(text):
        if piece["particle"]:
            yield Term(*piece.span(), frozenset(), _FILLER)
        elif piece["cjk"]:
            yield from (_japanese if language == "ja" else _chinese)(piece[0], piece.start())
        else:
            yield Term(*piece.span(), frozenset(lemmas(piece[0], "en", _may_be_stem)))


def _may_be_stem(stem: str) -> bool:
    """With no dictionary to ask, no word is taken for a comparative: a player is not more play."""
    return len(stem) > 2 and not stem.endswith("est")


def _japanese(run: str, start: int) -> Iterator[Term]:
    for word, morpheme in zip(segment(run, "ja"), morphemes(run), strict=True):
        leans = morpheme.is_ending and not morpheme.tags & {"名詞", "接頭詞"}
        leans |= bool(morpheme.tags & {"非自立", "接続詞"}) or word in ("お", "ご")
        forms = {word, morpheme.lemma}
        if "動詞" in morpheme.tags:
            forms |= lemmas(morpheme.lemma, "ja", bool)
        if len(parts := _parts(word, "ja")) > 1:
            yield from _plain(parts, start)
        else:
            senses = _FILLER if leans else frozenset()
            yield Term(start, start + len(word), frozenset(forms), senses)
        start += len(word)


def _chinese(run: str, start: int) -> Iterator[Term]:
    """Known words are cut out first, since jieba joins them to their neighbours: 办公时间."""
    words: list[str] = []
    for number, piece in enumerate(_known_chinese().split(run)):
        words += [piece] if number % 2 else segment(piece, "zh")
    return _plain([part for word in words for part in _parts(word, "zh")], start)


def _parts(word: str, language: Language) -> list[str]:
    """An unlisted word in its halves, if it is a compound of listed ones."""
    if word not in lexicon(language) and not _HIRAGANA.search(word):
        for cut in range(1, len(word)):
            if _is_compound(word[:cut], word[cut:], language):
                return [word[:cut], word[cut:]]
    return [word]


def _is_compound(head: str, tail: str, language: Language) -> bool:
    """True of 红队, 删掉 and ギフトカード, and not of 高级 or 火把."""
    first, last = ({s.section for s in lexicon(language).get(half, ())} for half in (head, tail))
    if _KATAKANA.fullmatch(head + tail):
        return bool(first or last) and min(len(head), len(tail)) > 2
    if first == last == {"filler"} or (tail in _VERB_ENDINGS and "doing" in map(KINDS.get, first)):
        return True
    nouns = {section for section in last - {"filler", "light"} if KINDS.get(section) != "doing"}
    return bool(first - {"degree", "not"} and nouns)


def _plain(words: list[str], start: int) -> Iterator[Term]:
    for word in words:
        yield Term(start, start + len(word), frozenset([word]))
        start += len(word)


@cache
def _known_chinese() -> regex.Pattern[str]:
    words = [word for word in lexicon("zh") if regex.fullmatch(r"\p{Han}{2,}", word)]
    return regex.compile(rf"(\L<words>|[{_CLINGING}])", words=words)
