"""SQLite: one file, with lock files beside it."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from sqlalchemy import Connection, Table, text
from sqlalchemy.exc import DBAPIError

from bot.storage.backend import Backend, Lock, Purpose
from bot.storage.database import BUSY_SECONDS, DiskFullError, UnavailableError, connect
from nlp.errors import OshaberiError

log = logging.getLogger(__name__)


class Sqlite(Backend):
    is_shared = False

    def __init__(self, path: Path) -> None:
        self.name, self.path, self.engine = str(path), path, connect(path)

    def may_exist(self) -> bool:
        return self.path.exists()

    def lock(self, purpose: Purpose) -> Lock:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return _LockFile(self.path.with_name(f"{self.path.name}.{purpose}.lock"))

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self.explained(), self.engine.begin() as connection:
            yield connection

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self.explained(), self.engine.connect() as connection:
            yield connection.execution_options(only_reading=True)

    def prepare(self) -> None:
        self.path.touch(mode=0o600)
        with self.plain() as connection:
            connection.execute("PRAGMA journal_mode = WAL")

    def scrub(self) -> None:
        """Empty the write-ahead log, where deleted rows linger. SQLite has zeroed the rest."""
        with self.plain() as connection:
            connection.execute("PRAGMA busy_timeout = 2000")  # every query waits meanwhile
            if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                log.warning("Another program is reading %s; erasure will finish later.", self.path)

    def last_id(self, connection: Connection, table: Table) -> int:
        query = text("SELECT seq FROM sqlite_sequence WHERE name = :name")
        return connection.scalar(query, {"name": table.name}) or 0

    def set_last_id(self, connection: Connection, table: Table, number: int) -> None:
        if table.dialect_options["sqlite"]["autoincrement"]:
            values = {"name": table.name, "number": number}
            connection.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), values)
            connection.execute(text("INSERT INTO sqlite_sequence VALUES (:name, :number)"), values)

    def explain(self, error: DBAPIError) -> OshaberiError | None:
        code = getattr(error.orig, "sqlite_errorname", "")
        if code.startswith("SQLITE_BUSY"):
            return UnavailableError(f"Another program has locked {self.path}. End it.")
        if code.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            return DiskFullError(
                f"Cannot write to {self.path}: {error.orig}. Free some disk space."
            )
        if code.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY")):
            return OshaberiError(
                f"Cannot open {self.path}: {error.orig}. "
                "Check OSHABERI_DATABASE_URL, and who owns the file and its folder."
            )
        if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            return OshaberiError(
                f"Cannot open {self.path}: {error.orig}. "
                "Check OSHABERI_DATABASE_URL, or move the file away and restore a backup."
            )
        return None

    def copy_to(self, file: Path) -> None:
        """Page by page, whatever the format, as it is at one moment."""
        with self.plain() as source, closing(sqlite3.connect(file)) as copy:
            source.backup(copy)

    @contextmanager
    def plain(self) -> Iterator[sqlite3.Connection]:
        """A connection with no transaction, for what cannot be done inside one."""
        with self.explained():
            try:
                with closing(sqlite3.connect(self.path, timeout=BUSY_SECONDS)) as connection:
                    yield connection
            except sqlite3.Error as error:
                raise DBAPIError(None, None, error) from error


class _LockFile(Lock):
    def __init__(self, path: Path) -> None:
        self._file = FileLock(path, thread_local=False)

    def take(self) -> bool:
        if not self._file.is_locked:
            with suppress(TimeoutError):
                self._file.acquire(timeout=0)
        return self._file.is_locked

    def release(self) -> None:
        self._file.release()
