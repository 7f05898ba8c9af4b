"""The archive: a zip file whose manifest lists every file's hash, and is signed with the key.

A backup brings settings and models with it, so one that was altered could send the bot's tokens
elsewhere. Nothing is unpacked until the signature is right.
"""

import hashlib
import hmac
import json
import os
import re
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

from pydantic import BaseModel

from bot.storage.key import Key
from nlp.errors import OshaberiError, first_line

FORMAT = 1
MANIFEST, SIGNATURE = "manifest.json", "manifest.signature"
DATABASE, SETTINGS, LEDGER = "oshaberi.db", "settings.env", "forgotten.txt"
VERSIONS, MODELS = "versions", "models"

_PART = r"[^./\\:\0][^/\\:\0]*"  # of a path: it cannot lead up or out, on any system
_IN_A_MODEL = re.compile(rf"({VERSIONS}|{MODELS})(/{_PART}){{2,}}")
_MOST_MANIFEST_BYTES = 10_000_000
_CHUNK_BYTES = 1 << 20
# How `zipfile` and `json` tell of damage. A wild offset is an OSError, from `seek`.
_DAMAGE = (BadZipFile, EOFError, KeyError, OSError, RuntimeError, TypeError, ValueError, zlib.error)


class Content(NamedTuple):
    size: int
    sha256: str


class Manifest(BaseModel, frozen=True):
    format: int = FORMAT
    time: float  # just before the database was read
    key_origin: str
    key_name: str  # tells a wrong key from a wrong signature
    ledger: str  # where the original installation keeps it
    left_out: list[str]  # settings that are secret, or held a secret
    models: dict[str, str]  # the operator's own: from its name in the settings to its folder here
    files: dict[str, Content]


class Writer:
    def __init__(self, zipped: ZipFile) -> None:
        self._zipped = zipped
        self.files: dict[str, Content] = {}

    def add(self, name: str, file: Path) -> None:
        if not _is_allowed(name):
            raise OshaberiError(f"{file} has : or \\ in its name. Rename it to back it up.")
        with file.open("rb") as source, self._zipped.open(name, "w", force_zip64=True) as member:
            digest = hashlib.sha256()
            while chunk := source.read(_CHUNK_BYTES):
                digest.update(chunk)
                member.write(chunk)
            self.files[name] = Content(source.tell(), digest.hexdigest())

    def sign(self, manifest: Manifest, key: Key) -> None:
        text = manifest.model_dump_json(indent=1)
        self._zipped.writestr(MANIFEST, text)
        self._zipped.writestr(SIGNATURE, _signature(key, text))


class Reader:
    def __init__(self, file: Path) -> None:
        if not file.is_file():
            raise OshaberiError(f"There is no file {file}. Give one that `data backup` made.")
        self._file = file
        with self._opened() as zipped:
            self._text, self._signed = (_small(zipped, name) for name in (MANIFEST, SIGNATURE))
            if json.loads(self._text)["format"] > FORMAT:
                raise OshaberiError(f"{file} was made by a newer Oshaberi. Upgrade to restore it.")
            self.manifest = Manifest.model_validate_json(self._text)

    def verify(self, key: Key) -> None:
        manifest = self.manifest
        if manifest.key_name != name_of(key):
            raise OshaberiError(
                f"{key.origin} is not the key to {self._file}. "
                "Put the original installation's key in its place."
            )
        with self._opened() as zipped:
            if not hmac.compare_digest(self._signed.encode(), _signature(key, self._text).encode()):
                raise ValueError("its signature is wrong")
            if sorted(zipped.namelist()) != sorted({*manifest.files, MANIFEST, SIGNATURE}):
                raise ValueError("its files are not those that it lists")
            for name, content in manifest.files.items():
                member = zipped.getinfo(name)
                is_plain = stat.S_IFMT(member.external_attr >> 16) in (0, stat.S_IFREG)
                if not (is_plain and _is_allowed(name)):
                    raise ValueError(f"{name!r} is a link, or has no place in it")
                if member.file_size != content.size:
                    raise ValueError(f"{name!r} has changed")

    def unpack(self, folder: Path) -> None:
        """After `verify`."""
        for name in self.manifest.files:
            target = folder / name
            target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            target.touch(mode=0o600)
            with target.open("wb") as file:
                file.writelines(self._chunks(name))
                file.flush()
                os.fsync(file.fileno())

    def _chunks(self, name: str) -> Iterator[bytes]:
        with self._opened() as zipped, zipped.open(name) as member:
            digest = hashlib.sha256()
            while chunk := member.read(_CHUNK_BYTES):
                digest.update(chunk)
                yield chunk
            if digest.hexdigest() != self.manifest.files[name].sha256:
                raise ValueError(f"{name!r} has changed")

    @contextmanager
    def _opened(self) -> Iterator[ZipFile]:
        with self._file.open("rb") as file:
            try:
                with ZipFile(file) as zipped:
                    yield zipped
            except _DAMAGE as error:
                raise OshaberiError(
                    f"{self._file} is damaged or altered, or is no backup ({first_line(error)}). "
                    "Use another copy."
                ) from None


def name_of(key: Key) -> str:
    return key.digest("backup")


def _signature(key: Key, manifest: str) -> str:
    return key.digest(f"backup\n{manifest}")


def _is_allowed(name: str) -> bool:
    return name in (DATABASE, SETTINGS, LEDGER) or bool(_IN_A_MODEL.fullmatch(name))


def _small(zipped: ZipFile, name: str) -> str:
    with zipped.open(name) as member:
        return member.read(_MOST_MANIFEST_BYTES).decode()
