"""Expiry and erasure.

Text lives in four places: the exchanges, waiting inbox entries, the write-ahead log and the
snapshots taken before migrations. Both kinds of removal deal with all four.
"""

import time

from sqlalchemy import delete

from bot.messages import Platform
from bot.storage import entries, exchanges, preferences
from bot.storage.database import Database, Transaction
from bot.storage.entries import Entry
from bot.storage.opening import snapshots
from bot.storage.preferences import Scope
from bot.storage.schema import DAY, CommandUse, Exchange, InboxEntry, Preference

STALE_SECONDS = 15 * 60  # nobody is still waiting for an answer after this
COMMAND_USE_SECONDS = 30 * DAY
SNAPSHOT_SECONDS = DAY
REPLAY_SECONDS = 2 * DAY  # Telegram may offer an update again for one day


async def forget(
    database: Database, platform: Platform, author: str, asked_in: Entry | None = None
) -> int:
    """Erase a person from every chat on a platform. Returns how many exchanges went."""
    erased = await database.run(_forget, platform, author, asked_in)
    for snapshot in snapshots(database.path):
        snapshot.unlink(missing_ok=True)
    await database.scrub()
    return erased


async def expire(database: Database) -> None:
    now = time.time()
    await database.run(_expire, now)
    for snapshot in snapshots(database.path):
        if snapshot.stat().st_mtime < now - SNAPSHOT_SECONDS:
            snapshot.unlink()
    await database.scrub()


def _forget(tx: Transaction, platform: Platform, author: str, asked_in: Entry | None) -> int:
    erased = exchanges.count_by(tx, platform, author)
    tx.session.execute(delete(Exchange).filter_by(platform=platform, author=author))
    theirs = [InboxEntry.platform == platform, InboxEntry.author == author]
    if asked_in:  # what they have said since asking is a new start
        entries.end(tx, asked_in, "answered")
        theirs.append(InboxEntry.id < asked_in.id)
    entries.end_where(tx, "refused", *theirs)
    preferences.erase(tx, Scope.person(platform, author))
    preferences.erase(tx, Scope.private_chat(platform, author))
    return erased


def _expire(tx: Transaction, now: float) -> None:
    entries.end_where(tx, "stale", InboxEntry.received_at < now - STALE_SECONDS)
    for expired in (
        delete(Exchange).where(Exchange.expires_at < now, ~Exchange.trainable),
        delete(CommandUse).where(CommandUse.time < now - COMMAND_USE_SECONDS),
        delete(Preference).where(Preference.expires_at < now),
        delete(InboxEntry).where(InboxEntry.received_at < now - REPLAY_SECONDS),
    ):
        tx.session.execute(expired)
