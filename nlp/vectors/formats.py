"""Reading word2vec binary or text, GloVe and fastText `.vec`, gzipped or not, as a stream.

gensim's loader holds the whole file in memory and stops at the first odd line, so it is not used.
"""

import codecs
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import islice, takewhile
from pathlib import Path
from statistics import mode
from typing import IO, cast

import numpy as np

from nlp.errors import OshaberiError
from nlp.text.files import GZIP_MAGIC, detect_encoding
from nlp.vectors.table import Block

_CHUNK_BYTES = 1 << 20
_BLOCK_ROWS = 4096
_BAD_BYTE = "\ufffd"
_HEADER = re.compile(r"[\ufeff\s]*(\d{1,12})[ \t]+([1-9]\d{0,4})[ \t]*(?:\r?\n|\r|$)", re.ASCII)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.ASCII | re.IGNORECASE)
_ENDS_IN_NUMBERS = re.compile(r"([ \t]+[-+]?\d[-+.,\deE]*){2}[ \t]*$|[ \t]-?\d+\.\d+ ?$", re.ASCII)
# UTF-32 comes first because its little-endian mark begins with that of UTF-16.
_WIDE_MARKS = {
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
}
_OTHER_FORMATS = {
    (b"PK\x03\x04", b"BZh9", b"\xfd7zXZ"): "an archive. Unpack it, and give the file inside",
    (b"\xba\x16\x4f\x2f",): "a whole fastText model. Give the .vec file that goes with it",
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): (
        "a pickle, which is not safe to open. Export it with gensim's save_word2vec_format"
    ),
}

_Entry = tuple[str, bytes | None]  # a word and its float32 numbers, if they could be read


