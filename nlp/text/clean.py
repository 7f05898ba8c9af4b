"""Text that every later step can take: databases, MeCab, tokenizers and both platforms."""

import unicodedata

import regex

_UNPRINTABLE = regex.compile(r"(?V1)[[\p{Cc}\p{Cs}\ufeff]--[\n\t]]")


def clean(text: str) -> str:
    """Drop NUL, other control characters and lone surrogates, and compose accents."""
    return unicodedata.normalize("NFC", _UNPRINTABLE.sub("", text)).strip()
