"""Questions that differ only in how they were typed. This needs no model."""

import unicodedata

import regex

from nlp.text.clean import clean
from nlp.text.language import to_simplified

_UNSEEN = regex.compile(r"[\p{Default_Ignorable_Code_Point}]")
_MEANT = regex.compile(
    r"""(?x)
      [^\p{P}\s~] | % | (?<=(?<![a-z])[a-z])\#              # C# is not C
    | (?<=\d\s?) [.:/*-] (?=\s?\d) | (?<![a-z])-(?=\d)  # 1.5 is not 15, nor is -5 5
    """
)


def normal_form(text: str) -> str:
    """Without case, width, punctuation, spacing or traditional script. Emoji and signs stay."""
    plain = unicodedata.normalize("NFKC", _UNSEEN.sub("", clean(text))).casefold()
    folded = to_simplified(plain)
    return "".join(_MEANT.findall(folded)) or "".join(folded.split())
