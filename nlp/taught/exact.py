"""Questions that differ only in how they were typed. This needs no model."""

import unicodedata

import regex

from nlp.text.clean import clean
from nlp.text.language import to_simplified

_UNSEEN = regex.compile(r"[\p{Default_Ignorable_Code_Point}]")
_MEANT = regex.compile(
    r"""(?V1x)
      (?<=\d) (?: [.:/-] | \s ) (?=\d)      # 1.5 is not 15
    | (?<![\w-]) -(?=\d) | (?<=[a-z])\# | %  # -5, C#, 5%
    | [^\p{P}\s~]
    """
)


def normal_form(text: str) -> str:
    """Without case, width, punctuation, spacing or traditional script. Emoji and signs stay."""
    folded = " ".join(fold(text).split())
    return "".join(_MEANT.findall(folded)) or folded.replace(" ", "")


def fold(text: str) -> str:
    """One case, one width and one Chinese script."""
    return to_simplified(unicodedata.normalize("NFKC", _UNSEEN.sub("", clean(text))).casefold())
