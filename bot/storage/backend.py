"""What the rest of storage needs of a kind of database. `sqlite` and `postgres` each supply it."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Literal

from sqlalchemy import Connection, Engine, Table
from sqlalchemy.exc import DBAPIError

from nlp.errors import OshaberiError

Purpose = Literal["run", "migrate", "retrain"]

_RETRY_SECONDS = 0.05


class Lock(ABC):
    """One process holds it at a time, and loses it by dying."""

    def acquire(self, timeout: float = 0) -> AbstractContextManager[object]:
        """Take it, or raise TimeoutError. Leaving the result's block releases it."""
        deadline = time.monotonic() + timeout
        with ExitStack() as held:
            held.callback(self.release)
            while not self.take():
                if time.monotonic() >= deadline:
                    raise TimeoutError
                time.sleep(_RETRY_SECONDS)
            return held.pop_all()

    @abstractmethod
    def take(self) -> bool:
        """Whether this holds it now. The holder may ask again, in case it has been lost."""

    @abstractmethod
    def release(self) -> None: ...

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, *_: object) -> None:
        self.release()


class Backend(ABC):
    name: str  # for messages, so with no password
    path: Path  # of the file, or of where it would be; snapshots lie beside it
    engine: Engine
    is_shared: bool  # other machines, each with a home folder of its own, may use it too

    @abstractmethod
    def may_exist(self) -> bool:
        """False if even looking inside would create it."""

    @abstractmethod
    def lock(self, purpose: Purpose) -> Lock: ...

    @abstractmethod
    def writing(self) -> AbstractContextManager[Connection]:
        """A transaction that runs alone, so what it has read stays true until it commits."""

    @abstractmethod
    def reading(self) -> AbstractContextManager[Connection]:
        """A view of one moment, which keeps no writer waiting."""

    @abstractmethod
    def prepare(self) -> None:
        """Make ready for tables to be created."""

    @abstractmethod
    def scrub(self) -> None:
        """Get rid of deleted rows, as far as this kind of database can."""

    @abstractmethod
    def last_id(self, connection: Connection, table: Table) -> int:
        """The highest id that the table's counter has given out."""

    @abstractmethod
    def set_last_id(self, connection: Connection, table: Table, number: int) -> None: ...

    @abstractmethod
    def explain(self, error: DBAPIError) -> OshaberiError | None:
        """None for an error that is a fault of ours."""

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            if ours := self.explain(error):
                raise ours from None
            raise

    def close(self) -> None:
        self.engine.dispose()
