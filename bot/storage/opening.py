"""Opening the database: refuse what is not ours to change, take a snapshot, then migrate."""

import logging
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import alembic.command
import alembic.config
from alembic.script import ScriptDirectory
from cryptography.fernet import InvalidToken
from filelock import FileLock
from sqlalchemy import Engine, insert

from bot.config import Config
from bot.storage.database import BUSY_SECONDS, Database, connect
from bot.storage.key import Key, load_key
from bot.storage.schema import KeyCheck
from migrations import VERSION_TABLE
from nlp.atomic import replacing
from nlp.errors import OshaberiError

log = logging.getLogger(__name__)

MIGRATIONS = Path(str(files("migrations")))


@dataclass(frozen=True)
class _Stamp:
    """What every format of ours holds, so that it can be read before migrating."""

    revision: str
    key_check: bytes


def open_database(config: Config, *, create: bool) -> Database:
    path = config.database_path
    if create:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    elif not path.exists():
        raise _no_database(path)
    settings = alembic.config.Config()
    settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    revisions = [
        script.revision for script in ScriptDirectory.from_config(settings).walk_revisions()
    ]
    with FileLock(path.with_name(f"{path.name}.migrate.lock")):
        stamp = _read_stamp(path)
        if stamp is None and not create:
            raise _no_database(path)
        if stamp and stamp.revision not in revisions:
            raise OshaberiError(f"{path} was written by a newer Oshaberi. Upgrade to open it.")
        key = load_key(config, create=stamp is None)
        if stamp:
            _check_key(key, stamp, path)
        engine = connect(path)
        if stamp is None or stamp.revision != revisions[0]:
            _migrate(path, engine, settings, stamp, key)
    return Database(path, engine, key)


def snapshots(path: Path) -> list[Path]:
    """The copies taken before migrations, with any that a crash left half written."""
    return [
        file
        for file in path.parent.iterdir()
        if file.name.lstrip(".").startswith(f"{path.name}.before-")
    ]


def integrity(path: Path) -> str:
    """`ok`, or the first fault that SQLite finds."""
    with closing(_plain(path)) as connection:
        return str(connection.execute("PRAGMA quick_check(1)").fetchone()[0])


def _read_stamp(path: Path) -> _Stamp | None:
    """None for a file that is missing or has no tables yet."""
    if not path.exists():
        return None
    try:
        with closing(_plain(path)) as connection:
            tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
            if not tables:
                return None
            if VERSION_TABLE not in tables:
                raise OshaberiError(
                    f"{path} is another program's database. Point OSHABERI_DATABASE_URL elsewhere."
                )
            query = f"SELECT version_num, sealed FROM {VERSION_TABLE}, {KeyCheck.__tablename__}"
            return _Stamp(*connection.execute(query).fetchone())
    except sqlite3.DatabaseError as error:
        raise OshaberiError(
            f"Cannot open {path}: {error}. Check OSHABERI_DATABASE_URL, or restore a copy."
        ) from error


def _check_key(key: Key, stamp: _Stamp, path: Path) -> None:
    try:
        key.open(stamp.key_check)
    except InvalidToken:
        raise OshaberiError(
            f"{key.origin} is not the key to {path}. Use the key that the database was made with."
        ) from None


def _migrate(
    path: Path, engine: Engine, settings: alembic.config.Config, stamp: _Stamp | None, key: Key
) -> None:
    path.touch(mode=0o600)
    with closing(_plain(path)) as source:
        source.execute("PRAGMA journal_mode = WAL")
        if stamp:
            snapshot = path.with_name(f"{path.name}.before-upgrade-from-{stamp.revision}")
            log.info("Upgrading the database. It is saved as it was in %s", snapshot)
            with replacing(snapshot, mode=0o600) as scratch, closing(_plain(scratch)) as copy:
                source.backup(copy)
    with engine.begin() as connection:
        settings.attributes["connection"] = connection
        alembic.command.upgrade(settings, "head")
        if stamp is None:
            connection.execute(insert(KeyCheck).values(sealed=key.seal("oshaberi")))


def _plain(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=BUSY_SECONDS)


def _no_database(path: Path) -> OshaberiError:
    return OshaberiError(
        f"There is no database at {path} yet. Run the bot first, or check OSHABERI_HOME."
    )
