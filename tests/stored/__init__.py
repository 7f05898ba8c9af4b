"""What earlier releases stored, and shorthand for filling and reading a database."""

import base64
import sqlite3
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from sqlalchemy import text

from bot.config import Config
from bot.messages import Event, Place
from bot.storage import entries, exchanges
from bot.storage.exchanges import Written
from tests.harness import logged

FIRST_KEY = base64.urlsafe_b64encode(b"a key for the stored test files.").decode()


def first_format(path):
    """A database as the first release wrote it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(Path(__file__).with_name("format-0001.sql").read_text())
    return path


def log(database, prompt, *, platform="telegram", author="alice", days_ago=0.0, addressed=True):
    """Returns the exchange's id."""
    event = Event(prompt, Place(platform, "chat"), author, prompt, addressed=addressed)
    entry = replace(
        database.call(entries.store, event), received_at=time.time() - days_ago * 86_400
    )
    reply = Written("a reply", "builtin")
    number = database.call(exchanges.record, Config.load(), entry, prompt, reply, "en")
    database.call(entries.end, entry, "answered")
    return number


def prompts_in(database):
    return [row.prompt for row in logged(database)]


def sql(database, statement):
    """On an open database of either kind, or on a SQLite file."""
    if isinstance(database, Path):
        with closing(sqlite3.connect(database)) as connection, connection:
            return connection.execute(statement).fetchall()
    with database.backend.writing() as connection:
        result = connection.execute(text(statement))
        return [tuple(row) for row in result] if result.returns_rows else None
