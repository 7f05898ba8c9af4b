"""Expiry, opting out and erasure.

A person's text, or something made from it, can be in these places, and each is dealt with here:

- their exchanges, their votes and their waiting inbox entries;
- taught answers that they wrote or that answer their question, with the vectors;
- other people's exchanges, where the reply was an answer that they taught;
- their preferences, among them a private chat's persona;
- SQLite's write-ahead log and the snapshots taken before migrations, or PostgreSQL's dead rows;
- retrained models, and their reports. Training writes no other file.

A running bot's caches are emptied by `Services.forget`.
"""

import time

from sqlalchemy import ColumnElement, CompoundSelect, delete, or_, select, union, update

from bot.config import Config
from bot.messages import Platform
from bot.storage import consent, entries, exchanges, ledger, preferences, versions
from bot.storage.database import Database, Transaction
from bot.storage.entries import Entry
from bot.storage.opening import snapshots
from bot.storage.preferences import Scope
from bot.storage.schema import (
    DAY,
    Answer,
    CommandUse,
    Consent,
    Exchange,
    InboxEntry,
    Preference,
    Vote,
)

COMMAND_USE_SECONDS = PROPOSAL_SECONDS = 30 * DAY
SNAPSHOT_SECONDS = DAY
REPLAY_SECONDS = 2 * DAY  # Telegram may offer an update again for one day


async def forget(
    config: Config,
    database: Database,
    platform: Platform,
    author: str,
    asked_in: Entry | None = None,
) -> int:
    """Erase a person from every chat on a platform. Returns how many exchanges went."""
    line = ledger.note(config, "forget", ledger.name_of(database.key, platform, author))
    erased = await database.run(carry_out, line, platform, author, asked_in)
    await _clear_traces(config, database)
    return erased


async def opt_out(config: Config, database: Database, platform: Platform, author: str) -> None:
    line = ledger.note(config, "optout", ledger.name_of(database.key, platform, author))
    await database.run(carry_out, line, platform, author)
    await _clear_traces(config, database)


async def expire(config: Config, database: Database, *, serving: bool = False) -> None:
    """Only the `serving` bot's settings can make a consented exchange untrainable: a command run
    with other settings must not cost anything."""
    now = time.time()
    untrainable: list[ColumnElement[bool]] = [~Exchange.trainable]
    if serving and not consent.is_offered(config, "discord"):
        untrainable.append(Exchange.trainable & (Exchange.platform == "discord"))
    await database.run(_expire, now, untrainable)
    if serving:
        await database.run(versions.mark_withdrawn, config)
    await database.run(versions.purge, config)
    for snapshot in snapshots(database.path):
        if snapshot.stat().st_mtime < now - SNAPSHOT_SECONDS:
            snapshot.unlink()
    if database.backend.is_shared:  # erasures asked for on other machines
        ledger.add(config, await database.run(ledger.done))
    await database.scrub()


def carry_out(
    tx: Transaction,
    line: ledger.Line,
    platform: Platform,
    author: str,
    asked_in: Entry | None = None,
) -> int:
    """Do what a line of the ledger says of this person. Returns how many exchanges went."""
    ledger.mark_done(tx, line)
    if line.act == "forget":
        return erase(tx, platform, author, asked_in)
    consent.withdraw(tx, platform, author)
    return 0


def erase(tx: Transaction, platform: Platform, author: str, asked_in: Entry | None = None) -> int:
    erased = exchanges.count_by(tx, platform, author)
    here = {"platform": platform}
    voted_on = select(Exchange.id).filter_by(**here).where(Exchange.id == Vote.exchange).exists()
    quoting_them = update(Exchange).filter_by(**here, taught_by=author)
    for statement in (
        delete(Answer)
        .filter_by(**here)
        .where(or_(Answer.author == author, Answer.asker == author)),
        delete(Answer).filter_by(**Scope.private_chat(platform, author)._asdict()),
        delete(Vote).filter_by(voter=author).where(voted_on),
        delete(Exchange).filter_by(**here, author=author),
        delete(Consent).filter_by(**here, author=author),
        quoting_them.values(reply=tx.key.seal(""), in_context=False, taught_by=None),
    ):
        tx.session.execute(statement)
    if asked_in:
        entries.end(tx, asked_in, "answered")
    for entry in entries.waiting(tx, platform):
        is_new_start = asked_in and entry.id > asked_in.id  # said since they asked
        if author in (entry.event.author, entry.event.target_author) and not is_new_start:
            entries.end(tx, entry, "refused")
    preferences.erase(tx, Scope.person(platform, author))
    preferences.erase(tx, Scope.private_chat(platform, author))
    return erased


def people(tx: Transaction) -> set[tuple[str, str]]:
    """The platform and id of everyone of whom `erase` would find something."""
    query: CompoundSelect[str, str | None] = union(
        select(Exchange.platform, Exchange.author),
        select(Exchange.platform, Exchange.taught_by),
        select(Exchange.platform, Vote.voter).join(Vote),
        select(Answer.platform, Answer.author),
        select(Answer.platform, Answer.asker),
        select(Consent.platform, Consent.author),
        select(InboxEntry.platform, InboxEntry.author),
    )
    found = {(platform, author) for platform, author in tx.session.execute(query) if author}
    for table in (Preference, Answer):
        for platform, scope in tx.session.execute(select(table.platform, table.scope).distinct()):
            kind, _, author = scope.partition(":")
            if kind in ("person", "private"):
                found.add((platform, author))
    return found


async def _clear_traces(config: Config, database: Database) -> None:
    await database.run(versions.mark_withdrawn, config)
    await database.run(versions.purge, config)
    for snapshot in snapshots(database.path):
        snapshot.unlink(missing_ok=True)
    await database.scrub()


def _expire(tx: Transaction, now: float, untrainable: list[ColumnElement[bool]]) -> None:
    """Each kind of untrainable exchange has a statement of its own, which can use the index."""
    entries.end_where(tx, "stale", InboxEntry.stale_at < now)
    of_no_use = ~Answer.trainable | Answer.exchange.is_(None)  # to training, which needs both
    for expired in (
        *(delete(Exchange).where(Exchange.expires_at < now, kind) for kind in untrainable),
        delete(Answer).where(~Answer.live, of_no_use, Answer.time < now - PROPOSAL_SECONDS),
        delete(CommandUse).where(CommandUse.time < now - COMMAND_USE_SECONDS),
        delete(Preference).where(Preference.expires_at < now),
        delete(InboxEntry).where(InboxEntry.received_at < now - REPLAY_SECONDS),
    ):
        tx.session.execute(expired)
