"""An open database, and the transactions in which queries run."""

import asyncio
import logging
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from bot.storage.backend import Backend, Lock
from bot.storage.key import Key
from nlp.errors import OshaberiError

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")
Query = TypeVar("Query")

BUSY_SECONDS = 30
_long_reads: set[object] = set()


class DiskFullError(OshaberiError):
    """Nothing was written. Reading still works."""


class UnavailableError(OshaberiError):
    """Nothing was written, and the same query is likely to work later."""


@dataclass(frozen=True)
class Transaction:
    """The first argument of every query."""

    session: Session
    key: Key
    is_shared: bool = False  # as the backend is


def long_read(query: Query) -> Query:
    """Marks a query that writes nothing and may take seconds. It runs beside the others."""
    _long_reads.add(query)
    return query


class Database:
    def __init__(self, backend: Backend, key: Key) -> None:
        self.backend, self.key, self.path = backend, key, backend.path
        # One thread keeps queries off the event loop, and in the order that they were asked for.
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="database")
        self._claim: Lock | None = None

    def call(
        self, query: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run a query in a transaction of its own."""
        is_read = query in _long_reads
        if not is_read and (claim := self._claim) and not claim.take():
            raise UnavailableError(
                f"Another copy started on {self.backend.name} while this one was cut off. Stop one."
            )
        transaction = self.backend.reading() if is_read else self.backend.writing()
        with transaction as connection, Session(connection) as session, session.begin():
            return query(Transaction(session, self.key, self.backend.is_shared), *args, **kwargs)

    async def run(
        self, query: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """`call`, from the event loop, for as long as it takes the database to be available."""
        thread = None if query in _long_reads else self._thread
        while True:
            try:
                return await asyncio.get_running_loop().run_in_executor(
                    thread, lambda: self.call(query, *args, **kwargs)
                )
            except UnavailableError as error:
                log.warning("%s Messages wait meanwhile.", error)
                await asyncio.sleep(1)

    async def scrub(self) -> None:
        """Get rid of what lingers of deleted rows."""
        # A server does it beside other transactions, so they need not queue behind it.
        thread = None if self.backend.is_shared else self._thread
        await asyncio.get_running_loop().run_in_executor(thread, self.backend.scrub)

    @contextmanager
    def claimed(self, lock: Lock) -> Iterator[None]:
        """Hold a lock, or raise TimeoutError. Should it be lost, no query runs until it is back."""
        with lock:
            self._claim = lock
            try:
                yield
            finally:
                self._claim = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.backend.engine.update_execution_options(closing=True)
        self._thread.shutdown()
        self.backend.close()


def connect(path: Path) -> Engine:
    """An engine for a SQLite file."""
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        connect_args={"timeout": 1, "isolation_level": None},
        hide_parameters=True,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("PRAGMA foreign_keys = ON")

    # Taking the write lock first makes a transaction wait its turn rather than fail half way, and
    # puts a migration's schema changes inside it.
    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        only_reading = connection.get_execution_options().get("only_reading")
        # A second at a time, so that a bot which is stopping need not wait it all out.
        for seconds_left in reversed(range(BUSY_SECONDS)):
            try:
                connection.exec_driver_sql("BEGIN" if only_reading else "BEGIN IMMEDIATE")
                return
            except OperationalError as error:
                is_busy = getattr(error.orig, "sqlite_errorname", "").startswith("SQLITE_BUSY")
                if not (is_busy and seconds_left) or "closing" in engine.get_execution_options():
                    raise

    return engine
