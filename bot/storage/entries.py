"""The inbox's rows."""

import json
import time
from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from typing import Literal

from sqlalchemy import ColumnElement, select, update

from bot.messages import Event, Place, Platform
from bot.storage.database import Transaction
from bot.storage.schema import InboxEntry

WAITING = "waiting"
Ending = Literal["answered", "merged", "refused", "stale", "undeliverable"]
STALE_SECONDS = 15 * 60  # nobody is still waiting for an answer after this
MOST_CRASHES = 2

_CALLED_OFF = InboxEntry.state.in_(("merged", "refused"))


class CalledOffError(Exception):
    """The entry was ended from elsewhere, by a pause, a block, /forget or a later message."""


@dataclass(frozen=True)
class Entry:
    id: int
    received_at: float
    stale_at: float
    event: Event
    attempts: int = 0  # that a crash cut short

    @property
    def is_stale(self) -> bool:
        return self.stale_at < time.time()

    @property
    def age_ms(self) -> int:
        return round((time.time() - self.received_at) * 1000)


def is_known(tx: Transaction, event: Event) -> bool:
    return tx.session.scalar(select(InboxEntry.id).filter_by(digest=_digest(tx, event))) is not None


def store(tx: Transaction, event: Event, fresh_seconds: float = STALE_SECONDS) -> Entry:
    now = time.time()
    row = InboxEntry(
        digest=_digest(tx, event),
        platform=event.place.platform,
        received_at=now,
        stale_at=min(now, event.sent_at or now) + fresh_seconds,
        state=WAITING,
        author=event.author,
        event=_sealed(tx, event),
    )
    tx.session.add(row)
    tx.session.flush()
    return Entry(row.id, row.received_at, row.stale_at, event)


def merge(tx: Transaction, earlier: Entry, later: Entry) -> Entry:
    """One entry that says what both did. It dates from the earlier, as consent must."""
    event = replace(
        later.event,
        text=f"{earlier.event.text}\n{later.event.text}",
        forwarded=earlier.event.forwarded or later.event.forwarded,
        quoted=later.event.quoted or earlier.event.quoted,
    )
    end(tx, earlier, "merged")
    row = update(InboxEntry).filter_by(id=later.id)
    tx.session.execute(row.values(event=_sealed(tx, event), received_at=earlier.received_at))
    return replace(later, event=event, received_at=earlier.received_at)


def waiting(tx: Transaction, platform: Platform) -> list[Entry]:
    query = select(InboxEntry).filter_by(state=WAITING, platform=platform).order_by(InboxEntry.id)
    return [
        Entry(row.id, row.received_at, row.stale_at, _event(tx.key.open(row.event)), row.attempts)
        for row in tx.session.scalars(query)
        if row.event
    ]


def is_waiting(tx: Transaction, entry: Entry) -> bool:
    return tx.session.scalar(select(InboxEntry.state).filter_by(id=entry.id)) == WAITING


def require_waiting(tx: Transaction, entry: Entry) -> None:
    if not is_waiting(tx, entry):
        raise CalledOffError


def called_off(tx: Transaction, ids: Collection[int]) -> list[int]:
    query = select(InboxEntry.id).where(InboxEntry.id.in_(ids), _CALLED_OFF)
    return list(tx.session.scalars(query))


def begin(tx: Transaction, entry: Entry) -> None:
    """Count an attempt. It stands against the entry if the process dies before `acquit`."""
    require_waiting(tx, entry)
    _set_attempts(tx, entry, entry.attempts + 1)


def acquit(tx: Transaction, entry: Entry) -> None:
    """Whatever stops the bot from now on, it is not this entry."""
    if called_off(tx, [entry.id]):
        raise CalledOffError
    if entry.attempts < MOST_CRASHES:  # saying that it is set aside does not clear it
        _set_attempts(tx, entry, 0)


def acquit_all(tx: Transaction, ids: Collection[int]) -> None:
    tx.session.execute(update(InboxEntry).where(InboxEntry.id.in_(ids)).values(attempts=0))


def end(tx: Transaction, entry: Entry, ending: Ending) -> None:
    end_where(tx, ending, InboxEntry.id == entry.id)


def end_where(tx: Transaction, ending: Ending, *conditions: ColumnElement[bool]) -> None:
    """End the waiting entries that match, and drop their text and their author."""
    rows = update(InboxEntry).filter_by(state=WAITING).where(*conditions)
    tx.session.execute(rows.values(state=ending, author=None, event=None))


def _set_attempts(tx: Transaction, entry: Entry, attempts: int) -> None:
    tx.session.execute(update(InboxEntry).filter_by(id=entry.id).values(attempts=attempts))


def _digest(tx: Transaction, event: Event) -> str:
    return tx.key.digest(f"{event.place.platform}:{event.id}")


def _sealed(tx: Transaction, event: Event) -> bytes:
    return tx.key.seal(json.dumps(asdict(event)))


def _event(stored: str) -> Event:
    fields = json.loads(stored)
    return Event(**fields | {"place": Place(**fields["place"])})
