"""From a post as it was written to the words that a classifier reads.

Every step keeps each character in its place, so a word can be quoted as its writer spelt it.
"""

import string
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

import regex
from zhon import hanzi

from nlp.text.clean import clean
from nlp.text.language import CJK_SCRIPTS, Language, detect, to_simplified
from nlp.text.segment import chinese_cutter, cut_japanese

LONGEST_CHARACTERS = 2000

# These patterns meet folded text: narrow, in lower case, and in simplified script.
_NOISE = regex.compile(
    r"""
    (?: https?:// | www\.(?=[a-z0-9-]+\.) ) [!\#-;=?-Z\\^-z~]+ | o?网页链接
    | 转发微博 | 轉發微博 | ^rt(?=\ @) | &(?: amp | quot | [lg]t );
    | (?: // \ ? | 回[复覆] ) @ [\w·-]{1,30} \ ? :?
    | <(?: @[!&]? | \# ) \d+> | <t:\d+(?::[a-z])?>                  # Discord's mentions and dates
    | <a?(?=:\w+:\d+>) | (?<=<a?:\w+:)\d+>                          # a custom emoji leaves :name:
    | @[\w·-]{1,30}(?=[\s:@]) :? | @[a-z0-9_]+ | @[\w·-]{1,30}      # `@bob好棒` has a word left
    | (?<!\d) (?: \d{4}[-/.]\d\d?[-/.]\d\d? | \d\d?/\d\d?/\d{4} ) (?!\d)
    | (?<!\d) (?: (?:\d{2,4}年)? \d\d?月\d\d?[日号] | \d{4}年(?:\d\d?月)? )
    | [\#【】] | \{% | %\}                                          # topics and titles keep words
    """,
    regex.VERBOSE,
)
_EMOTICON = r"""
    \[ (?!\d+\]) [\p{Script=Han}a-z0-9]{1,8} \] | :[a-z][a-z0-9_]{1,31}:
    | \p{Extended_Pictographic} | :['-]?[()](?!\w)
    | (?<![a-z0-9]) (?: [:;=]-?[()dp] | :-?/ | </?3 | xd | t[_.]t | qaq | orz ) (?![a-z0-9/])
    | \^[_o.-]?\^ | -_+- | >[_.]< | ;_;
"""
_MARKS = {
    "?!": r"[!?]*(?:\?!|!\?)[!?]*",
    "!!!": r"!{2,}",
    "???": r"\?{2,}",
    "...": r"[.。]{2,}[.。…]*|[…⋯][.。…⋯]*",
}
_PUNCTUATION = regex.escape(hanzi.punctuation + string.punctuation)
_TOKEN = regex.compile(
    rf"""
    (?P<emoticon> {_EMOTICON} )
    | {"|".join(f"(?P<mark{number}>{mark})" for number, mark in enumerate(_MARKS.values()))}
    | (?P<run> [\p{{L}}\p{{N}}] [\p{{L}}\p{{N}}\p{{M}}]* (?:'[a-z]+)* )
    | [^\s{_PUNCTUATION}\p{{P}}\p{{M}}]                              # ♪ and ☆ have feeling too
    """,
    regex.VERBOSE,
)
_MARK_OF_GROUP = {f"mark{number}": mark for number, mark in enumerate(_MARKS)}
EMOTICON = regex.compile(_EMOTICON, regex.VERBOSE)
_CJK = regex.compile(f"[{CJK_SCRIPTS}]")
_KANA = regex.compile(r"[\p{Script=Hiragana}\p{Script=Katakana}]")
# Joiners, selectors and skin tones: an emoji counts the same however it is dressed.
_DRESSING = regex.compile(r"[\p{Cf}\p{Variation_Selector}\p{Emoji_Modifier}]")
# Taiwan's and Hong Kong's forms that conversion leaves, since simplified script has them too.
_VARIANTS = str.maketrans("著妳牠麽幺痺揹簷锺藉", "着你它么么痹背檐钟借")


class Post(NamedTuple):
    text: str  # folded, without its noise, and with its punctuation
    words: list[str]
    spans: list[tuple[int, int]]  # where each word stands in `clean` of the original


@dataclass(frozen=True)
class Cleaner:
    """How a model's texts are prepared. It is saved with the weights."""

    dictionary: dict[str, int | None] = field(default_factory=dict)  # word: frequency, for jieba
    emoticons: bool = True

    def prepare(self, text: str, hint: Language | None = None) -> Post:
        """`hint` is the writer's language, which settles a text that is all in Han characters."""
        text = clean(text)[:LONGEST_CHARACTERS]
        japanese = (hint == "ja" or bool(_KANA.search(text))) and detect(text, [hint]) == "ja"
        text = _NOISE.sub(_blank, fold(text, simplify=not japanese))
        if not self.emoticons:
            text = EMOTICON.sub(_blank, text)
        found = list(_words(text, cut_japanese if japanese else self._cut_chinese))
        return Post(" ".join(text.split()), [word for word, _ in found], [at for _, at in found])

    def _cut_chinese(self, run: str) -> Iterable[str]:
        return self._jieba(run)  # its 100 MB are not loaded until there is Chinese to cut

    @cached_property
    def _jieba(self) -> Callable[[str], Iterable[str]]:
        return chinese_cutter({fold(word): count for word, count in self.dictionary.items()})


def fold(text: str, *, simplify: bool = True) -> str:
    """One spelling for both widths, cases and Chinese scripts, and as long as `text`."""
    text = "".join(map(_fold_character, text))
    if simplify and not text.isascii():
        simplified = to_simplified(text).translate(_VARIANTS)
        return simplified if len(simplified) == len(text) else text
    return text


@cache
def _fold_character(character: str) -> str:
    if _DRESSING.match(character):
        return " "
    folded = unicodedata.normalize("NFKC", character).lower().replace("’", "'")
    return folded if len(folded) == 1 else character


def _blank(match: regex.Match[str]) -> str:
    return " " * len(match[0])


def _words(text: str, cut: Callable[[str], Iterable[str]]) -> Iterator[tuple[str, tuple[int, int]]]:
    for token in _TOKEN.finditer(text):
        if token.lastgroup == "run" and _CJK.search(token[0]):
            start = token.start()
            for word in cut(token[0]):
                yield word, (start, start + len(word))
                start += len(word)
        else:
            yield _MARK_OF_GROUP.get(token.lastgroup or "", token[0]), token.span()
