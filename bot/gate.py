"""The outbound gate. Everything that the bot says is filtered, split and escaped here."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace

import regex

from bot.adapters.base import Adapter, Dialect
from bot.config import Config
from bot.messages import Event, Reply
from nlp.text.abuse import WordFilter
from nlp.text.clean import clean

# Where to cut a long text, best first: a line, a sentence, a word, a whole visible character.
_BREAKS = [regex.compile(each) for each in (r"\n+", r"[.!?] +|[。！？]+", r"\s+", r"\X(?=.)")]


class Gate:
    def __init__(self, config: Config) -> None:
        self._filter = (
            WordFilter(config.filter_words, config.filter_exceptions)
            if config.word_filter
            else None
        )

    def fit(self, text: str) -> str:
        """Text that the bot may show: in a message, a picture or a suggestion."""
        return self._filter.mask(clean(text)) if self._filter else clean(text)

    async def send(self, adapter: Adapter, event: Event, reply: Reply) -> None:
        """Send a reply in as many messages as it needs. The last carries its buttons and file."""
        dialect = adapter.dialect
        if not event.can_press:
            spelt_out = [f"{each.command}  ({each.label})" for each in reply.buttons]
            reply = replace(reply, text="\n".join([reply.text, *spelt_out]), buttons=())
        parts = [part for part in split(self.fit(reply.text), dialect) if part.strip()]
        *leading, last = map(dialect.escape, parts or [""])
        for part in leading:
            await adapter.send(event, replace(reply, text=part, attachment=None, buttons=()))
        await adapter.send(event, replace(reply, text=last))

    def draft(self, adapter: Adapter, event: Event, text: str) -> None:
        adapter.show_draft(event, adapter.dialect.escape(self.fit(text)))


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
