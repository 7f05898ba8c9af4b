"""Words and their vectors in one memory-mapped file, which opens at once whatever its size.

Nothing is built on opening: a word is found by bisecting an order that was sorted on writing.
"""

import struct
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np

from nlp.atomic import replacing
from nlp.device import pick_device
from nlp.errors import OshaberiError
from nlp.vectors.search import GROUP_ROWS, Search, Sketch

_FILE = "table.bin"
_MAGIC = b"oshaberi table 1"
_HEADER = struct.Struct("<16sQQQ24x")  # the magic, rows, dimensions, bytes of text
_BLOCK_ROWS = 1024

Block = tuple[Sequence[str], np.ndarray]  # some words, and a row of numbers for each


def fold(word: str) -> str:
    """What the forms of a word share: they differ in case, in width, or in `_` for a space."""
    return unicodedata.normalize("NFKC", word).casefold().replace("_", " ")


class Table:
    """Rows are numbered commonest first. `vectors` holds their raw numbers, read-only."""

    def __init__(self, data: np.ndarray, device: str) -> None:
        magic, rows, dimensions, text_bytes = _HEADER.unpack(data[: _HEADER.size].tobytes())
        groups = -(-rows // GROUP_ROWS)
        sizes = 4 * rows * dimensions, groups * GROUP_ROWS * dimensions, 8 * groups
        ends = list(accumulate([_HEADER.size, *sizes, 8 * (rows + 1), 4 * rows, text_bytes]))
        if magic != _MAGIC or ends[-1] != len(data):
            raise ValueError("not a whole table")
        vectors, codes, grain, offsets, order, self._text = np.split(data, ends)[1:-1]
        sketch = Sketch(codes.view("i1").reshape(-1, dimensions), grain.view("<f4").reshape(-1, 2))
        self.dimensions: int = dimensions
        self.vectors: np.ndarray = vectors.view("<f4").reshape(rows, dimensions)
        self.search = Search(self.vectors, sketch, pick_device(device))
        self._offsets = offsets.view("<i8")
        self._order = order.view("<i4")

    @classmethod
    def open(cls, folder: Path, device: str = "auto") -> Self:
        try:
            return cls(np.asarray(np.memmap(folder / _FILE, mode="r")), device)
        except (OSError, ValueError, struct.error) as error:
            raise OshaberiError(
                f"The word vectors in {folder} are missing or damaged. "
                "Delete that folder, and they will be made again."
            ) from error

    @staticmethod
    def write(folder: Path, words: Sequence[str], vectors: np.ndarray) -> None:
        Table.write_blocks(folder, [(words, vectors)])

    @staticmethod
    def write_blocks(folder: Path, blocks: Iterable[Block]) -> None:
        """`write` for more vectors than fit in memory."""
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(folder / _FILE) as scratch, scratch.open("wb") as file:
            file.seek(_HEADER.size)
            words, dimensions = _write_vectors(file, blocks)
            file.flush()
            _write_sketch(file, scratch, len(words), dimensions)
            text_bytes = _write_words(file, words)
            file.seek(0)
            file.write(_HEADER.pack(_MAGIC, len(words), dimensions, text_bytes))

    def __len__(self) -> int:
        return len(self.vectors)

    def word(self, row: int) -> str:
        start, end = self._offsets[row : row + 2]
        return self._text[start:end].tobytes().decode()

    def index(self, word: str) -> int | None:
        return next((row for row in self.forms(word) if self.word(row) == word), None)

    def forms(self, word: str) -> list[int]:
        """The rows that `fold` to the same as `word`, commonest first."""
        rows: list[int] = self._between(fold(word), fold(word)).tolist()
        return rows

    def starting(self, prefix: str, n: int) -> list[int]:
        """The `n` commonest rows that begin with any form of `prefix`."""
        rows = self._between(fold(prefix), fold(prefix) + "\U0010ffff")
        return sorted((np.partition(rows, n)[:n] if n < len(rows) else rows).tolist())

    def _between(self, first: str, last: str) -> np.ndarray:
        def key(row: int) -> str:
            return fold(self.word(row))

        start = bisect_left(self._order, first, key=key)
        return self._order[start : bisect_right(self._order, last, start, key=key)]


def _write_vectors(file: BinaryIO, blocks: Iterable[Block]) -> tuple[list[str], int]:
    words: list[str] = []
    dimensions = 0
    for some, vectors in blocks:
        dimensions = dimensions or vectors.shape[-1]
        if vectors.shape != (len(some), dimensions):
            raise ValueError(f"{len(some)} words of {dimensions} numbers, but got {vectors.shape}")
        words += some
        file.write(np.ascontiguousarray(vectors, "<f4").data)
    return words, dimensions


def _write_sketch(file: BinaryIO, path: Path, rows: int, dimensions: int) -> None:
    grains = []
    with path.open("rb") as written:
        written.seek(_HEADER.size)
        for start in range(0, rows, _BLOCK_ROWS):
            block = np.fromfile(written, "<f4", min(_BLOCK_ROWS, rows - start) * dimensions)
            codes, grain = Sketch.of(block.reshape(-1, dimensions))
            file.write(codes.data)
            grains.append(grain.data)
    file.writelines(grains)


def _write_words(file: BinaryIO, words: list[str]) -> int:
    offsets = np.cumsum([0, *(len(word.encode()) for word in words)], dtype="<i8")
    keys = np.array([fold(word) for word in words], dtype=object)
    file.write(offsets.data)
    file.write(keys.argsort(kind="stable").astype("<i4").data)
    return file.write("".join(words).encode())
