"""Ratings of the bot's replies: one vote a person."""

import time
from dataclasses import dataclass

from sqlalchemy import ColumnElement, and_, or_, select

from bot.messages import Event
from bot.storage.database import Transaction
from bot.storage.exchanges import in_conversation
from bot.storage.schema import Exchange, Vote
from nlp.taught.exact import normal_form

QUOTABLE = 200  # how many of a chat's last replies can be told by their text


@dataclass(frozen=True)
class Asked:
    """The side of an exchange that a correction keeps."""

    exchange: int
    author: str
    prompt: str


def cast(tx: Transaction, event: Event, exchange: int, *, up: bool) -> bool | None:
    """Whether the vote is news. None if this chat has no such exchange, or no longer has."""
    if not tx.session.scalar(select(Exchange.id).where(Exchange.id == exchange, _here(event))):
        return None
    earlier = tx.session.get(Vote, (exchange, event.author))
    news = earlier is None or earlier.up != up
    tx.session.merge(Vote(exchange=exchange, voter=event.author, up=up, time=time.time()))
    return news


def last_reply_to(tx: Transaction, event: Event) -> int | None:
    query = select(Exchange.id).where(in_conversation(event)).order_by(Exchange.id.desc())
    return tx.session.scalar(query.limit(1))


def quoted(tx: Transaction, event: Event) -> int | None:
    """The recent exchange here whose reply this event answers, if just one question drew it."""
    recent = select(Exchange).where(_here(event)).order_by(Exchange.time.desc()).limit(QUOTABLE)
    said = normal_form(event.quoted or "")
    found = [
        row for row in tx.session.scalars(recent) if normal_form(tx.key.open(row.reply)) == said
    ]
    return (
        found[0].id if len({normal_form(tx.key.open(row.prompt)) for row in found}) == 1 else None
    )


def to_correct(tx: Transaction, event: Event, exchange: int | None) -> Asked | None:
    """An exchange here that is this person's own, or that they voted down: by default the last."""
    voted_down = select(Vote.exchange).filter_by(voter=event.author, up=False)
    if exchange is None:
        own = select(Exchange.time, Exchange.id).where(in_conversation(event))
        voted = select(Vote.time, Exchange.id).join(Exchange).where(_here(event))
        voted = voted.where(Vote.voter == event.author, ~Vote.up).order_by(Vote.time.desc())
        queries = own.order_by(Exchange.id.desc()), voted
        latest = [row for query in queries for row in tx.session.execute(query.limit(1))]
        exchange = max(latest).id if latest else None
    theirs = or_(Exchange.author == event.author, Exchange.id.in_(voted_down))
    row = tx.session.scalar(select(Exchange).where(Exchange.id == exchange, _here(event), theirs))
    return Asked(row.id, row.author, tx.key.open(row.prompt)) if row else None


def _here(event: Event) -> ColumnElement[bool]:
    place = event.place
    return and_(
        Exchange.platform == place.platform,
        Exchange.server == place.server,
        Exchange.chat == place.chat,
        ~Exchange.overheard,
    )
