"""Which words are forms of one word, and which only look as if they were.

The rules are loose, since they are only asked about words that are already close in meaning.
"""

from collections.abc import Callable

import regex

from nlp.text.language import Language
from nlp.vectors.japanese import morphemes

IsWord = Callable[[str], bool]

_IRREGULAR_FAMILIES = """
    be am is are was were been being, have has had, do does did done, go goes went gone,
    arise arose arisen, awake awoke, bear bore borne, beat beaten, become became, begin began begun,
    bend bent, bind bound, bite bit bitten, bleed bled, blow blew blown, break broke broken,
    breed bred, bring brought, build built, burn burnt, buy bought, catch caught,
    choose chose chosen, cling clung, come came, creep crept, deal dealt, die dying, dig dug,
    draw drew drawn, dream dreamt, drink drank drunk, drive drove driven, eat ate eaten,
    fall fell fallen, feed fed, feel felt, fight fought, find found, flee fled, fly flew flown,
    forbid forbade forbidden, forget forgot forgotten, forgive forgave forgiven,
    freeze froze frozen, get got gotten, give gave given, grow grew grown, hang hung, hear heard,
    hide hid hidden, hold held, keep kept, kneel knelt, know knew known, lay laid, lead led,
    leap leapt, learn learnt, leave left, lend lent, lie lying lain, light lit, lose lost,
    make made, mean meant, meet met, pay paid, prove proven, ride rode ridden, ring rang rung,
    rise rose risen, run ran, say said, see saw seen, seek sought, sell sold, send sent,
    shake shook shaken, shine shone, shoot shot, show shown, shrink shrank shrunk, sing sang sung,
    sink sank sunk, sit sat, sleep slept, slide slid, speak spoke spoken, spend spent, spin spun,
    stand stood, steal stole stolen, stick stuck, sting stung, strike struck, swear swore sworn,
    sweep swept, swim swam swum, swing swung, take took taken, teach taught, tear tore torn,
    tell told, think thought, throw threw thrown, tie tying, understand understood, wake woke woken,
    wear wore worn, weep wept, win won, withdraw withdrew withdrawn, write wrote written,
    child children, foot feet, goose geese, louse lice, mouse mice, ox oxen, person people,
    tooth teeth, criterion criteria, phenomenon phenomena, good better best, bad worse worst,
    far farther farthest further furthest
"""
_IRREGULAR = {
    form: forms[0] for forms in map(str.split, _IRREGULAR_FAMILIES.split(",")) for form in forms
}
_VERB_OR_DEGREE = "(?:ed|ing?|er|est)"  # `in` is for runnin
_ENDINGS = [
    (regex.compile(rf"(?<=..){ending}$"), replacement)
    for ending, replacement in [
        (r"(?:['’]s|(?<!s)s)", ""),
        (r"(?<=[sxzho])es", ""),
        (r"i(?:es|ed|er|est)", "y"),
        (r"ves", "f"),
        (r"ves", "fe"),
        (r"(?<=s)es", "is"),
        (_VERB_OR_DEGREE, ""),
        (_VERB_OR_DEGREE, "e"),
        (rf"(.)\1{_VERB_OR_DEGREE}", r"\1"),
    ]
] + [(regex.compile("men$"), "man")]
_LONGEST_ACCIDENT = 4  # letters: a longer beginning is seldom shared by chance

_POTENTIAL = dict(zip("えけげせてねべめれ", "うくぐすつぬぶむる", strict=True))


def lemmas(word: str, language: Language, is_word: IsWord) -> set[str]:
    """The folded `word` and whatever it may be an inflection of. Forms of one word share some."""
    if language == "en":
        return {word, *_english(word, is_word)}
    if language == "ja":
        return {word, *_japanese(word)}
    return {word, word.removesuffix("们")}


def only_looks_like(short: str, word: str) -> bool:
    """Whether an English word merely begins with a short one, which the encoder overrates."""
    return short.isascii() and len(short) <= _LONGEST_ACCIDENT and word.startswith(short)


def share_stem(a: str, b: str) -> bool:
    """Whether two English words begin alike for four letters, or for all of the shorter."""
    letters = min(len(a), len(b), _LONGEST_ACCIDENT)
    return a.isascii() and a[:letters] == b[:letters]


def _english(word: str, is_word: IsWord) -> set[str]:
    if word.endswith("er") and not is_word(word.removesuffix("er") + "est"):
        return set()  # a teacher is not more teach
    stems = {ending.sub(replacement, word) for ending, replacement in _ENDINGS}
    return {_IRREGULAR.get(word, word), *filter(is_word, stems)}


def _japanese(word: str) -> set[str]:
    parts = morphemes(word)
    if not parts or not all(part.is_ending or part.lemma == "する" for part in parts[1:]):
        return set()
    lemma = parts[0].lemma
    if "一段" in parts[0].tags and lemma[-2:-1] in _POTENTIAL:  # the dictionary lists 走れる apart
        return {lemma, lemma[:-2] + _POTENTIAL[lemma[-2]]}
    return {lemma}
