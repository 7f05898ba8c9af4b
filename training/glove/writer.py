"""The word2vec file: binary if it is named `.bin`, and gzipped if `.gz`."""

import gzip
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nlp.atomic import replacing
from nlp.errors import OshaberiError


def check_writable(out: Path, inputs: Iterable[Path]) -> None:
    """Fail now, and not after the training."""
    with _explained(out):
        if out.exists():
            if not out.is_file():
                raise OshaberiError(f"{out} is not a file. Give --out a name such as vectors.bin.")
            if any(map(out.samefile, inputs)):
                raise OshaberiError(f"{out} is part of the data. Give --out a path outside it.")
            if not os.access(out, os.W_OK):
                raise OshaberiError(f"{out} is read-only. Give another --out.")
        tempfile.NamedTemporaryFile(dir=out.resolve().parent, prefix=f".{out.name}.").close()


def write_vectors(out: Path, words: list[str], vectors: NDArray[np.float32]) -> None:
    name = out.name.lower()
    with (
        _explained(out),
        replacing(out.resolve()) as scratch,
        scratch.open("wb") as raw,
        # Numbers hardly compress, so a higher level only takes longer.
        gzip.GzipFile("", "wb", 1, raw, 0) if name.endswith(".gz") else nullcontext(raw) as file,
    ):
        file.writelines(_rows(words, vectors, binary=name.removesuffix(".gz").endswith(".bin")))


def _rows(words: list[str], vectors: NDArray[np.float32], *, binary: bool) -> Iterator[bytes]:
    dim = vectors.shape[1]
    yield b"%d %d\n" % (len(words), dim)
    decimals = b" ".join([b"%.6f"] * dim)
    for word, vector in zip(words, vectors, strict=True):
        numbers = vector.astype("<f4").tobytes() if binary else decimals % tuple(vector.tolist())
        yield b"%b %b\n" % (word.encode(), numbers)


@contextmanager
def _explained(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OshaberiError(f"Cannot write {out}: {error.strerror}. Check the folder.") from error
