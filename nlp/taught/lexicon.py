"""The meanings that `lexicon.txt` and `thesaurus.txt` give to words and phrases."""

from collections import defaultdict
from functools import cache
from typing import NamedTuple

from nlp.text.language import Language
from nlp.text.listing import read_listing

# The kind of word that each section holds. The rest hold qualities, or grammar.
KINDS = {
    "names": "name",
    **dict.fromkeys(["things", "asked", "people", "device", "meal"], "thing"),
    **dict.fromkeys(["doings", "state", "action", "membership", "sanction", "undoing"], "doing"),
    **dict.fromkeys(["trade", "travel", "outcome", "connection"], "doing"),
}


class Sense(NamedTuple):
    """A line of either file."""

    section: str
    name: str


@cache
def lexicon(language: Language) -> dict[str, frozenset[Sense]]:
    """Every language's words are in it, since people mix them. Look them up by `key`."""
    senses = defaultdict(set)
    for section, lines in (_listing("lexicon.txt") | _listing("thesaurus.txt")).items():
        for line in lines:
            for word, _, only in (entry.partition(":") for entry in line):
                if only in ("", language):
                    senses[key(word)].add(Sense(section, line[0]))
    return {word: frozenset(found) for word, found in senses.items()}


@cache
def alternatives() -> frozenset[str]:
    """The sections whose lines exclude one another."""
    sections = list(_listing("lexicon.txt"))
    return frozenset([*sections[sections.index("people") :], "names"])


def key(phrase: str) -> str:
    return " ".join(phrase.replace("-", " ").split())


@cache
def _listing(name: str) -> dict[str, list[list[str]]]:
    return read_listing("nlp.taught", name)
