"""The word lists that ship in the package."""

from importlib.resources import files
from itertools import product

import regex

_PLACE = regex.compile(r"(?|\[(.+?)\]|(.))")


def read_listing(package: str, name: str) -> dict[str, list[list[str]]]:
    """The lines of words under each `: heading`. In a word, [ab] is a or b, and _ is a space."""
    listing = files(package).joinpath(name).read_text(encoding="utf-8")
    sections = {}
    for section in regex.sub(r"(?m)^#.*", "", listing).split("\n: ")[1:]:
        heading, *lines = filter(None, section.splitlines())
        sections[heading] = [_words(line) for line in lines]
    return sections


def _words(line: str) -> list[str]:
    choices = (_PLACE.findall(entry.replace("_", " ")) for entry in line.split())
    return ["".join(word) for places in choices for word in product(*places)]
