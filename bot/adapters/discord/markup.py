"""Text that Discord shows exactly as it is."""

import regex

from bot.adapters.base import Dialect

CONTENT_LIMIT = 2000

# Discord reads no markup inside an address, and a backslash would break the address.
_ADDRESS_OR_MARKUP = regex.compile(
    r"""
    (?P<address> https?://[A-Za-z0-9][A-Za-z0-9_./?=&%\#:+-]* )
    | [\\*_~|`<\[]                  # emphasis, spoilers, code, mentions and masked links
    | (?<=^[^\S\n]*) [>\#-]         # quotes, headings, small print and lists
    | (?<=^[^\S\n]*\d+) \.(?=\s)    # numbered lists, which Discord renumbers
    """,
    regex.VERBOSE | regex.MULTILINE,
)


def escape(text: str) -> str:
    return _ADDRESS_OR_MARKUP.sub(lambda match: match["address"] or f"\\{match[0]}", text)


def unescape(content: str) -> str:
    """What one of our own messages said."""
    return regex.sub(r"\\([^\w\s]|_)", r"\1", content)


DIALECT = Dialect(CONTENT_LIMIT, escape, whispers=True)
