"""Who does what, and which way. The encoder reads "yen to dollars" as "dollars to yen"."""

import regex

from nlp.taught.terms import Term

_ARTICLE = r" (?:(?:the|an?|my|your) )?"
_TO = rf"(?:\b(?:in)?to|(?:exchange|swap|trade) .*\bfor){_ARTICLE}"
# What stands before the word in English and Chinese, and what after it in Japanese.
_MARKS = {
    "source": (regex.compile(rf"(?<=\bfrom{_ARTICLE}|从)"), regex.compile("から")),
    "target": (
        regex.compile(rf"(?<={_TO}|(?<![看找得买拿收听遇])到|[成去至往换为])"),
        regex.compile("に(?![すし対見])|へ|まで"),
    ),
}
_OWNS = regex.compile("['的の]")


def roles(text: str, words: list[Term], names: list[Term]) -> dict[str, Term]:
    """The source, the target and the agent, as far as the text shows them."""
    found = {
        role: word
        for role, (before, after) in _MARKS.items()
        for word in words
        if word.is_noun and (before.match(text, word.start) or after.match(text, word.end))
    }
    people = [word for word in words if word.names("people") or word in names]
    if len(people) > 1:
        agents = [word for word in people if not _OWNS.match(text, word.end)]
    else:
        agents = [word for word in words[:1] if word.is_noun and _has_object(text, words)]
    agents = [word for word in agents if word not in found.values()]
    return found | {"agent": agents[0]} if agents else found


def _has_object(text: str, words: list[Term]) -> bool:
    """Whether the words are a noun, a verb and a noun, in any of the languages' orders."""
    kinds = [word.is_noun for word in words]
    is_japanese = text.startswith(("は", "が"), words[0].end) and "を" in text
    return kinds == [True, False, True] or (kinds == [True, True, False] and is_japanese)
