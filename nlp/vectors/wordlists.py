"""The words that a picture is drawn from: a list as somebody typed it, or a preset."""

from itertools import groupby

import regex

from nlp.text.language import CJK_SCRIPTS, Language
from nlp.vectors.presets import PRESETS

FEWEST_WORDS = 3
MOST_WORDS = 200
LONGEST_WORD = 100  # characters
DEFAULT_GROUPS = 5
PRESET_NAMES = tuple(PRESETS)

_BREAKS = r",，、､;；\r\n"
_TOKEN = regex.compile(
    rf"""
      ["“”„＂] (?P<quoted>[^"“”＂\n]*) ["“”＂]
    | [「『] (?P<quoted>[^」』\n]*) [」』]
    # A single quote that touches a letter on its far side is an apostrophe.
    | ['‘] (?P<quoted>(?:[^'‘’\n]|\b['’]\b)+) ['’](?!\w)
    | (?P<break>[{_BREAKS}])
    | [^\s{_BREAKS}"“”„＂「」『』]+
    """,
    regex.VERBOSE,
)
_CJK = regex.compile(rf"[{CJK_SCRIPTS}]")


def listed_words(typed: str, language: Language) -> list[str] | None:
    """A preset's words, or the different words of a list; None if they are too few or too many."""
    words = preset(typed, language) or list(dict.fromkeys(split_words(typed)))
    return words if FEWEST_WORDS <= len(words) <= MOST_WORDS else None


def split_words(text: str) -> list[str]:
    """The words and phrases of a list, in order, repeats and all.

    Spaces separate, unless the list is broken up by commas or lines: then they join `new york`,
    though never Chinese or Japanese words, nor lines that all have three words or more.
    Quotes hold anything together.
    """
    runs = groupby(_TOKEN.finditer(text), key=lambda token: bool(token["break"]))
    fields = [list(tokens) for is_break, tokens in runs if not is_break]
    rows_of_words = not regex.search("[,，、､;；]", text) and all(len(each) > 2 for each in fields)
    phrases = len(fields) > 1 and not rows_of_words
    words: list[str] = []
    for field in fields:
        for joinable, tokens in groupby(field, key=_is_joinable):
            parts = [token[0] if token["quoted"] is None else token["quoted"] for token in tokens]
            words += [" ".join(parts)] if joinable and phrases else parts
    return [" ".join(word.split()) for word in words if word.strip()]


def split_analogy(text: str) -> list[str]:
    """The terms of "a b c", "a : b :: c : ?" or "a is to b as c is to"."""
    spelt_out = regex.fullmatch(
        r"(.+) is to (.+),? as (.+?)(?: is to\b.*)?", text, regex.IGNORECASE
    )
    terms = "\n".join(spelt_out.groups()) if spelt_out else regex.sub("[:：=]", "\n", text)
    return split_words(terms.rstrip("?？ "))


def preset(name: str, language: Language) -> list[str] | None:
    """The words in `language` of the preset so called in any language, if there is one."""
    name = name.strip().casefold()
    for english, found in PRESETS.items():
        if name == english or name in found.aliases.split():
            return found.words[language].split()
    return None


def _is_joinable(token: regex.Match[str]) -> bool:
    return token["quoted"] is None and not _CJK.search(token[0])
