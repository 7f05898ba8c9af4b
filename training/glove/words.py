"""What counts as a word: lower case, no punctuation, Chinese and Japanese segmented."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, islice, pairwise

import regex

from nlp.text.language import CJK_SCRIPTS, Language, detect, to_simplified
from nlp.text.segment import segment

_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*(?:'\p{L}+)*")
_UNSPACED = regex.compile(rf"[{CJK_SCRIPTS}]")
_LINES_THAT_VOTE = 200


def words_of(lines: list[str], language: Language | None) -> Iterator[list[str]]:
    """The words of each line of one file. With `en`, nothing is segmented."""
    usual = language or _usual_language(lines)
    for line in lines:
        text = unicodedata.normalize("NFKC", line).lower().replace("’", "'")
        if language != "en" and not text.isascii() and _UNSPACED.search(text):
            found = language or detect(text, [usual])
            text = " ".join(_segment(text, usual if found == "en" else found))
        yield _WORD.findall(text)


def _usual_language(lines: list[str]) -> Language:
    """The file's language, for lines such as 了解 that could be Chinese or Japanese."""
    unspaced = (line for line in lines if not line.isascii() and _UNSPACED.search(line))
    votes = Counter(map(detect, islice(unspaced, _LINES_THAT_VOTE)))
    return "ja" if votes["ja"] > votes["zh"] else "zh"


def _segment(text: str, language: Language) -> list[str]:
    if language == "ja":
        return segment(text, language)
    # jieba knows only simplified script. Cutting the original at the same places keeps its own.
    simplified = to_simplified(text)
    words = segment(simplified, language)
    if len(simplified) != len(text):
        return words
    return [text[start:end] for start, end in pairwise(accumulate(map(len, words), initial=0))]
