"""The erasures that a backup is too old to know of."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from sqlalchemy import inspect, select

from bot.config import Config
from bot.messages import Platform
from bot.storage import erasure, ledger
from bot.storage.backend import Backend
from bot.storage.backup.archive import LEDGER, Manifest
from bot.storage.database import Transaction
from bot.storage.ledger import Line
from bot.storage.schema import Erasure
from nlp.errors import OshaberiError
from nlp.text.files import read_text

log = logging.getLogger(__name__)

# A line may be older than a backup that it missed: it waited for its turn, or clocks differ.
LATE_SECONDS = 3600


def collect(
    config: Config, target: Backend, manifest: Manifest, unpacked: Path, named: Sequence[Path]
) -> set[Line]:
    """The lines of every ledger within reach."""
    lines = {*ledger.read(ledger.path(config)), *ledger.read(unpacked / LEDGER), *_rows(target)}
    for file in named:
        text = read_text(file)
        if not (found := set(ledger.parse(text))) and text.strip():
            raise OshaberiError(f"{file} lists no erasures. Give an installation's {LEDGER}.")
        lines |= found
    original = Path(manifest.ledger)
    try:
        lines.update(ledger.read(original))
        is_known = original.exists()
    except OSError:
        is_known = False
    if not (is_known or named):
        log.warning(
            "Cannot read %s. If anyone was forgotten there after this backup, fetch that file "
            "and restore again with --ledger.",
            original,
        )
    return lines


def carry_out(tx: Transaction, lines: set[Line], manifest: Manifest) -> int:
    """Returns how many people it concerned. Whoever came back before the backup is left alone."""
    people = {ledger.name_of(tx.key, *person): person for person in erasure.people(tx)}
    concerned = set()
    for line in sorted(lines - ledger.done(tx)):
        if line.time > manifest.time - LATE_SECONDS and line.person in people:
            platform, author = people[line.person]
            erasure.carry_out(tx, line, cast(Platform, platform), author)
            concerned.add(line.person)
        else:
            ledger.mark_done(tx, line)
    return len(concerned)


def _rows(target: Backend) -> list[Line]:
    """Those that the database being replaced knows of, perhaps from another machine."""
    if not target.may_exist():
        return []
    with target.reading() as connection:
        if not inspect(connection).has_table(Erasure.__tablename__):
            return []
        rows = connection.execute(select(Erasure.time, Erasure.act, Erasure.person))
        return [Line(*row) for row in rows]
