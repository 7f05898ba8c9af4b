"""Named values that belong to a server, a chat or a person."""

import time
from typing import NamedTuple, Self

from sqlalchemy import delete, select

from bot.messages import Event, Platform
from bot.storage.database import Transaction
from bot.storage.schema import DAY, Preference


class Scope(NamedTuple):
    platform: Platform
    scope: str

    @classmethod
    def person(cls, platform: Platform, author: str) -> Self:
        return cls(platform, f"person:{author}")

    @classmethod
    def private_chat(cls, platform: Platform, author: str) -> Self:
        """Named after its person, so that it can be erased with them."""
        return cls(platform, f"private:{author}")

    @classmethod
    def group_chat(cls, platform: Platform, chat: str) -> Self:
        return cls(platform, f"chat:{chat}")

    @classmethod
    def author_of(cls, event: Event) -> Self:
        return cls.person(event.place.platform, event.author)

    @classmethod
    def chat_of(cls, event: Event) -> Self:
        if event.place.private:
            return cls.private_chat(event.place.platform, event.author)
        return cls.group_chat(event.place.platform, event.place.chat)

    @classmethod
    def server_of(cls, event: Event) -> Self:
        return cls(event.place.platform, f"server:{event.place.server}")


def read(tx: Transaction, scope: Scope) -> dict[str, str]:
    rows = tx.session.scalars(select(Preference).filter_by(**scope._asdict()))
    return {row.name: tx.key.open(row.value) for row in rows}


def write(
    tx: Transaction, scope: Scope, name: str, value: str | None, *, days: int | None = None
) -> None:
    """Set a value, for good or for some `days`. None removes it."""
    where = {**scope._asdict(), "name": name}
    if value is None:
        tx.session.execute(delete(Preference).filter_by(**where))
    else:
        expires_at = time.time() + days * DAY if days else None
        tx.session.merge(Preference(**where, value=tx.key.seal(value), expires_at=expires_at))


def first_time(tx: Transaction, scope: Scope, name: str) -> bool:
    """True once for each scope and name."""
    if name in read(tx, scope):
        return False
    write(tx, scope, name, "done")
    return True


def erase(tx: Transaction, scope: Scope) -> None:
    tx.session.execute(delete(Preference).filter_by(**scope._asdict()))


def move(tx: Transaction, old: Scope, new: Scope) -> None:
    """Whatever has already been set in the new scope stays."""
    for name, value in (read(tx, old) | read(tx, new)).items():
        write(tx, new, name, value)
    erase(tx, old)
