"""Who has agreed to training, and so what may be trained on."""

from sqlalchemy import ColumnElement, and_, delete, literal, or_, select, true, update

from bot.config import Config
from bot.messages import MASKED, Event, Platform
from bot.storage.database import Transaction
from bot.storage.entries import Entry
from bot.storage.schema import Answer, Consent, Exchange


def trainable(config: Config, *, corrected: bool = False) -> ColumnElement[bool]:
    """Whether an exchange, or an exchange joined to its correction, may be trained on.

    Everything that trains, exports for training, or checks a trained model asks this.
    """
    return and_(
        Exchange.trainable,
        or_(Exchange.platform != "discord", literal(config.discord_training_permitted)),
        Answer.trainable if corrected else true(),
    )


def is_needed(event: Event) -> bool:
    """The terminal's chats are the operator's own."""
    return event.place.platform != "terminal"


def is_offered(config: Config, platform: Platform) -> bool:
    return platform != "discord" or config.discord_training_permitted


def is_possible(event: Event) -> bool:
    """An anonymous admin or a channel is nobody in particular."""
    return not event.author.startswith(MASKED)


def given_at(tx: Transaction, event: Event) -> float | None:
    key = {"platform": event.place.platform, "author": event.author, "chat": event.place.chat}
    return tx.session.scalar(select(Consent.since).filter_by(**key))


def covers(tx: Transaction, config: Config, entry: Entry) -> bool:
    """Whether this was said to the bot by someone who had agreed, in that chat, beforehand."""
    event = entry.event
    if not is_needed(event):
        return True
    since = given_at(tx, event) if is_offered(config, event.place.platform) else None
    is_theirs = event.addressed and not event.forwarded
    return is_theirs and since is not None and since < entry.received_at


def give(tx: Transaction, entry: Entry) -> None:
    event, place = entry.event, entry.event.place
    if given_at(tx, event) is None:
        since = entry.received_at
        tx.session.add(
            Consent(platform=place.platform, author=event.author, chat=place.chat, since=since)
        )


def withdraw(tx: Transaction, platform: Platform, author: str) -> None:
    """In every chat, and for good: opting in again covers only what is written after that."""
    theirs = {"platform": platform, "author": author}
    tx.session.execute(delete(Consent).filter_by(**theirs))
    for table in (Exchange, Answer):
        tx.session.execute(update(table).filter_by(**theirs).values(trainable=False))


def move_chat(tx: Transaction, platform: Platform, old: str, new: str) -> None:
    there = select(Consent.author).filter_by(platform=platform, chat=new)
    moving = {"platform": platform, "chat": old}
    tx.session.execute(delete(Consent).filter_by(**moving).where(Consent.author.in_(there)))
    tx.session.execute(update(Consent).filter_by(**moving).values(chat=new))
