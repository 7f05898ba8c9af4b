"""Numbers that are written in words, turned into digits so that they can be compared."""

import regex

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_HAN_DIGITS = "零一二三四五六七八九"
_VALUES = {
    **{word: value for value, word in enumerate(_SMALL.split())},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
    **{word: value for value, word in enumerate(_ORDINALS.split(), 1)},
    **{digit: value for value, digit in enumerate(_HAN_DIGITS)},
    **{"两": 2, "十": 10, "百": 100, "千": 1000, "万": 10_000, "hundred": 100, "thousand": 1000},
}
_ENGLISH = "|".join(word for word in _VALUES if word.isascii())
_HAN = "[" + "".join(word for word in _VALUES if not word.isascii()) + "]"
# A numeral is also the start of many words (三明治, 四川), so it counts only before a measure.
_MEASURE = (
    "[个個级級名位天日周週月年号號点时時人章季赛层階楼岁歳元円块张枚本冊件分届期轮回关次つ]|小时|$"
)
_NUMBER = regex.compile(
    rf"""(?x)
      \b(?:{_ENGLISH})(?:[ -](?:{_ENGLISH}))*\b
    | (?<=第){_HAN}+
    | (?<![周期拜唯统{_HAN[1:-1]}]|[上下哪每]) (?!一[点个]|一時停|十分(?!钟)|万一)
      {_HAN}++(?={_MEASURE}|\W)
    """
)
# One is mostly an article or a pronoun: 一个, 1チーム, which one.
_COUNTED_ONE = regex.compile(
    r"(?<=第|(?:level|season|chapter|day|number|part) )(?:一|one)|一[位级級月号楼階章]"
)
_ORNAMENT = regex.compile(
    r"(?<=\d)(?:(?:st|nd|rd|th)\b|,(?=\d{3}\b))|第(?=\d)|(?<=\d月)份|(?<=\d):00\b|(?<![\d第.])1(?=[人つ回个次ァ-ヺ])"
)


def in_digits(text: str) -> str:
    """Lower-case text with `twenty-one`, `21st` and 第二十一 all as 21."""
    return _ORNAMENT.sub("", _NUMBER.sub(_digits, text))


def _digits(number: regex.Match[str]) -> str:
    if number[0] in ("one", "一") and not _COUNTED_ONE.match(number.string, number.start()):
        return number[0]
    return str(_value(number[0]))


def _value(number: str) -> int:
    if set(number) <= set(_HAN_DIGITS):  # read out digit by digit, as years are
        return int("".join(str(_VALUES[digit]) for digit in number[:12]))
    parts: list[int] = []
    for word in regex.findall(r"[a-z]+|\p{Han}", number)[:12]:
        value, multiple = _VALUES[word], 0
        while parts and parts[-1] < value and (value == 10 or value >= 100):
            multiple += parts.pop()
        parts.append(value * (multiple or 1))
    return sum(parts)
