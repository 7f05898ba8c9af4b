"""Which of the three languages a text is in, and which Chinese script.

Statistical detectors call 了解 Chinese and 好的(・ω・)ノ Japanese, so this goes by script and
leaves what the script cannot settle to what is known of the speaker.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, Literal, get_args

import regex

Language = Literal["en", "zh", "ja"]
LANGUAGES: tuple[Language, ...] = get_args(Language)

CJK_SCRIPTS = r"\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}"  # for character classes
_CJK = rf"[{CJK_SCRIPTS}ー]"
_NOT_PROSE = regex.compile(
    r"""
    https?://[!-~]+ | [@/][a-z0-9_]+ | (?<=\s)@\w+ | <a?:\w+:\d+> | <[@\#][!&]?\d+>
    | (?<![a-z]) (w+ | ok | h{2,} | em+ | xd+ | orz) (?![a-z])     # typed in every language
    """,
    regex.VERBOSE | regex.IGNORECASE,
)
_HAN = regex.compile(r"\p{Script=Han}")
_LATIN_WORD = regex.compile(r"\p{Script=Latin}+")
# Faces borrow a lone kana for an arm or a mouth, and Chinese shop signs borrow の.
_KANA_WORD = regex.compile(
    r"(?V1)[\p{Script=Hiragana}--[のつっづへ]]|[ァ-ヺｦ-ﾝ]([ﾞﾟ]?[ァ-ヺーｦ-ﾝ])+(?<![ノﾉ][シｼ])"
    r"|(?<=\p{Script=Han})[のつへ](?=\p{Script=Han})"
)
_FACE = regex.compile(r"[(（][^()（）]*[\p{S}・･ωಠДд][^()（）]*[)）]\S?\S?(?=[^\w]|$)")
# Everyday Chinese whose characters Japanese has too, but does not use this way.
_CHINESE_WORD = regex.compile(
    "[你妳您們嗎呢吧啊呀哦嗯啦嘛哈麼這哪沒很]|好的|是的|謝謝|[早晚]安|[今明昨]天|[我他她][是的在也想不]"
)


def detect(text: str, hints: Iterable[Language | None] = ()) -> Language:
    """The language of `text`. `hints` settle doubt, the most trusted first."""
    known = [hint for hint in hints if hint]
    usual = known[0] if known else "en"
    prose = _FACE.sub(" ", _NOT_PROSE.sub(" ", text))
    han, kana = _HAN.findall(prose), "".join(match[0] for match in _KANA_WORD.finditer(prose))
    if not han and not kana:
        return "en" if regex.search(r"\p{Script=Latin}{2}", prose) else usual
    if _is_english_quoting(prose, fewest_words=2 if usual == "en" else 3):
        return "en"
    not_japanese = sum(not _within("cp932", char) for char in han)
    if kana.strip("の") and not_japanese < 2:
        return "ja"
    if not_japanese or _CHINESE_WORD.search(prose):
        return "zh"
    if kana or not all(_within("gb2312", char) or _within("big5", char) for char in han):
        return "ja"  # it has a form that only Japan uses, such as 気 or 駅
    return next((hint for hint in known if hint != "en"), "zh")


def detect_list(texts: Sequence[str], hints: Sequence[Language] = ()) -> Language:
    """The language of many words or turns, from a sample. A few strays do not decide it."""
    sample = texts[:: len(texts) // 1000 + 1]
    votes = Counter(detect(text, hints) for text in sample)
    if votes["en"] >= votes["zh"] + votes["ja"]:
        return "en"
    # Many Japanese words are all kanji, while hardly any Chinese has kana.
    return "ja" if 5 * votes["ja"] >= votes["zh"] else "zh"


def language_of_locale(locale: str | None) -> Language | None:
    """The language of a tag such as `zh-TW` or `ja_JP.UTF-8`, if it is one of ours."""
    return next((code for code in LANGUAGES if (locale or "").lower().startswith(code)), None)


def is_traditional(chinese: str) -> bool | None:
    """Whether Chinese text is in traditional script; None where both scripts write it alike."""
    han = _HAN.findall(chinese)
    traditional = sum(_within("big5", char) and not _within("gb2312", char) for char in han)
    simplified = sum(_within("gb2312", char) and not _within("big5", char) for char in han)
    return None if traditional == simplified else traditional > simplified


def to_simplified(chinese: str) -> str:
    return str(_converter("t2s").convert(chinese))


def to_traditional(chinese: str, *, local_terms: bool = False) -> str:
    """`local_terms` also changes words to Taiwan's, such as 服务器 to 伺服器."""
    return str(_converter("s2twp" if local_terms else "s2tw").convert(chinese))


def _is_english_quoting(prose: str, fewest_words: int) -> bool:
    """True of "what does 猫 mean", and not of "Mrs. GREEN APPLE 好き？" or "the Whoは？"."""
    words = _LATIN_WORD.findall(prose)
    return (
        len(words) >= max(fewest_words, len(regex.findall(f"{_CJK}+", prose)) + 1)
        and any(word.islower() for word in words)
        and not regex.search(rf"[A-Za-z]{_CJK}|{_CJK}[A-Za-z]", prose)
    )


def _within(charset: str, char: str) -> bool:
    """National character sets serve as lists of the characters that each country writes."""
    return bool(char.encode(charset, "ignore"))


@cache
def _converter(direction: str) -> Any:
    import opencc

    return opencc.OpenCC(direction)
