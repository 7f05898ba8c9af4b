"""What the words of a question say about it, with no model: its kind, numbers and who does what."""

from dataclasses import dataclass

import regex

from nlp.taught.numbers import in_digits
from nlp.taught.roles import roles
from nlp.taught.terms import Term, terms, tidy
from nlp.text.language import Language

_GRAMMAR = {"filler", "light", "not", "request", "asks", "whose"}
# Put in words that the lexicon can take.
_IDIOMS = [
    (regex.compile(idiom), plainer)
    for idiom, plainer in [
        (r"(\p{Han}{1,2})[不没]\1|(?<=了.*)没有(?=\W*$)", r"\1"),  # 能不能 denies nothing
        (r"(?<=[うくぐすつぬぶむる]には|場合は)(?=\W*$)", "どうすればいい"),
        (
            r"(?<=[いきぎしちにびみりえけげせねべめれ見])(?<!いい|ない)方(?!法|が[いよ良])",
            "ます方法",
        ),
        (r"\bwhat (?:do|should|can|must) (?:i|we) (?:(?:need|have) to )?do(?= to| if|\W*$)", "how"),
        (r"(?<=\d) ?a\.?m\b", " morning"),
        (r"(?<=\d) ?p\.?m\b", " afternoon"),
        (r"(?<!in )\bmay(?= \d)|(?<=\d )may\b", "in may"),
        (r"\b(turn|switch) (?!o(?:n|ff)\b)([a-z ]+) (on|off|up|down)(?=\W*$)", r"\1 \3 \2"),
        (r"\bcan (?:i|we) (?:have|get) (?=the\b)", "tell me "),
    ]
]
_HOW_MANY = regex.compile(r"多少(?![钱时啊呀呢啦])\p{Han}")
_YES_OR_NO = regex.compile(
    r"(?:^|[,.!] )(?:is|are|am|was|were|do|does|did|can|could|may|will|would|should|must|any)\b"
    r"|吗|是否|没有\W*$|(\p{Han})\p{Han}?[不没]\1|(?:か|かな|[るたいの]\?)\W*$"
)
_PAST = regex.compile(r"\b(?:did|was|were|got)\b|(?<!まし)た(?:[かの]|\W*$)|[まで]した|[^不为]了")
_PERSON = regex.compile(
    r"(?P<i>\b(?:i|my)\b|我(?!们)|[私僕俺])"
    r"|(?P<you>\byour?\b(?! (?:tell|know|give))|[你您](?![好们])|あなた)"
)
_SIGN = regex.compile(r"(?V1)[\p{S}--[~^`|]]|(?<=\d ?)[*/x-](?= ?\d)")
_NAME = regex.compile(r"(?<!^|[.!?] |\p{Latin})\p{Lu}\p{Latin}*|^\p{Lu}\p{Latin}+(?![ -~])")


@dataclass(frozen=True)
class Wording:
    text: str  # what the terms' places refer to
    language: Language
    words: list[Term]  # those that carry the subject matter
    light: list[Term]  # get, use, see: they may stand for a word, but need no counterpart
    names: list[Term]
    numbers: list[str]
    signs: set[str]  # emoji, currencies and arithmetic
    asks: set[str]  # when, where, price, what... Several, where the question word is vague
    is_polar: bool
    is_question: bool
    is_negative: bool
    is_past: bool
    person: str | None  # i or you
    whose: set[str]
    roles: dict[str, Term]  # source, target and agent

    def spelling(self, term: Term) -> str:
        return self.text[term.start : term.end]


def wording(written: str) -> Wording:
    tidied, language = tidy(written)
    text = in_digits(tidied)
    for idiom, plainer in _IDIOMS:
        text = idiom.sub(plainer, text)
    found = terms(text, language)
    numbers = [term for term in found if text[term.start].isdigit() and not term.senses]
    sections = {section for term in found for section in term.sections}
    is_polar = bool(_YES_OR_NO.search(tidied)) and not sections & {"asks", "request"}
    asks, asking = (set(), []) if is_polar else _asks(found)
    if _HOW_MANY.search(text):
        asks = {"amount"}
    rest = [term for term in found if term not in numbers]
    words = [term for term in rest if not term.sections & _GRAMMAR and term not in asking]
    capitalised = set() if written.isupper() else {name.lower() for name in _NAME.findall(written)}
    names = [word for word in words if word.forms & capitalised and not word.senses]
    is_negative = "not" in sections
    return Wording(
        text,
        language,
        words,
        [term for term in rest if term not in words and term.sections - (_GRAMMAR - {"light"})],
        names,
        [text[term.start : term.end].lstrip("0") or "0" for term in numbers],
        set(_SIGN.findall(text)),
        asks | {"why"} if is_negative and "how" in asks else asks,  # 怎么不能: why can't I
        is_polar,
        is_polar or bool(asks) or "request" in sections or "?" in text,
        is_negative,
        bool(_PAST.search(text)),
        person.lastgroup if (person := _PERSON.search(text)) else None,
        {name for term in found for name in term.names("whose")},
        roles(text, words, names),
    )


def _asks(found: list[Term]) -> tuple[set[str], list[Term]]:
    """What is asked, and the noun that helps to ask it, as 价格 does in 价格是多少."""
    kinds = [names for term in found if (names := term.names("asks"))]
    asks: set[str] = set().union(*[names for names in kinds if names != {"what"}] or kinds)
    for noun in reversed(found):
        named = noun.names("asked")
        if meant := named if not asks or "what" in asks else named & asks:
            return meant, [noun]
    return asks, []
