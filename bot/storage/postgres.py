"""PostgreSQL, made to behave as SQLite does: one writer at a time, and locks that die with their
process. Both are advisory locks in the server, so they hold between machines."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Table, create_engine, event, make_url, text
from sqlalchemy.exc import DBAPIError, OperationalError

from bot.storage.backend import Backend, Lock, Purpose
from bot.storage.database import BUSY_SECONDS, DiskFullError, UnavailableError
from bot.storage.schema import Base
from nlp.errors import OshaberiError, first_line

log = logging.getLogger(__name__)

WATCH_SECONDS = 1.0

# Each end notices within about a minute that the other has vanished, and its locks are freed.
_CONNECTION = {
    "application_name": "oshaberi",
    "client_encoding": "utf8",
    "connect_timeout": "10",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "3",
    "tcp_user_timeout": "60000",
}
_SESSION = (
    "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3;"
    "SET tcp_user_timeout = 60000"
)
# Installations in different schemas of one database do not share locks.
_LOCK_KEY = "hashtext('oshaberi ' || :purpose), hashtext(coalesce(current_schema(), ''))"
_SEQUENCE = "CAST(pg_get_serial_sequence(:table, 'id') AS regclass)"

# SQLSTATE codes and classes.
_DISK_FULL, _LOCK_TIMEOUT, _READ_ONLY = "53100", "55P03", "25006"
_NOT_ALLOWED = ("42501", "3F000")
_PASSING = ("08", "25006", "25P03", "40", "53", "57")


class Postgres(Backend):
    is_shared = True

    def __init__(self, address: str, path: Path) -> None:
        url = make_url(address).set(drivername="postgresql+psycopg")
        self.name = str(URL.create("postgresql", None, None, url.host, url.port, url.database))
        self.path = path
        try:
            self.engine = create_engine(
                url.set(query={**_CONNECTION, **url.query}),
                # Any stricter, and a transaction would see things as they were before its turn.
                isolation_level="READ COMMITTED",
                pool_pre_ping=True,
                hide_parameters=True,
            )
        except ImportError:
            raise OshaberiError(
                "OSHABERI_DATABASE_URL names PostgreSQL, whose driver is not installed. "
                "Install the `postgres` extra, or run `pip install 'psycopg[binary]'`."
            ) from None

        @event.listens_for(self.engine, "connect")
        def configure(connection: Any, _: Any) -> None:
            connection.execute(f"SET lock_timeout = {round(BUSY_SECONDS * 1000)}; {_SESSION}")
            connection.commit()

    def may_exist(self) -> bool:
        return True

    def lock(self, purpose: Purpose) -> Lock:
        return _AdvisoryLock(self, purpose)

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self.explained(), self._in_turn() as connection:
            yield connection
            written = connection.scalar(text("SELECT pg_current_xact_id_if_assigned()::text"))
            try:
                connection.commit()
            except DBAPIError as error:
                if not (error.connection_invalidated and written and self._committed(written)):
                    raise

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self.explained(), self.engine.connect() as connection:
            connection.execute(text("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY"))
            yield connection

    def prepare(self) -> None:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)

    def scrub(self) -> None:
        """Remove dead rows and their index entries. The space is reused, but it is not zeroed."""
        tables = ", ".join(Base.metadata.tables)
        try:
            with self.explained(), self.autocommitting() as connection:
                connection.execute(
                    text(f"VACUUM (INDEX_CLEANUP ON, TRUNCATE OFF, SKIP_LOCKED) {tables}")
                )
        except UnavailableError as error:
            log.warning("%s Erasure will finish later.", error)

    def last_id(self, connection: Connection, table: Table) -> int:
        query = text(f"SELECT pg_sequence_last_value({_SEQUENCE})")
        return connection.scalar(query, {"table": table.name}) or 0

    def set_last_id(self, connection: Connection, table: Table, number: int) -> None:
        query = text(f"SELECT setval({_SEQUENCE}, :number)")
        connection.execute(query, {"table": table.name, "number": number})

    def explain(self, error: DBAPIError) -> OshaberiError | None:
        code = getattr(error.orig, "sqlstate", None) or ""
        reason = first_line(Exception(error.orig)).rpartition("failed: ")[2]
        reason = reason.removeprefix("FATAL:").strip()
        if code == _DISK_FULL:
            return DiskFullError(f"Cannot write to {self.name}: {reason}. Free some disk space.")
        if code == _LOCK_TIMEOUT:
            return UnavailableError(f"Another program has locked {self.name}. End it.")
        if code in _NOT_ALLOWED:
            return OshaberiError(
                f"{self.name} refused: {reason}. Make the bot's role the owner of the database."
            )
        if code == _READ_ONLY:  # after a failover, a new connection may find the new primary
            self.engine.dispose()
        never_reached = not code and (isinstance(error, OperationalError) or not error.statement)
        if never_reached or error.connection_invalidated or code.startswith(_PASSING):
            return UnavailableError(
                f"Cannot use {self.name}: {reason}. Check the server and OSHABERI_DATABASE_URL."
            )
        return None

    def autocommitting(self) -> Connection:
        return self.engine.connect().execution_options(isolation_level="AUTOCOMMIT")

    @contextmanager
    def _in_turn(self) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            connection.execute(
                text(f"SELECT pg_advisory_xact_lock({_LOCK_KEY})"), {"purpose": "write"}
            )
            yield connection

    def _committed(self, transaction: str) -> bool:
        """Whether a commit whose answer was lost took effect. If so, it must not be repeated."""
        status = text("SELECT pg_xact_status(CAST(:id AS xid8))")
        deadline = time.monotonic() + BUSY_SECONDS
        while time.monotonic() < deadline:
            try:
                with self._in_turn() as connection:  # which comes only once that one has ended
                    return bool(connection.scalar(status, {"id": transaction}) == "committed")
            except OperationalError:
                time.sleep(WATCH_SECONDS)
            except DBAPIError:  # the server crashed before it had recorded even the id
                break
        return False


class _AdvisoryLock(Lock):
    """It lives as long as its connection, so a thread takes it again after a server's restart."""

    def __init__(self, backend: Postgres, purpose: Purpose) -> None:
        self._backend, self._purpose = backend, purpose
        self._connection: Connection | None = None
        self._released: threading.Event | None = None  # ends the thread
        self._turn = threading.RLock()

    def take(self) -> bool:
        with self._turn, self._backend.explained():
            try:
                held = self._ask("pg_try_advisory_lock")  # its holder is always granted it again
            except DBAPIError as error:
                if not error.connection_invalidated:
                    raise
                held = self._ask("pg_try_advisory_lock")
            if held and self._released is None:
                self._released = threading.Event()
                threading.Thread(target=self._keep, args=[self._released], daemon=True).start()
            return held

    def release(self) -> None:
        with self._turn:
            if self._released:
                self._released.set()
                self._released = None
            if self._connection:
                with suppress(DBAPIError):  # closing frees it too, but a moment later
                    self._connection.execute(text("SELECT pg_advisory_unlock_all()"))
            self._disconnect()

    def _keep(self, released: threading.Event) -> None:
        while not released.wait(WATCH_SECONDS):
            with self._turn, suppress(OshaberiError):
                if not released.is_set():
                    self.take()

    def _ask(self, function: str) -> bool:
        if self._connection is None:
            self._connection = self._backend.autocommitting()
            self._connection.detach()
        try:
            query = text(f"SELECT {function}({_LOCK_KEY})")
            return bool(self._connection.scalar(query, {"purpose": self._purpose}))
        except DBAPIError:
            self._disconnect()
            raise

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None
