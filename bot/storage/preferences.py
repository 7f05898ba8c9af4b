"""Named values that belong to a server, a chat or a person."""

import re
import time
from typing import NamedTuple, Self, cast

from sqlalchemy import delete, select

from bot.messages import Event, Platform
from bot.storage.database import Transaction
from bot.storage.schema import DAY, Preference
from nlp.errors import OshaberiError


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

    @classmethod
    def community_of(cls, event: Event) -> Self:
        """What one set of admins runs: a server, or else a chat."""
        return cls.server_of(event) if event.place.server else cls.chat_of(event)

    @classmethod
    def parse(cls, name: str) -> Self:
        """From a name as the operator types it, such as `telegram:chat:-100123`."""
        found = re.fullmatch(
            r"(discord|telegram|terminal):((?:server|chat|private|person):(?:-?\d+|operator))",
            name.strip().lower(),
            re.ASCII,
        )
        if not found:
            raise OshaberiError(
                f"{name} names no server, chat or person. Write it like discord:server:123, "
                "telegram:chat:-100123 or telegram:person:123; /settings shows a chat's name."
            )
        platform, scope = cast(Platform, found[1]), found[2]
        if platform == "telegram" and re.fullmatch(r"chat:\d+", scope):  # a group's id is negative
            return cls.private_chat(platform, scope.removeprefix("chat:"))
        if platform == "telegram" and scope.startswith("server:"):
            raise OshaberiError(f"Telegram has no servers. Write {name.replace('server', 'chat')}.")
        return cls(platform, scope)

    def __str__(self) -> str:
        return ":".join(self)


INSTALLATION = Scope("terminal", "installation")  # for what the bot notes about itself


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


def first_time(tx: Transaction, scope: Scope, name: str, *, days: int | None = None) -> bool:
    """True once for each scope and name: for good, or in some `days`."""
    if name in read(tx, scope):
        return False
    write(tx, scope, name, "done", days=days)
    return True


def erase(tx: Transaction, scope: Scope) -> None:
    tx.session.execute(delete(Preference).filter_by(**scope._asdict()))


def move(tx: Transaction, old: Scope, new: Scope) -> None:
    """Whatever has already been set in the new scope stays."""
    for name, value in (read(tx, old) | read(tx, new)).items():
        write(tx, new, name, value)
    erase(tx, old)
