"""Opening the database: refuse what is not ours to change, take a snapshot, then migrate."""

import logging
import math
import shutil
from contextlib import ExitStack, closing
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import alembic.command
import alembic.config
from alembic.script import ScriptDirectory
from cryptography.fernet import InvalidToken
from sqlalchemy import Connection, column, insert, inspect, select, table

from bot.config import Config
from bot.storage.backend import Backend
from bot.storage.database import Database
from bot.storage.key import Key, load_key
from bot.storage.preferences import INSTALLATION
from bot.storage.schema import KeyCheck, Preference
from bot.storage.sqlite import Sqlite
from migrations import VERSION_TABLE
from nlp.atomic import replacing
from nlp.errors import OshaberiError

log = logging.getLogger(__name__)

MIGRATIONS = Path(str(files("migrations")))
RESTORING = "restoring"  # a note that stands from a restore's rows until its last file is in place


@dataclass(frozen=True)
class Stamp:
    """What every format of ours holds, so that it can be read before migrating."""

    revision: str
    key_check: bytes
    is_half_restored: bool


def backend_for(config: Config) -> Backend:
    if config.postgres_url is None:
        return Sqlite(config.database_path)
    from bot.storage.postgres import Postgres

    return Postgres(config.postgres_url, config.database_path)


def open_database(config: Config, *, create: bool) -> Database:
    with ExitStack() as unless_opened:
        backend = unless_opened.enter_context(closing(backend_for(config)))
        if not (create or backend.may_exist()):
            raise _no_database(backend)
        with backend.lock("migrate").acquire(timeout=math.inf):
            shutil.rmtree(restoring_folder(config), ignore_errors=True)  # a kill may have left it
            stamp = read_stamp(backend)
            if stamp is None and not create:
                raise _no_database(backend)
            if stamp and stamp.is_half_restored:
                raise OshaberiError(
                    f"A restore into {backend.name} was cut short. Run `data restore` again."
                )
            key = load_key(config, create=stamp is None)
            if stamp:
                _check_key(key, stamp, backend)
            if stamp is None or stamp.revision != _revisions()[0]:
                _migrate(backend, stamp, key)
        unless_opened.pop_all()
    return Database(backend, key)


def read_stamp(backend: Backend) -> Stamp | None:
    """None for a database that is missing or has no tables yet."""
    if not backend.may_exist():
        return None
    with backend.reading() as connection:
        inspector = inspect(connection)
        tables = {*inspector.get_table_names(), *inspector.get_view_names()}
        if not tables:
            return None
        if VERSION_TABLE not in tables:
            raise OshaberiError(
                f"{backend.name} is another program's database. "
                "Point OSHABERI_DATABASE_URL elsewhere."
            )
        revision = connection.scalar(select(table(VERSION_TABLE, column("version_num"))))
        if revision not in _revisions():
            raise OshaberiError(
                f"{backend.name} was written by a newer Oshaberi. Upgrade to open it."
            )
        restoring = select(Preference.name).filter_by(**INSTALLATION._asdict(), name=RESTORING)
        key_check = connection.scalar(select(KeyCheck.sealed)) or b""
        return Stamp(str(revision), key_check, connection.scalar(restoring) is not None)


def upgrade(connection: Connection) -> None:
    """Bring the tables, or the lack of any, to the newest format."""
    settings = _alembic_settings()
    settings.attributes["connection"] = connection
    alembic.command.upgrade(settings, "head")


def restoring_folder(config: Config) -> Path:
    """Where `data restore` unpacks, while it holds the migration lock."""
    return config.folders.data / ".restoring"


def snapshots(path: Path) -> list[Path]:
    """The copies taken before migrations, with any that a crash left half written."""
    return [
        file
        for file in path.parent.glob("*")
        if file.name.lstrip(".").startswith(f"{path.name}.before-")
    ]


def integrity(path: Path) -> str:
    """`ok`, or the first fault that SQLite finds."""
    with Sqlite(path).plain() as connection:
        return str(connection.execute("PRAGMA quick_check(1)").fetchone()[0])


def _check_key(key: Key, stamp: Stamp, backend: Backend) -> None:
    try:
        key.open(stamp.key_check)
    except InvalidToken:
        raise OshaberiError(
            f"{key.origin} is not the key to {backend.name}. "
            "Use the key that the database was made with."
        ) from None


def _migrate(backend: Backend, stamp: Stamp | None, key: Key) -> None:
    backend.prepare()
    if stamp and isinstance(backend, Sqlite):
        path = backend.path
        snapshot = path.with_name(f"{path.name}.before-upgrade-from-{stamp.revision}")
        log.info("Upgrading the database. It is saved as it was in %s", snapshot)
        with replacing(snapshot, mode=0o600) as scratch:
            backend.copy_to(scratch)
    with backend.writing() as connection:
        upgrade(connection)
        if stamp is None:
            connection.execute(insert(KeyCheck).values(sealed=key.seal("oshaberi")))


def _revisions() -> list[str]:
    """The newest first."""
    scripts = ScriptDirectory.from_config(_alembic_settings())
    return [script.revision for script in scripts.walk_revisions()]


def _alembic_settings() -> alembic.config.Config:
    settings = alembic.config.Config()
    settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return settings


def _no_database(backend: Backend) -> OshaberiError:
    setting = "OSHABERI_DATABASE_URL" if backend.is_shared else "OSHABERI_HOME"
    return OshaberiError(
        f"There is no database at {backend.name} yet. Run the bot first, or check {setting}."
    )