class VectorFile:
    """One pass over `file`. `skipped` counts, by reason, the entries that `blocks` left out."""

    def __init__(self, path: Path, file: io.BufferedReader, encoding: str | None = None) -> None:
        self.skipped: Counter[str] = Counter()
        self._path = path
        zipped = file.peek(2).startswith(GZIP_MAGIC)
        self._stream = cast(IO[bytes], gzip.GzipFile(fileobj=file) if zipped else file)
        self._encoding = encoding

    def blocks(self) -> Iterator[Block]:
        try:
            yield from self._sift(*self._recognise())
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise self._truncated("its gzip data is damaged or stops early") from error
        except UnicodeError as error:
            raise self._error(f"is not {self._encoding}. Give another --encoding") from error

    def _recognise(self) -> tuple[Iterator[_Entry], int]:
        """The entries, and how many of them the header promises."""
        head = self._stream.read(_CHUNK_BYTES)
        self._stream.seek(0)
        for magics, advice in _OTHER_FORMATS.items():
            if head.startswith(magics):
                raise self._error(f"is {advice}")
        wide = next((name for marks, name in _WIDE_MARKS.items() if head.startswith(marks)), None)
        encoding = self._encoding or wide
        text = self._preview(head, encoding or "utf-8")
        header = _HEADER.match(text)
        body = text[header.end() if header else 0 :].replace("\r", "\n")
        lines = [line for line in body.split("\n") if line.strip()][:50]
        promised, dimensions = map(int, header.groups()) if header else (0, _dimensions(lines))
        if header and not any(_ENDS_IN_NUMBERS.search(line) for line in lines[:5]):
            self._stream.seek(start := len(header[0].encode()))
            sample, _ = _split_binary(head[start:], dimensions)
            encoding = encoding or self._detect([word for word, _ in sample])
            return self._binary_entries(dimensions, encoding), promised
        if not dimensions:
            raise self._unreadable()
        encoding = encoding or self._detect(re.findall(rb"(?:^|[\r\n])(\S+)[ \t]", head))
        return self._text_entries(dimensions, encoding, header=bool(header)), promised

    def _preview(self, head: bytes, encoding: str) -> str:
        try:
            return head.decode(encoding, "replace")
        except LookupError as error:
            raise self._error(
                f"cannot be read as {encoding!r}, which is no encoding. "
                "Give --encoding a name such as utf-8, gb18030 or cp932"
            ) from error

    def _detect(self, words: list[bytes]) -> str:
        """The encoding of some words. Amid the numbers, they would be too little to go by."""
        foreign = [word.decode(errors="replace") for word in words if not word.isascii()]
        broken = sum(_BAD_BYTE in word for word in foreign)
        # word2vec cuts long words in mid-character, and such a file is still UTF-8.
        if broken <= max(1, len(foreign) / 2, len(words) / 10):
            return "utf-8"
        return detect_encoding(b"\n".join(words), str(self._path))

    def _binary_entries(self, dimensions: int, encoding: str) -> Iterator[_Entry]:
        rest = b""
        while len(rest) <= _CHUNK_BYTES and (chunk := self._stream.read(_CHUNK_BYTES)):
            entries, rest = _split_binary(rest + chunk, dimensions)
            yield from ((word.decode(encoding, "replace"), numbers) for word, numbers in entries)
        if rest.strip():
            raise self._truncated("it ends in the middle of a vector")

    def _text_entries(self, dimensions: int, encoding: str, *, header: bool) -> Iterator[_Entry]:
        # Kept on `self`, since dropping the wrapper would close the file under its owner.
        self._text = io.TextIOWrapper(self._stream, encoding, errors="replace")
        lines = (line.lstrip("\ufeff") for line in self._text if line.strip("\ufeff \t\n"))
        for line in islice(lines, int(header), None):
            fields = _fields(line)
            if len(fields) <= dimensions and not line.endswith("\n"):
                raise self._truncated("it ends in the middle of a vector")
            yield " ".join(fields[:-dimensions]), _numbers(fields, dimensions)

    def _sift(self, entries: Iterator[_Entry], promised: int) -> Iterator[Block]:
        seen: set[str] = set()
        while batch := list(islice(entries, _BLOCK_ROWS)):
            kept = {}
            for word, numbers in batch:
                if (
                    numbers is None
                    or not word
                    or not np.isfinite(np.frombuffer(numbers, "<f4")).all()
                ):
                    self.skipped["malformed"] += 1
                elif _BAD_BYTE in word:
                    self.skipped["with bad bytes"] += 1
                elif word in seen:
                    self.skipped["repeated"] += 1
                else:
                    seen.add(word)
                    kept[word] = numbers
            if kept:
                yield (
                    list(kept),
                    np.frombuffer(b"".join(kept.values()), "<f4").reshape(len(kept), -1),
                )
        if (found := len(seen) + self.skipped.total()) < promised:
            raise self._truncated(f"it has {found:,} of the {promised:,} words in its header")
        if self.skipped["with bad bytes"] > len(seen):
            raise self._error("has mostly unreadable words. Give its encoding with --encoding")
        if not seen or self.skipped["malformed"] > len(seen):
            raise self._unreadable()

    def _truncated(self, sign: str) -> OshaberiError:
        return self._error(f"is truncated: {sign}. Copy or download it again")

    def _unreadable(self) -> OshaberiError:
        return self._error(
            "does not hold word vectors. Give a word2vec, GloVe or fastText .vec file: "
            "each line is a word and equally many numbers like 0.25, with spaces between"
        )

    def _error(self, message: str) -> OshaberiError:
        return OshaberiError(f"{self._path} {message}.")


def _split_binary(data: bytes, dimensions: int) -> tuple[list[tuple[bytes, bytes]], bytes]:
    """The whole entries in `data`, and what is left over."""
    entries, start = [], 0
    while (space := data.find(b" ", start)) >= 0 and (end := space + 1 + 4 * dimensions) <= len(
        data
    ):
        # The C tool ends each entry with a newline, and gensim does not.
        entries.append((data[start:space].lstrip(b"\n"), data[space + 1 : end]))
        start = end
    return entries, data[start:]


def _fields(line: str) -> list[str]:
    # A bare `split` would also cut at U+3000 and U+00A0, which occur inside words.
    return list(filter(None, line.rstrip("\n").replace("\t", " ").split(" ")))


def _dimensions(lines: list[str]) -> int:
    """How many numbers most lines end in. The word may be a number too, or hold spaces."""
    ends = (takewhile(_NUMBER.fullmatch, reversed(_fields(line)[1:])) for line in lines)
    return mode([count for end in ends if (count := len(list(end)))] or [0])


def _numbers(fields: list[str], dimensions: int) -> bytes | None:
    if len(fields) <= dimensions:
        return None
    # GloVe has words such as `. . .`, but one that ends in a fraction is a number too many.
    last = fields[-dimensions - 1]
    if len(fields) > dimensions + 1 and _NUMBER.fullmatch(last) and not last.isdigit():
        return None
    try:
        with np.errstate(over="ignore"):
            return np.array(fields[-dimensions:], "<f4").tobytes()
    except ValueError:
        return None
