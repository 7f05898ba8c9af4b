"""The log of what was said to the bot and by it, which is also each conversation's context."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import ColumnElement, and_, func, select, update

from bot.messages import Event, Platform
from bot.storage import entries
from bot.storage.database import Database, Transaction
from bot.storage.entries import Entry
from bot.storage.schema import DAY, CommandUse, Exchange
from nlp.chat.model import Turn
from nlp.text.language import Language

CONTEXT_TURNS = 20  # the model's token budget usually cuts sooner
CONTEXT_SECONDS = 24 * 3600
OVERHEARD_SECONDS = 3600
_PAGE_ROWS = 500


@dataclass(frozen=True)
class Logged:
    """An exchange as it is exported."""

    time: str
    platform: str
    chat: str
    author: str
    language: str
    model: str
    latency_ms: int
    prompt: str
    reply: str
    trainable: bool


def is_trainable(event: Event) -> bool:
    """Only the operator's own chats may be learnt from without consent, and none is asked for."""
    return event.place.platform == "terminal"


def record(
    tx: Transaction, entry: Entry, turn: Turn, language: Language, model: str, days: int
) -> None:
    """Log an exchange and end its entry together, so that a restart cannot log it twice."""
    event = entry.event
    tx.session.add(
        Exchange(
            time=entry.received_at,
            expires_at=entry.received_at + (days * DAY if event.addressed else OVERHEARD_SECONDS),
            platform=event.place.platform,
            server=event.place.server,
            chat=event.place.chat,
            topic=event.place.topic,
            author=event.author,
            language=language,
            model=model,
            latency_ms=entry.age_ms,
            prompt=tx.key.seal(turn.prompt),
            reply=tx.key.seal(turn.reply),
            overheard=not event.addressed,
            in_context=True,
            trainable=is_trainable(event),
        )
    )
    entries.end(tx, entry, "answered")


def record_command(tx: Transaction, entry: Entry, name: str) -> None:
    tx.session.add(CommandUse(time=entry.received_at, name=name, latency_ms=entry.age_ms))


def context(tx: Transaction, event: Event, language: Language) -> list[Turn]:
    """The conversation's recent turns in one language, since each has a model of its own."""
    query = (
        select(Exchange.prompt, Exchange.reply)
        .where(_conversation(event), Exchange.in_context, Exchange.language == language)
        .where(Exchange.time > time.time() - CONTEXT_SECONDS)
        .order_by(Exchange.id.desc())
        .limit(CONTEXT_TURNS)
    )
    return [Turn(*map(tx.key.open, row)) for row in reversed(tx.session.execute(query).all())]


def reset_context(tx: Transaction, event: Event) -> None:
    tx.session.execute(update(Exchange).where(_conversation(event)).values(in_context=False))


def count_by(tx: Transaction, platform: Platform, author: str) -> int:
    query = select(func.count()).select_from(Exchange).filter_by(platform=platform, author=author)
    return tx.session.execute(query).scalar_one()


def move_chat(tx: Transaction, platform: Platform, old: str, new: str) -> None:
    tx.session.execute(update(Exchange).filter_by(platform=platform, chat=old).values(chat=new))


def read_log(database: Database) -> Iterator[Logged]:
    """The whole log, oldest first, a page to a transaction so that a running bot never waits."""
    last = 0
    while page := database.call(_page, after=last):
        yield from page.values()
        last = max(page)


def _page(tx: Transaction, after: int) -> dict[int, Logged]:
    query = select(Exchange).where(Exchange.id > after, ~Exchange.overheard).order_by(Exchange.id)
    return {
        row.id: Logged(
            time=datetime.fromtimestamp(row.time, UTC).isoformat(timespec="seconds"),
            platform=row.platform,
            chat=row.chat,
            author=row.author,
            language=row.language,
            model=row.model,
            latency_ms=row.latency_ms,
            prompt=tx.key.open(row.prompt),
            reply=tx.key.open(row.reply),
            trainable=row.trainable,
        )
        for row in tx.session.scalars(query.limit(_PAGE_ROWS))
    }


def _conversation(event: Event) -> ColumnElement[bool]:
    columns = Exchange.platform, Exchange.chat, Exchange.topic, Exchange.author
    return and_(
        *(column == value for column, value in zip(columns, event.conversation, strict=True))
    )
