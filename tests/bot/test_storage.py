import shutil
import sqlite3
import time
from contextlib import closing
from dataclasses import replace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from cryptography.fernet import Fernet

from bot.config import Config
from bot.messages import Event, Place
from bot.storage import entries, erasure, exchanges, opening
from bot.storage.exchanges import Written
from bot.storage.key import key_path
from bot.storage.opening import open_database, snapshots
from bot.storage.schema import Base
from migrations import VERSION_TABLE
from nlp.errors import OshaberiError
from tests.harness import logged


def log(database, text, *, platform="telegram", author="alice", days_ago=0.0, addressed=True):
    event = Event(text, Place(platform, "chat"), author, text, addressed=addressed)
    entry = replace(
        database.call(entries.store, event), received_at=time.time() - days_ago * 86_400
    )
    database.call(exchanges.record, Config.load(), entry, text, Written("a reply", "builtin"), "en")
    database.call(entries.end, entry, "answered")


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def on_disk(database):
    return b"".join(file.read_bytes() for file in database.path.parent.iterdir())


def prompts_in(database):
    return [row.prompt for row in logged(database)]


@pytest.fixture
def next_format(tmp_path, monkeypatch):
    """Pretend to be a later release, whose migration runs the given statements."""

    def release(*statements):
        folder = shutil.copytree(opening.MIGRATIONS, tmp_path / "migrations")
        (folder / "versions/9999_next.py").write_text(
            "from alembic import op\nrevision, down_revision = '9999', '0002'\n"
            f"def upgrade():\n    for each in {statements!r}: op.execute(each)\n"
        )
        monkeypatch.setattr(opening, "MIGRATIONS", folder)

    return release


def test_the_migrations_make_the_schema(database):
    def differences(tx):
        context = MigrationContext.configure(
            tx.session.connection(), opts={"version_table": VERSION_TABLE}
        )
        return compare_metadata(context, Base.metadata)

    assert database.call(differences) == []
    assert sql(database.path, "PRAGMA journal_mode") == [("wal",)]


def test_text_is_encrypted_and_the_key_is_private_and_apart(database):
    log(database, "the treasure is buried")
    database.call(entries.store, Event("2", Place("telegram", "chat"), "bob", "more treasure"))
    key = key_path(Config.load())
    assert b"treasure" not in on_disk(database)
    assert key.stat().st_mode & 0o777 == database.path.stat().st_mode & 0o777 == 0o600
    assert not key.is_relative_to(database.path.parent)


def test_a_missing_key_is_refused_and_not_replaced(database):
    key = key_path(Config.load())
    key.unlink()
    with pytest.raises(OshaberiError, match=r"key to .* is missing"):
        open_database(Config.load(), create=True)
    assert not key.exists()


def test_a_wrong_key_is_refused_and_the_right_one_may_come_from_the_settings(database, monkeypatch):
    log(database, "kept")
    monkeypatch.setenv("OSHABERI_ENCRYPTION_KEY", Fernet.generate_key().decode())
    with pytest.raises(OshaberiError, match="OSHABERI_ENCRYPTION_KEY is not the key"):
        open_database(Config.load(), create=True)
    monkeypatch.setenv("OSHABERI_ENCRYPTION_KEY", key_path(Config.load()).read_text())
    with open_database(Config.load(), create=False) as reopened:
        assert prompts_in(reopened) == ["kept"]


@pytest.mark.parametrize("kind", ["another program's", "not a database"])
def test_a_foreign_file_is_refused_untouched(tmp_path, monkeypatch, kind):
    path = tmp_path / "theirs.db"
    sql(path, "CREATE TABLE users (name)") if kind == "another program's" else path.write_text(
        "hi" * 99
    )
    before = path.read_bytes()
    monkeypatch.setenv("OSHABERI_DATABASE_URL", f"sqlite:///{path}")
    with pytest.raises(OshaberiError, match=kind):
        open_database(Config.load(), create=True)
    assert path.read_bytes() == before


def test_a_newer_database_is_refused(database):
    sql(database.path, f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
    with pytest.raises(OshaberiError, match="newer Oshaberi"):
        open_database(Config.load(), create=True)


def test_a_migration_follows_a_snapshot(database, next_format):
    log(database, "kept")
    next_format("CREATE TABLE extra (id)")
    with open_database(Config.load(), create=True) as upgraded:
        assert prompts_in(upgraded) == ["kept"]
    [snapshot] = snapshots(database.path)
    assert snapshot.stat().st_mode & 0o777 == 0o600
    assert sql(snapshot, f"SELECT version_num, count(*) FROM {VERSION_TABLE}, exchanges") == [
        ("0002", 1)
    ]


def test_a_failed_migration_changes_nothing(database, next_format):
    log(database, "kept")
    next_format("DROP TABLE exchanges", "NONSENSE")
    with pytest.raises(Exception, match="NONSENSE"):
        open_database(Config.load(), create=True)
    assert prompts_in(database) == ["kept"]


async def test_forgetting_leaves_no_ciphertext_anywhere(database, next_format):
    log(database, "secret " * 2000, author="alice-4711")
    database.call(entries.store, Event("2", Place("telegram", "chat"), "alice-4711", "waiting"))
    log(database, "same id, other platform", platform="discord", author="alice-4712")
    query = "SELECT prompt FROM exchanges WHERE id = 1 UNION SELECT event FROM inbox WHERE id = 2"
    traces = [
        part for (sealed,) in sql(database.path, query) for part in (sealed[20:60], sealed[-40:])
    ]
    next_format()
    with open_database(Config.load(), create=True) as upgraded:
        assert all(trace in on_disk(upgraded) for trace in traces)
        assert await erasure.forget(Config.load(), upgraded, "telegram", "alice-4712") == 0
        assert await erasure.forget(Config.load(), upgraded, "telegram", "alice-4711") == 1
        assert not any(trace in on_disk(upgraded) for trace in [*traces, b"alice-4711"])
        assert prompts_in(upgraded) == ["same id, other platform"]


async def test_exchanges_expire_unless_trainable(database):
    log(database, "old", days_ago=31)
    log(database, "recent", days_ago=29)
    log(database, "the operator's", platform="terminal", days_ago=400)
    log(database, "overheard long ago", days_ago=0.05, addressed=False)
    log(database, "overheard just now", addressed=False)
    await erasure.expire(Config.load(), database)
    assert prompts_in(database) == ["recent", "the operator's"]
    assert sql(database.path, "SELECT count(*) FROM exchanges WHERE overheard") == [(1,)]
