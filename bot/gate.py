"""The outbound gate. Everything that the bot says is cleaned, split and escaped here."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace

import regex

from bot.adapters.base import Adapter, Dialect
from bot.messages import Event, Reply
from nlp.text.clean import clean

# Where to cut a long text, best first: a line, a sentence, a word, a whole visible character.
_BREAKS = [regex.compile(each) for each in (r"\n+", r"[.!?] +|[。！？]+", r"\s+", r"\X(?=.)")]


async def send(adapter: Adapter, event: Event, reply: Reply) -> None:
    """Send a reply in as many messages as it needs. The last carries its buttons and file."""
    dialect = adapter.dialect
    if not event.can_press:
        spelt_out = [f"{each.command}  ({each.label})" for each in reply.buttons]
        reply = replace(reply, text="\n".join([reply.text, *spelt_out]), buttons=())
    *leading, last = [part for part in split(clean(reply.text), dialect) if part.strip()] or [""]
    for part in leading:
        await adapter.send(
            event, replace(reply, text=dialect.escape(part), attachment=None, buttons=())
        )
    await adapter.send(event, replace(reply, text=dialect.escape(last)))


def split(text: str, dialect: Dialect) -> Iterator[str]:
    """Parts that each fit once escaped, and that together are exactly `text`."""
    while text:
        end = _fitting(text, dialect)
        if end < len(text):
            end = _break_before(text, end)
        yield text[:end]
        text = text[end:]


def _fitting(text: str, dialect: Dialect) -> int:
    def units(end: int) -> int:
        return len(dialect.escape(text[:end]).encode("utf-16-le")) // 2

    if len(text) <= dialect.limit and units(len(text)) <= dialect.limit:
        return len(text)
    return bisect_right(range(1, min(len(text), dialect.limit) + 1), dialect.limit, key=units)


def _break_before(text: str, end: int) -> int:
    for pattern in _BREAKS:
        ends = [m.end() for m in pattern.finditer(text[: end + 1]) if end // 2 < m.end() <= end]
        if ends:
            return ends[-1]
    return end
