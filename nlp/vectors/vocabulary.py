"""The common words of a language: wordfreq's lists, less what nobody would call a word.

Those lists count whatever a tokenizer cut out of web text, so they hold numbers, other languages,
stray syllables and, in Japanese, the stems of verbs without their endings.
"""

from collections.abc import Iterator
from importlib.resources import files
from itertools import islice

import regex

from nlp.text.abuse import is_slur
from nlp.text.language import Language, to_simplified
from nlp.vectors.frequencies import frequencies
from nlp.vectors.japanese import Morpheme, morphemes

# Nearly every short string is on a list somewhere, so a short word must be common to be believed.
_LAST_RANK_BY_LETTERS = {1: 10, 2: 1100, 3: 8000}
_LAST_RANK_OF_PARTS = 3000  # of characters that seldom stand alone, and of counts such as 三座
_LAST_RANK_OF_SYLLABLES = 8000
_LAST_RANK_OF_NAMES = 5000  # the encoder reads 喜多 as joy and 明美 as beauty

_ENGLISH = regex.compile(r"(?!.*(.)\1\1)[a-z]+")
_ENGLISH_FRAGMENT = regex.compile(
    r"al|co|de|la|re|st|de[lrs]|l[ae]s|ing|ers|tion|ness|ment|hes|ive|https?"
    r"|(is|was|are|were|do|does|did|has|have|had|[cw]ould|should|ai)nt|(is|was|does|did)n"
)
_HAN = regex.compile(r"\p{Script=Han}+")
_JAPANESE = regex.compile(r"(?![ーっッんン々]|.*ーー)[\p{Han}\p{Hiragana}\p{Katakana}ー]+")
_KATAKANA = regex.compile(r"[\p{Katakana}ー]{3,}")
_SYLLABLES = regex.compile(r"[\p{Hiragana}\p{Katakana}ー]{1,2}")


def common_words(language: Language, count: int) -> list[str]:
    """The `count` commonest, commonest first."""
    sift = {"en": _english, "zh": _chinese, "ja": _japanese}[language]
    words = sift(list(frequencies(language)))
    return list(islice((word for word in words if not is_slur(word)), count))


def _english(ranked: list[str]) -> Iterator[str]:
    ranks = {word: rank for rank, word in enumerate(ranked[:40_000])}
    for rank, word in enumerate(ranked):
        if not _ENGLISH.fullmatch(word) or _ENGLISH_FRAGMENT.fullmatch(word):
            continue
        # owls vouches for owl and jogging for jog, but `this` is far too common to come from thi.
        inflects = ranks.get(f"{word}s", 0) > rank / 2 or f"{word}{word[-1]}ing" in ranks
        if rank <= _LAST_RANK_BY_LETTERS.get(len(word), rank) or (len(word) == 3 and inflects):
            yield word


def _chinese(ranked: list[str]) -> Iterator[str]:
    with files("jieba").joinpath("dict.txt").open(encoding="utf-8") as dictionary:
        tags = {word: tag for word, _, tag in map(str.split, dictionary)}
    for rank, word in enumerate(ranked):
        # What jieba's dictionary lacks is two words run together, or half of one.
        if not _HAN.fullmatch(word) or word not in tags or to_simplified(word) != word:
            continue
        doubtful = tags[word] in ("m", "mq") or tags[word].endswith("g")  # g: a bound morpheme
        if not doubtful or rank <= _LAST_RANK_OF_PARTS:
            yield word


def _japanese(ranked: list[str]) -> Iterator[str]:
    """Dictionary forms, each at the rank of its commonest stem: 守ら counts for 守る."""
    unused, roots = set(ranked), set()
    for rank, token in enumerate(ranked):
        if not _JAPANESE.fullmatch(token) or (token in roots and rank > _LAST_RANK_OF_PARTS):
            continue
        word, *rest = morphemes(token)
        if not rest and word.lemma in unused and _is_japanese_word(word, rank):
            unused.remove(word.lemma)
            if word.tags & {"動詞", "形容詞"}:
                roots.add(word.lemma[0])  # after 嬉しい, a bare 嬉 is only a piece of it
            yield word.lemma


def _is_japanese_word(word: Morpheme, rank: int) -> bool:
    if _KATAKANA.fullmatch(word.lemma):
        return True  # loanwords are often newer than the dictionary: スマホ
    if word.reading is None or word.is_ending:
        return False
    if _SYLLABLES.fullmatch(word.lemma):
        return len(word.lemma) == 2 and rank <= _LAST_RANK_OF_SYLLABLES
    return not word.is_name or rank <= _LAST_RANK_OF_NAMES
