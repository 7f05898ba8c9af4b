"""The log of what was said to the bot and by it, which is also each conversation's context."""

import time
from dataclasses import dataclass

from sqlalchemy import ColumnElement, and_, delete, func, select, update

from bot.config import Config
from bot.messages import Event, Platform
from bot.storage import consent
from bot.storage.database import Transaction
from bot.storage.entries import Entry
from bot.storage.schema import DAY, CommandUse, Exchange
from nlp.chat.model import Turn
from nlp.text.language import Language

CONTEXT_TURNS = 20  # the model's token budget usually cuts sooner
CONTEXT_SECONDS = 24 * 3600
OVERHEARD_SECONDS = 3600
TAUGHT = "taught"  # in place of a model's name


@dataclass(frozen=True)
class Written:
    """A reply, and where it came from."""

    text: str
    model: str
    taught_by: str | None = None
    answer: int | None = None  # which taught one


def record(
    tx: Transaction, config: Config, entry: Entry, prompt: str, reply: Written, language: Language
) -> int:
    """Log an exchange before it is sent, so that its buttons work as soon as they are seen."""
    event = entry.event
    lasts = config.retention_days * DAY if event.addressed else OVERHEARD_SECONDS
    row = Exchange(
        time=entry.received_at,
        expires_at=entry.received_at + lasts,
        platform=event.place.platform,
        server=event.place.server,
        chat=event.place.chat,
        topic=event.place.topic,
        author=event.author,
        language=language,
        model=reply.model,
        latency_ms=entry.age_ms,
        prompt=tx.key.seal(prompt),
        reply=tx.key.seal(reply.text),
        overheard=not event.addressed,
        in_context=True,
        trainable=reply.taught_by is None and consent.covers(tx, config, entry),
        entry=entry.id,
        taught_by=reply.taught_by,
    )
    tx.session.add(row)
    tx.session.flush()
    return row.id


def recorded_for(tx: Transaction, entry: Entry) -> tuple[int, Written] | None:
    """The reply that an entry already has, which a crash may have kept from being sent."""
    row = tx.session.scalar(select(Exchange).filter_by(entry=entry.id))
    return (row.id, Written(tx.key.open(row.reply), row.model, row.taught_by)) if row else None


def retract(tx: Transaction, entry: Entry) -> None:
    """A reply that reached nobody was never said."""
    tx.session.execute(delete(Exchange).filter_by(entry=entry.id))


def record_command(tx: Transaction, entry: Entry, name: str) -> None:
    tx.session.add(CommandUse(time=entry.received_at, name=name, latency_ms=entry.age_ms))


def context(tx: Transaction, config: Config, entry: Entry, language: Language) -> list[Turn]:
    """The conversation's recent turns in one language, since each has a model of its own.

    A reply can repeat its context, so one that will be trainable is shown only trainable turns.
    """
    event, since = entry.event, time.time() - CONTEXT_SECONDS
    guarded = consent.is_needed(event) and consent.covers(tx, config, entry)
    rows = [
        row
        for row in reversed(_latest(tx, event))
        if row.in_context and row.language == language and row.time > since
        if row.trainable or not guarded
    ]
    return [Turn(tx.key.open(row.prompt), tx.key.open(row.reply)) for row in rows]


def reset_context(tx: Transaction, event: Event) -> None:
    for row in _latest(tx, event):
        row.in_context = False


def count_by(tx: Transaction, platform: Platform, author: str) -> int:
    query = select(func.count()).select_from(Exchange).filter_by(platform=platform, author=author)
    return tx.session.execute(query).scalar_one()


def move_chat(tx: Transaction, platform: Platform, old: str, new: str) -> None:
    rows = update(Exchange).filter_by(platform=platform, server="", chat=old)
    tx.session.execute(rows.values(chat=new))


def in_conversation(event: Event) -> ColumnElement[bool]:
    columns = Exchange.platform, Exchange.chat, Exchange.topic, Exchange.author
    return and_(
        *(column == value for column, value in zip(columns, event.conversation, strict=True))
    )


def _latest(tx: Transaction, event: Event) -> list[Exchange]:
    """Newest first. With no other condition, this is as quick however long the log is."""
    query = select(Exchange).where(in_conversation(event)).order_by(Exchange.id.desc())
    return list(tx.session.scalars(query.limit(CONTEXT_TURNS)))
