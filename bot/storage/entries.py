"""The inbox's rows."""

import json
import time
from dataclasses import asdict, dataclass
from typing import Literal

from sqlalchemy import ColumnElement, select, update

from bot.messages import Event, Place, Platform
from bot.storage.database import Transaction
from bot.storage.schema import InboxEntry

WAITING = "waiting"
Ending = Literal["answered", "refused", "stale", "undeliverable"]


@dataclass(frozen=True)
class Entry:
    id: int
    received_at: float
    event: Event

    @property
    def age_ms(self) -> int:
        return round((time.time() - self.received_at) * 1000)


def store(tx: Transaction, event: Event) -> Entry | None:
    """None if the event has been here before."""
    digest = tx.key.digest(f"{event.place.platform}:{event.id}")
    if tx.session.scalar(select(InboxEntry.id).filter_by(digest=digest)):
        return None
    row = InboxEntry(
        digest=digest,
        platform=event.place.platform,
        received_at=time.time(),
        state=WAITING,
        author=event.author,
        event=tx.key.seal(json.dumps(asdict(event))),
    )
    tx.session.add(row)
    tx.session.flush()
    return Entry(row.id, row.received_at, event)


def waiting(tx: Transaction, platform: Platform) -> list[Entry]:
    query = select(InboxEntry).filter_by(state=WAITING, platform=platform).order_by(InboxEntry.id)
    return [
        Entry(row.id, row.received_at, _event(tx.key.open(row.event)))
        for row in tx.session.scalars(query)
        if row.event
    ]


def is_waiting(tx: Transaction, entry: Entry) -> bool:
    return tx.session.scalar(select(InboxEntry.state).filter_by(id=entry.id)) == WAITING


def end(tx: Transaction, entry: Entry, ending: Ending) -> None:
    end_where(tx, ending, InboxEntry.id == entry.id)


def end_where(tx: Transaction, ending: Ending, *conditions: ColumnElement[bool]) -> None:
    """End the waiting entries that match, and drop their text and their author."""
    rows = update(InboxEntry).filter_by(state=WAITING).where(*conditions)
    tx.session.execute(rows.values(state=ending, author=None, event=None))


def _event(stored: str) -> Event:
    fields = json.loads(stored)
    return Event(**fields | {"place": Place(**fields["place"])})
