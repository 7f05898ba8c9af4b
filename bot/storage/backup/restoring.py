"""Restoring a backup.

It is unpacked and brought up to date in a folder of its own. Then one transaction puts its rows in
place of the old ones, and the files follow. A kill before that commit changes nothing. After it,
the database refuses to open until the restore is run again.
"""

import json
import math
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from sqlalchemy import update

from bot.config import Config, environment, read_env_file
from bot.storage import entries, ledger, opening, preferences, versions
from bot.storage.backend import Backend, Purpose
from bot.storage.backup import archive, erasures, settings
from bot.storage.backup.archive import Manifest, Reader
from bot.storage.copying import replace_rows
from bot.storage.database import Database, Transaction
from bot.storage.key import Key, key_path, load_key
from bot.storage.log import timestamp
from bot.storage.preferences import INSTALLATION
from bot.storage.schema import Version
from bot.storage.sqlite import Sqlite
from nlp.errors import OshaberiError
from nlp.fetch import ADAPTER_CONFIG

_KEY_SETTING = "OSHABERI_ENCRYPTION_KEY"
_BUSY: dict[Purpose, str] = {
    "run": "The bot is running on {}. Stop it first.",
    "retrain": "A retraining is running on {}. Wait for it to end.",
}
_BASE = "base_model_name_or_path"  # in an adapter's config
_OF_A_VERSION = re.compile(r"\.?(en|zh|ja)-\d+(\.html.*)?")


@dataclass(frozen=True)
class Restored:
    manifest: Manifest
    database: str
    people: int  # who were forgotten, or opted out, after the backup was made
    versions: list[str]
    added: list[str]  # settings that this installation lacked
    overruled: list[str]  # and those that it has otherwise
    missing: list[str]  # secrets that it still lacks


def restore(
    config: Config, env_file: Path, file: Path, ledgers: Sequence[Path], *, overwrite: bool
) -> Restored:
    reader = Reader(file)
    key, manifest = _key(config, reader.manifest), reader.manifest
    reader.verify(key)
    with closing(opening.backend_for(config)) as target, _alone(config, target) as home:
        _check_target(config, target, overwrite=overwrite)
        unpacked = home / "data"
        reader.unpack(unpacked)

        moved = _places_of_models(config, manifest)
        saved = read_env_file(unpacked / archive.SETTINGS)
        wanted = settings.relocated(saved, moved)
        added = settings.lacking(config, saved, wanted)
        existing = read_env_file(env_file) if env_file.exists() else {}
        merged = Config.parse(existing | added | environment())
        staged = merged.model_copy(update={"home": home, "database_url": None})

        lines = erasures.collect(config, target, manifest, unpacked, ledgers)
        with _upgraded(file, staged, key) as database:
            people = database.call(_catch_up, staged, manifest, lines, moved)
            ledger.add(config, lines)
            replace_rows(database.backend, target)

        names = _put_models_in_place(config, unpacked, manifest, moved)
        settings.append(env_file, added, f"From the backup of {timestamp(manifest.time)}")
        with Database(target, key) as database:
            database.call(preferences.write, INSTALLATION, opening.RESTORING, None)
            target.scrub()
    values, secrets = settings.portable(merged)
    overruled = [name for name, text in wanted.items() if values.get(name) != text]
    missing = [name for name in manifest.left_out if name not in (*secrets, _KEY_SETTING)]
    return Restored(manifest, target.name, people, names, list(added), overruled, missing)


def _key(config: Config, manifest: Manifest) -> Key:
    if not (config.encryption_key or key_path(config).exists()):
        raise OshaberiError(
            f"A backup needs its key, which was in {manifest.key_origin!r}. "
            f"Copy it to {key_path(config)}, or set {_KEY_SETTING}."
        )
    return load_key(config, create=False)


