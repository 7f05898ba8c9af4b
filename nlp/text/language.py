"""Which of the three languages a text is in, and which Chinese script.

Statistical detectors call 了解 Chinese and 好的(・ω・)ノ Japanese, so this goes by script and
leaves what the script cannot settle to what is known of the speaker.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any, Literal, get_args

import regex

Language = Literal["en", "zh", "ja"]
LANGUAGES: tuple[Language, ...] = get_args(Language)

_NOT_PROSE = regex.compile(r"https?://[!-~]+|[@/][A-Za-z0-9_]+|<a?:\w+:\d+>|<[@#][!&]?\d+>")
_HAN = regex.compile(r"\p{Script=Han}")
_LATIN_WORD = regex.compile(r"\p{Script=Latin}{2,}")
# Faces borrow a lone katakana for an arm or a mouth, and Chinese shop signs borrow の.
_KANA_WORD = regex.compile(
    r"(?V1)[\p{Script=Hiragana}--[のつっづへ]]|[ァ-ヺｦ-ﾝ][ァ-ヺーｦ-ﾟ]+(?<![ノﾉ][シｼ])"
    r"|(?<=\p{Script=Han})[のつへ](?=\p{Script=Han})"
)
# Everyday Chinese words whose characters Japanese has too, but does not use this way.
_CHINESE_WORD = regex.compile(
    "[你妳您們嗎呢吧啊呀哦嗯啦嘛哈麼這哪沒很]|好的|是的|謝謝|早安|晚安|[我他她][是的在也想不]"
)


def detect(text: str, hints: Iterable[Language | None] = ()) -> Language:
    """The language of `text`. `hints` settle doubt, the most trusted first."""
    known = [hint for hint in hints if hint]
    prose = _NOT_PROSE.sub(" ", text)
    han, kana = _HAN.findall(prose), "".join(_KANA_WORD.findall(prose))
    latin_words = len(_LATIN_WORD.findall(prose))
    if not han and not kana:
        return "en" if latin_words or not known else known[0]
    if latin_words >= 3 and latin_words > len(han) + len(kana):
        return "en"  # English that quotes a word
    if kana.strip("の") or (kana and not _surely_chinese(prose, han)):
        return "ja"
    if _surely_chinese(prose, han):
        return "zh"
    if not all(_within("gb2312", char) or _within("big5", char) for char in han):
        return "ja"  # a form that only Japan uses, such as 気 or 駅
    return next((hint for hint in known if hint != "en"), "zh")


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


def to_traditional(chinese: str) -> str:
    return str(_converter("s2tw").convert(chinese))


def _surely_chinese(prose: str, han: list[str]) -> bool:
    characters = "".join(han)
    return (
        bool(_CHINESE_WORD.search(prose))
        or not all(_within("cp932", char) for char in han)
        or _converter("t2jp").convert(characters) != characters  # Japan writes 氣 as 気
    )


def _within(charset: str, char: str) -> bool:
    """National character sets serve as lists of the characters that each country writes."""
    return bool(char.encode(charset, "ignore"))


@cache
def _converter(direction: str) -> Any:
    import opencc

    return opencc.OpenCC(direction)
