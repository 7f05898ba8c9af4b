"""Who has been forgotten or has opted out, and when, so that no backup can undo it.

It is a file beside the key, because it is needed most when the database has been lost. The database
lists the lines that it has carried out, which tells a restore what is left to do, and brings them
to the other machines that use it. A person is named by a keyed hash, which says nothing without
both the key and their id.
"""

import errno
import os
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from sqlalchemy import select

from bot.config import Config
from bot.storage.database import DiskFullError, Transaction
from bot.storage.key import Key
from bot.storage.schema import Erasure

Act = Literal["forget", "optout"]

_LINE = re.compile(r"(\d+\.\d+) (forget|optout) ([0-9a-f]{32})", re.ASCII)


class Line(NamedTuple):
    time: float
    act: str
    person: str


def path(config: Config) -> Path:
    return config.folders.config / "forgotten.txt"


def name_of(key: Key, platform: str, author: str) -> str:
    return key.digest(f"forgotten:{platform}:{author}")


def note(config: Config, act: Act, person: str) -> Line:
    line = Line(round(time.time(), 3), act, person)
    add(config, [line])
    return line


def started(config: Config) -> Path:
    """The file, made empty if there is none yet."""
    file = path(config)
    if not file.exists():
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.touch(mode=0o600)
    return file


def add(config: Config, lines: Iterable[Line]) -> None:
    """Append those that the file lacks."""
    if not (new := sorted(set(lines).difference(read(path(config))))):
        return
    try:
        with started(config).open("a", encoding="ascii") as ledger:
            # The newline comes first, so that a line which a crash cut short spoils no other.
            ledger.write("".join(f"\n{line.time:.3f} {line.act} {line.person}" for line in new))
            ledger.flush()
            os.fsync(ledger.fileno())
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        raise DiskFullError(f"Cannot write to {path(config)}. Free some disk space.") from None


def read(file: Path) -> Iterator[Line]:
    return parse(file.read_text(encoding="ascii", errors="replace") if file.exists() else "")


def parse(text: str) -> Iterator[Line]:
    return (Line(float(when), act, person) for when, act, person in _LINE.findall(text))


def mark_done(tx: Transaction, line: Line) -> None:
    tx.session.merge(Erasure(**line._asdict()))


def done(tx: Transaction) -> set[Line]:
    rows = tx.session.execute(select(Erasure.time, Erasure.act, Erasure.person))
    return {Line(*row) for row in rows}


def size(config: Config) -> int:
    """Grows with each erasure, whichever process made it."""
    return path(config).stat().st_size if path(config).exists() else 0
