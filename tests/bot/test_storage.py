import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import alembic.command
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from cryptography.fernet import Fernet

from bot import checks
from bot.app import only_copy
from bot.config import Config
from bot.messages import Event, Place
from bot.storage import answers, entries, erasure, opening, preferences, versions
from bot.storage.key import key_path
from bot.storage.opening import open_database, snapshots
from bot.storage.preferences import INSTALLATION, Scope
from bot.storage.schema import Base
from bot.storage.sqlite import Sqlite
from migrations import VERSION_TABLE
from nlp.errors import OshaberiError
from tests import postgres
from tests.harness import logged
from tests.stored import FIRST_KEY, first_format, log, prompts_in, sql


def on_disk(database):
    return b"".join(file.read_bytes() for file in database.path.parent.iterdir())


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


@postgres.not_needed
def test_the_first_migration_makes_what_was_released(tmp_path):
    made = Sqlite(tmp_path / "made.db")
    with closing(made), made.writing() as connection:
        settings = opening._alembic_settings()
        settings.attributes["connection"] = connection
        alembic.command.upgrade(settings, "0001")
    schema = "SELECT name, sql FROM sqlite_master ORDER BY name"
    assert sql(made.path, schema) == sql(first_format(tmp_path / "released.db"), schema)


@postgres.not_needed
def test_the_first_format_opens_whole(monkeypatch):
    monkeypatch.setenv("OSHABERI_ENCRYPTION_KEY", FIRST_KEY)
    path = first_format(Config.load().database_path)
    tables = ("exchanges", "inbox", "preferences", "command_uses", "key_check", "sqlite_sequence")
    before = {table: sql(path, f"SELECT * FROM {table}") for table in tables}
    with open_database(Config.load(), create=False) as database:
        for table, rows in before.items():
            assert [row[: len(rows[0])] for row in sql(path, f"SELECT * FROM {table}")] == rows
        assert [
            (row.platform, row.prompt, row.reply, row.trainable) for row in logged(database)
        ] == [
            ("telegram", "hello", "Hi there!", False),
            ("discord", "你好", "你好呀！", False),
            ("terminal", "こんにちは", "やあ！", True),
        ]
        [entry] = database.call(entries.waiting, "telegram")
        assert (entry.event.text, entry.stale_at) == ("still waiting", entry.received_at + 900)
        assert database.call(entries.is_known, entry.event)
        group = Scope.group_chat("telegram", "-100")
        assert database.call(preferences.read, group) == {"persona": "a pirate"}
        log(database, "and on it goes")
        assert sql(database, "SELECT max(id) FROM exchanges") == [(4,)]


@postgres.not_needed
def test_text_is_encrypted_and_the_key_is_private_and_apart(database):
    log(database, "the treasure is buried")
    database.call(entries.store, Event("2", Place("telegram", "chat"), "bob", "more treasure"))
    key = key_path(Config.load())
    assert b"treasure" not in on_disk(database)
    assert key.stat().st_mode & 0o777 == database.path.stat().st_mode & 0o777 == 0o600
    assert not key.is_relative_to(database.path.parent)
    assert sql(database, "PRAGMA journal_mode") == [("wal",)]


def test_a_missing_key_is_refused_and_not_replaced(database):
    key = key_path(Config.load())
    key.unlink()
    with pytest.raises(OshaberiError, match=r"key to .* is missing"):
        open_database(Config.load(), create=True)
    assert not key.exists()
    with pytest.raises(OshaberiError, match="is missing"):
        checks.key(Config.load())


def test_a_wrong_key_is_refused_and_the_right_one_may_come_from_the_settings(database, monkeypatch):
    log(database, "kept")
    monkeypatch.setenv("OSHABERI_ENCRYPTION_KEY", Fernet.generate_key().decode())
    with pytest.raises(OshaberiError, match="OSHABERI_ENCRYPTION_KEY is not the key"):
        open_database(Config.load(), create=True)
    monkeypatch.setenv("OSHABERI_ENCRYPTION_KEY", key_path(Config.load()).read_text())
    with open_database(Config.load(), create=False) as reopened:
        assert prompts_in(reopened) == ["kept"]


@postgres.not_needed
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
    sql(database, f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
    with pytest.raises(OshaberiError, match="newer Oshaberi"):
        open_database(Config.load(), create=True)


@postgres.not_needed
def test_a_migration_follows_a_snapshot(database, next_format):
    log(database, "kept")
    next_format("CREATE TABLE extra (id INTEGER)")
    with open_database(Config.load(), create=True) as upgraded:
        assert prompts_in(upgraded) == ["kept"]
    [snapshot] = snapshots(database.path)
    assert snapshot.stat().st_mode & 0o777 == 0o600
    assert sql(snapshot, f"SELECT version_num, count(*) FROM {VERSION_TABLE}, exchanges") == [
        ("0002", 1)
    ]


def test_a_failed_migration_changes_nothing(database, next_format):
    log(database, "kept")
    next_format("DROP TABLE votes", "DROP TABLE answers", "DROP TABLE exchanges", "NONSENSE")
    with pytest.raises(Exception, match="NONSENSE"):
        open_database(Config.load(), create=True)
    assert prompts_in(database) == ["kept"]


@postgres.not_needed
async def test_forgetting_leaves_no_ciphertext_anywhere(database, next_format):
    log(database, "secret " * 2000, author="alice-4711")
    database.call(entries.store, Event("2", Place("telegram", "chat"), "alice-4711", "waiting"))
    log(database, "same id, other platform", platform="discord", author="alice-4712")
    query = "SELECT prompt FROM exchanges WHERE id = 1 UNION SELECT event FROM inbox WHERE id = 2"
    traces = [part for (sealed,) in sql(database, query) for part in (sealed[20:60], sealed[-40:])]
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
    assert sql(database, "SELECT count(*) FROM exchanges WHERE overheard") == [(1,)]


def test_doctor_makes_nothing_and_then_finds_the_database():
    config = Config.load()
    assert all(check(config).startswith("none yet") for check in (checks.key, checks.database))
    with pytest.raises(OshaberiError, match="no database at"):
        open_database(config, create=False)
    assert not key_path(config).exists()
    with open_database(config, create=True) as database:
        assert checks.database(config) == database.backend.name


def test_what_a_transaction_has_read_stays_true():
    def count(tx):
        seen = int(preferences.read(tx, INSTALLATION).get("count", 0))
        time.sleep(0.005)
        preferences.write(tx, INSTALLATION, "count", str(seen + 1))

    def program(_):
        with open_database(Config.load(), create=True) as own:  # they race to create it, too
            for _ in range(5):
                own.call(count)

    with ThreadPoolExecutor(3) as programs:
        list(programs.map(program, range(3)))
    with open_database(Config.load(), create=False) as database:
        assert database.call(preferences.read, INSTALLATION) == {"count": "15"}


def test_one_bot_runs_and_one_retraining(database):
    config = Config.load()
    with open_database(config, create=False) as second:
        with only_copy(database), versions.training_lock(config):
            assert versions.is_training(config)
            with pytest.raises(OshaberiError, match="already running"), only_copy(second):
                pass
        with only_copy(second):
            assert not versions.is_training(config)


def test_a_number_that_someone_types_may_be_large(database):
    assert database.call(answers.get, Scope.group_chat("telegram", "-1"), 10**18) is None
