"""An open database, and the transactions in which queries run."""

import asyncio
import logging
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from sqlalchemy import URL, Engine, create_engine, event
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from bot.storage.key import Key
from nlp.errors import OshaberiError

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

BUSY_SECONDS = 30


class DiskFullError(OshaberiError):
    """Nothing was written. Reading still works."""


class UnavailableError(OshaberiError):
    """Nothing was written, and the same query is likely to work later."""


@dataclass(frozen=True)
class Transaction:
    """The first argument of every query."""

    session: Session
    key: Key


class Database:
    def __init__(self, path: Path, engine: Engine, key: Key) -> None:
        self.path, self.key, self._engine = path, key, engine
        # One thread keeps queries off the event loop, and in the order that they were asked for.
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="database")

    def call(
        self, query: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run a query in a transaction of its own."""
        try:
            with Session(self._engine) as session, session.begin():
                return query(Transaction(session, self.key), *args, **kwargs)
        except OperationalError as error:
            code = getattr(error.orig, "sqlite_errorname", "")
            if code.startswith("SQLITE_BUSY"):
                raise UnavailableError(f"Another program has locked {self.path}. End it.") from None
            if code.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                raise DiskFullError(
                    f"Cannot write to {self.path}: {error.orig}. Free some disk space."
                ) from None
            raise

    async def run(
        self, query: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """`call`, from the event loop, for as long as it takes the database to be available."""
        while True:
            try:
                return await asyncio.wrap_future(
                    self._thread.submit(lambda: self.call(query, *args, **kwargs))
                )
            except UnavailableError as error:
                log.warning("%s Messages wait meanwhile.", error)
                await asyncio.sleep(1)

    async def scrub(self) -> None:
        """Empty the write-ahead log, where deleted rows linger. SQLite has zeroed the rest."""
        await asyncio.wrap_future(self._thread.submit(self._truncate_log))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._thread.shutdown()
        self._engine.dispose()

    def _truncate_log(self) -> None:
        with closing(self._engine.raw_connection()) as connection:
            cursor = connection.cursor()
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            if cursor.fetchall()[0][0]:
                log.warning("Another program is reading %s; erasure will finish later.", self.path)


def connect(path: Path) -> Engine:
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        connect_args={"timeout": BUSY_SECONDS, "isolation_level": None},
        hide_parameters=True,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("PRAGMA foreign_keys = ON")

    # Taking the write lock first makes a transaction wait its turn rather than fail half way, and
    # puts a migration's schema changes inside it.
    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN IMMEDIATE"))
    return engine