@contextmanager
def _alone(config: Config, target: Backend) -> Iterator[Path]:
    """Every lock, and an empty home folder to work in. Other commands wait meanwhile."""
    with ExitStack() as held:
        held.enter_context(target.lock("migrate").acquire(timeout=math.inf))
        # In a move to PostgreSQL, the old file's bot would be using the same models.
        left = Sqlite(config.database_path)
        backends = [target, left] if target.is_shared and left.may_exist() else [target]
        for backend, (purpose, message) in product(backends, _BUSY.items()):
            try:
                held.enter_context(backend.lock(purpose))
            except TimeoutError:
                raise OshaberiError(message.format(backend.name)) from None
        home = opening.restoring_folder(config)
        shutil.rmtree(home, ignore_errors=True)
        home.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        home.mkdir(mode=0o700)
        held.callback(shutil.rmtree, home)
        yield home


def _check_target(config: Config, target: Backend, *, overwrite: bool) -> None:
    """Another program's database and a newer one are refused, whatever the operator says."""
    stamp = opening.read_stamp(target)
    if overwrite or (stamp and stamp.is_half_restored):
        return
    if stamp:
        raise OshaberiError(f"{target.name} is in use already. Give --overwrite to replace it.")
    if _files_of_versions(config):
        raise OshaberiError(
            f"{config.folders.data} holds retrained models. Give --overwrite to replace them."
        )


def _upgraded(file: Path, staged: Config, key: Key) -> Database:
    backend = Sqlite(staged.database_path)
    backend.name = str(file)
    with closing(backend):
        opening.read_stamp(backend)
        with backend.writing() as connection:
            opening.upgrade(connection)
    return Database(backend, key)


def _catch_up(
    tx: Transaction,
    staged: Config,
    manifest: Manifest,
    lines: set[ledger.Line],
    moved: Mapping[str, str],
) -> int:
    people = erasures.carry_out(tx, lines, manifest)
    entries.end_where(tx, "stale")  # the original may well have answered them since
    for old, new in moved.items():
        tx.session.execute(update(Version).filter_by(base=old).values(base=new))
    versions.mark_withdrawn(tx, staged)
    versions.purge(tx, staged, at_once=True)
    preferences.write(tx, INSTALLATION, opening.RESTORING, "begun")
    return people


def _places_of_models(config: Config, manifest: Manifest) -> dict[str, str]:
    """New names for the operator's own models, except those that are still in use here."""
    folder, here = config.folders.data.absolute() / archive.MODELS, settings.own_models(config)
    return {old: str(folder / new) for old, new in manifest.models.items() if old not in here}


def _put_models_in_place(
    config: Config, unpacked: Path, manifest: Manifest, moved: Mapping[str, str]
) -> list[str]:
    """Returns the names of the versions."""
    for file in unpacked.glob(f"*/*/{ADAPTER_CONFIG}"):
        adapter = json.loads(file.read_bytes())
        if base := moved.get(adapter.get(_BASE)):
            file.write_text(json.dumps(adapter | {_BASE: base}, indent=2), encoding="utf-8")
    for old in (*_files_of_versions(config), *opening.snapshots(config.database_path)):
        if old.is_dir():
            shutil.rmtree(old)
        else:
            old.unlink()
    restored = sorted(unpacked.glob(f"{archive.VERSIONS}/*"))
    moves = {folder: versions.folder(config) / folder.name for folder in restored}
    moves |= {unpacked / archive.MODELS / manifest.models[old]: Path(moved[old]) for old in moved}
    for folder, place in moves.items():
        place.parent.mkdir(mode=0o700, exist_ok=True)
        if not place.exists():
            shutil.move(folder, place)
    return [folder.name for folder in restored]


def _files_of_versions(config: Config) -> list[Path]:
    """The rows that said whom they learnt from are being replaced, so they cannot stay."""
    folders = versions.folder(config), versions.reports_folder(config)
    return [
        file for each in folders for file in each.glob("*") if _OF_A_VERSION.fullmatch(file.name)
    ]
