"""Cutting a question into words and phrases, and looking each up in `lexicon.txt`."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import regex

from nlp.text.clean import clean
from nlp.text.language import CJK_SCRIPTS, Language, detect, to_simplified
from nlp.text.listing import read_listing
from nlp.text.segment import segment
from nlp.vectors.inflections import lemmas
from nlp.vectors.japanese import morphemes

_LONGEST_PHRASE = 6  # terms
_PIECE = regex.compile(
    r"(?V1)(?P<particle>(?<=[a-z\d])[のはをにがへ])"  # with no word before it, MeCab reads のど: throat
    rf"|(?P<cjk>[{CJK_SCRIPTS}ー]+)|\d+(?:[.:]\d+)*|n't|'(?:s|re|m|ve|ll|d)\b"
    rf"|[\p{{L}}\p{{M}}--[{CJK_SCRIPTS}ー]]+?(?:(?=n't)|(?![\p{{L}}\p{{M}}--[{CJK_SCRIPTS}ー]])[+#]*)"
)
_KATAKANA = regex.compile("[ァ-ヺー]+")
_KINDS = {
    "names": "name",
    **dict.fromkeys(["things", "asked", "people", "device", "meal"], "thing"),
    **dict.fromkeys(["doings", "state", "action", "membership", "sanction", "trade"], "doing"),
    **dict.fromkeys(["undoing", "travel", "outcome", "connection"], "doing"),
}
_DOINGS = {section for section, kind in _KINDS.items() if kind == "doing"}
_SELDOM_LAST = _DOINGS | {"filler", "light"}
_CLINGING = "不没的吗呢吧啊很我你是这在要有能了几"  # jieba makes up words of these and a neighbour


class Sense(NamedTuple):
    """A line of the lexicon."""

    section: str
    name: str


_LEANING = frozenset([Sense("filler", "")])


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
        """thing, doing, quality or name; unknown, where no list holds it."""
        kinds = {_KINDS.get(section, "quality") for section in self.sections}
        return next(
            (kind for kind in ("name", "doing", "thing", "quality") if kind in kinds), "unknown"
        )

    @property
    def is_noun(self) -> bool:
        """As most words are that no list holds."""
        return self.kind in ("thing", "name", "unknown")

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
            term = _phrase(text, words[:length], language)
            if term.senses or length == 1:
                break
        found.append(term)
        del words[:length]
    return found


@cache
def alternatives() -> frozenset[str]:
    """The sections whose lines exclude one another."""
    sections = list(read_listing("nlp.taught", "lexicon.txt"))
    return frozenset([*sections[sections.index("people") :], "names"])


def _phrase(text: str, words: list[Term], language: Language) -> Term:
    start, last = words[0].start, words[-1]
    written = _key(text[start : last.end])
    forms = {_key(text[start : last.start] + form) for form in last.forms}
    forms |= {_key(form + text[words[0].end : last.end]) for form in words[0].forms}
    lexicon = _lexicon(language)
    senses = lexicon.get(written) or {sense for form in forms for sense in lexicon.get(form, ())}
    if len(words) == 1 and not senses:
        senses = set(last.senses)
    return Term(start, last.end, frozenset(forms), frozenset(senses))


def _words(text: str, language: Language) -> Iterator[Term]:
    for piece in _PIECE.finditer(text):
        if piece["particle"]:
            yield Term(*piece.span(), frozenset(), _LEANING)
        elif piece["cjk"]:
            yield from (_japanese if language == "ja" else _chinese)(piece[0], piece.start())
        else:
            forms = lemmas(piece[0], "en", lambda stem: len(stem) > 2 and not stem.endswith("est"))
            yield Term(*piece.span(), frozenset(forms))


def _japanese(run: str, start: int) -> Iterator[Term]:
    for word, morpheme in zip(segment(run, "ja"), morphemes(run), strict=True):
        leans = morpheme.is_ending and not morpheme.tags & {"名詞", "接頭詞"}
        leans |= bool(morpheme.tags & {"非自立", "接続詞"}) or word in ("お", "ご")
        forms = {
            word,
            morpheme.lemma,
            *(lemmas(morpheme.lemma, "ja", bool) if "動詞" in morpheme.tags else ()),
        }
        if len(parts := _parts(word, "ja")) > 1:
            yield from _plain(parts, start)
        else:
            senses = _LEANING if leans else frozenset()
            yield Term(start, start + len(word), frozenset(forms), senses)
        start += len(word)


def _chinese(run: str, start: int) -> Iterator[Term]:
    """Known words are cut out first, since jieba joins them to their neighbours: 办公时间."""
    words = []
    for number, piece in enumerate(_known_chinese().split(run)):
        words += [piece] if number % 2 else segment(piece, "zh")
    return _plain([part for word in words for part in _parts(word, "zh")], start)


def _parts(word: str, language: Language) -> list[str]:
    """An unlisted word in halves that are listed, such as 红队 or ギフトカード; else the word itself."""
    lexicon = _lexicon(language)
    if word in lexicon or regex.search(r"\p{Hiragana}", word):
        return [word]
    for cut in range(1, len(word)):
        halves = [word[:cut], word[cut:]]
        first, last = ({sense.section for sense in lexicon.get(half, ())} for half in halves)
        if _KATAKANA.fullmatch(word):
            if (first or last) and min(map(len, halves)) > 2:
                return halves
        elif (first - {"degree", "not"} and last - _SELDOM_LAST) or (first & _DOINGS and word[cut:] in "到掉着过完") or first == last == {"filler"}:
            return halves
    return [word]


def _plain(words: list[str], start: int) -> Iterator[Term]:
    for word in words:
        yield Term(start, start + len(word), frozenset([word]))
        start += len(word)


def _key(phrase: str) -> str:
    return " ".join(phrase.replace("-", " ").split())


@cache
def _known_chinese() -> regex.Pattern[str]:
    words = [word for word in _lexicon("zh") if regex.fullmatch(r"\p{Han}{2,}", word)]
    return regex.compile(f"({'|'.join(sorted(words, key=len, reverse=True))}|[{_CLINGING}])")


@cache
def _lexicon(language: Language) -> dict[str, set[Sense]]:
    senses = defaultdict(set)
    listings = read_listing("nlp.taught", "lexicon.txt") | read_listing(
        "nlp.taught", "thesaurus.txt"
    )
    for section, lines in listings.items():
        for line in lines:
            for word, _, only in (entry.partition(":") for entry in line):
                if only in ("", language):
                    senses[_key(word)].add(Sense(section, line[0]))
    return dict(senses)
