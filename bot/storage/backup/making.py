"""Making a backup, beside a bot that goes on answering and retraining."""

import hashlib
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile, is_zipfile

from bot.config import Config
from bot.storage import ledger, versions
from bot.storage.backup import archive, settings
from bot.storage.backup.archive import Manifest, Writer
from bot.storage.copying import replace_rows
from bot.storage.database import Database
from bot.storage.sqlite import Sqlite
from bot.storage.versions import Described
from nlp.atomic import replacing
from nlp.errors import OshaberiError

_ATTEMPTS = 3


@dataclass(frozen=True)
class Made:
    manifest: Manifest
    versions: list[str]


class _OvertakenError(Exception):
    """A version was withdrawn or deleted while it was being copied."""


def back_up(config: Config, database: Database, out: Path) -> Made:
    out.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if out.exists() and not is_zipfile(out):
        raise OshaberiError(f"{out} exists and is not a backup. Choose another --out.")
    for _ in range(_ATTEMPTS):
        try:
            with (
                replacing(out, mode=0o600) as scratch,
                tempfile.TemporaryDirectory(dir=out.parent, prefix=f".{out.name}.") as folder,
                ZipFile(scratch, "w") as zipped,
            ):
                return _write(config, database, Writer(zipped), Path(folder))
        except _OvertakenError:
            continue
    raise OshaberiError("Retrained models kept changing during the backup. Try again later.")


def _write(config: Config, database: Database, writer: Writer, folder: Path) -> Made:
    started = time.time()
    with Database(_copy(database, folder / archive.DATABASE), database.key) as copy:
        kept = _usable(config, copy)
    writer.add(archive.DATABASE, copy.path)

    values, left_out = settings.portable(config)
    (folder / archive.SETTINGS).write_text(settings.as_lines(values), encoding="utf-8")
    writer.add(archive.SETTINGS, folder / archive.SETTINGS)
    own = settings.own_models(config)
    names = {model: _add_model(config, writer, model) for model in dict.fromkeys(own.values())}
    try:
        for version in kept:
            for name, file in _files(config, version.folder):
                writer.add(f"{archive.VERSIONS}/{version.name}/{name}", file)
    except FileNotFoundError:
        raise _OvertakenError from None
    # A version's folder is deleted inside a transaction, so this waits for any that is half gone.
    if not {each.id for each in kept} <= {each.id for each in _usable(config, database)}:
        raise _OvertakenError
    # An empty ledger tells a restore that nobody has asked, and a missing one that it is lost.
    writer.add(archive.LEDGER, ledger.started(config))

    manifest = Manifest(
        time=started,
        key_origin=database.key.origin,
        key_name=archive.name_of(database.key),
        ledger=str(ledger.path(config).absolute()),
        left_out=left_out,
        models={name: names[model] for name, model in own.items()},
        files=writer.files,
    )
    writer.sign(manifest, database.key)
    return Made(manifest, [version.name for version in kept])


def _copy(database: Database, file: Path) -> Sqlite:
    """Whatever kind of database it comes from, a backup holds a SQLite file."""
    copy = Sqlite(file)
    if isinstance(database.backend, Sqlite):
        database.backend.copy_to(file)
    else:
        with closing(copy):
            replace_rows(database.backend, copy)
    return copy


def _usable(config: Config, database: Database) -> list[Described]:
    return [
        version
        for version in database.call(versions.listed, config)
        if version.state in ("active", "kept") and not version.withdrawn_at
        if version.folder.exists()
    ]


def _add_model(config: Config, writer: Writer, model: Path) -> str:
    """Its folder is named after its content, so a restore never has to overwrite another."""
    files, digest = list(_files(config, model)), hashlib.sha256()
    for name, file in files:
        with file.open("rb") as content:
            digest.update(name.encode() + hashlib.file_digest(content, "sha256").digest())
    stem = re.sub(r"\W+", "-", re.sub(r"-[0-9a-f]{12}$", "", model.name))
    folder = f"{stem}-{digest.hexdigest()[:12]}"
    for name, file in files:
        if (member := f"{archive.MODELS}/{folder}/{name}") not in writer.files:
            writer.add(member, file)
    return folder


def _files(config: Config, model: Path) -> Iterator[tuple[str, Path]]:
    """A model's files, with links followed, and never a key or settings that lie among them."""
    ours = config.folders.config.resolve()
    if ours.is_relative_to(model):
        raise OshaberiError(f"{model} holds the bot's key. Give the model a folder of its own.")
    for file in sorted(model.rglob("*")):
        name = file.relative_to(model).as_posix()
        is_private = re.search(r"(^|/)\.|\.(key|env)$", name) or file.resolve().parent == ours
        if file.is_file() and not is_private:
            yield name, file
