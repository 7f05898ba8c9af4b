"""Words that the bot never offers of its own accord."""

from functools import cache
from importlib.resources import files


def is_slur(word: str) -> bool:
    """Whole words only: `raccoon` and `シナモン` are innocent."""
    return word.casefold() in _slurs()


@cache
def _slurs() -> frozenset[str]:
    lines = files("nlp.text").joinpath("slurs.txt").read_text(encoding="utf-8").splitlines()
    words = [word for line in lines if not line.startswith("#") for word in line.split()]
    plurals = [word + "s" for word in words if word.isascii()]
    return frozenset(words + plurals)
