"""Who has been forgotten or has opted out, and when, so that no backup can undo it.

It is a file beside the key, not a table: it is needed most when the database has been lost. A
person is named by a keyed hash, which says nothing without both the key and their id.
"""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from bot.config import Config
from bot.storage.key import Key

Act = Literal["forget", "optout"]


class Line(NamedTuple):
    time: float
    act: str
    person: str


def path(config: Config) -> Path:
    return config.folders.config / "forgotten.txt"


def name_of(key: Key, platform: str, author: str) -> str:
    return key.digest(f"forgotten:{platform}:{author}")


def note(config: Config, act: Act, person: str) -> None:
    file = path(config)
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    file.touch(mode=0o600)
    with file.open("a", encoding="ascii") as ledger:
        # The newline comes first, so that a line which a crash cut short spoils no other.
        ledger.write(f"\n{time.time():.3f} {act} {person}")
        ledger.flush()
        os.fsync(ledger.fileno())


def read(file: Path) -> Iterator[Line]:
    for line in file.read_text(encoding="ascii").splitlines() if file.exists() else ():
        match line.split():
            case [when, act, person]:
                yield Line(float(when), act, person)


def size(config: Config) -> int:
    """Grows with each erasure, whichever process made it."""
    return path(config).stat().st_size if path(config).exists() else 0
