"""Opening anyone's vector file: converted into the cache once, and memory-mapped from then on."""

import hashlib
import logging
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from nlp.device import pick_device
from nlp.errors import OshaberiError
from nlp.progress import progress
from nlp.vectors.formats import VectorFile
from nlp.vectors.space import Space
from nlp.vectors.table import Block, Table

log = logging.getLogger(__name__)

_SAMPLE_BYTES = 1 << 16


def open_vector_file(
    path: Path, cache: Path, device: str = "auto", encoding: str | None = None
) -> Space:
    pick_device(device)  # Or else a wrong device would pass for a damaged conversion below.
    version = _version(path, encoding)
    home = cache / f"{path.name[:40]}-{_digest(bytes(path.resolve()))}"
    try:
        cache.mkdir(parents=True, exist_ok=True)
        lock = FileLock(f"{home}.lock")
        try:
            held = lock.acquire(timeout=1)
        except Timeout:
            log.info("Waiting for another process to convert %s.", path)
            held = lock.acquire()
        with held:
            with suppress(OshaberiError):
                return Space(Table.open(home / version, device))
            # Older versions go first, with whatever a killed conversion left, to make room.
            shutil.rmtree(home, ignore_errors=True)
            Table.write_blocks(home / version, _read(path, encoding))
            return Space(Table.open(home / version, device))
    except OSError as error:
        raise OshaberiError(
            f"Cannot convert {path} into {cache}: {error.strerror}. "
            "Make room there, or set OSHABERI_HOME to a folder that can be written to."
        ) from error


def _version(path: Path, encoding: str | None) -> str:
    """A name that changes when the file does, found without reading gigabytes."""
    try:
        status = path.stat()
        if not path.is_file():
            raise OshaberiError(f"{path} is a folder or a pipe. Give the vector file itself.")
        with path.open("rb") as file:
            head = file.read(_SAMPLE_BYTES)
            file.seek(max(0, status.st_size - _SAMPLE_BYTES))
            tail = file.read()
    except OSError as error:
        raise OshaberiError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    return _digest(f"{status.st_size} {status.st_mtime_ns} {encoding}".encode() + head + tail)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _read(path: Path, encoding: str | None) -> Iterator[Block]:
    size, started, words = path.stat().st_size, time.monotonic(), 0
    with path.open("rb") as file, progress() as report:
        source = VectorFile(path, file, encoding)
        for block in source.blocks():
            words += len(block[0])
            done = file.tell() / size
            report(done, time.monotonic() - started, f"converting {path.name}: {words:,} words")
            yield block
    if skipped := source.skipped.total():
        reasons = ", ".join(f"{count:,} {why}" for why, count in source.skipped.items())
        log.warning("%s: skipped %d of %d lines (%s).", path, skipped, words + skipped, reasons)
