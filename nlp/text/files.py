"""Users' text files, gzipped or not, in whatever encoding they were saved."""

import gzip
import math
import zlib
from pathlib import Path

from charset_normalizer import from_bytes

from nlp.errors import OshaberiError

GZIP_MAGIC = b"\x1f\x8b"
# Only what English, Chinese and Japanese are saved in: among all code pages, short files misread.
_ENCODINGS = [
    "utf_8",
    "utf_16",
    "utf_16_le",
    "utf_32",
    "gb18030",
    "cp950",
    "cp932",
    "euc_jp",
    "cp1252",
]
# The usual limit takes kaomoji and Cornell's `+++$+++` for the mess of a wrong guess.
_MOST_MESS = 1.0


def read_text(path: Path, encoding: str | None = None) -> str:
    """The text of a file, with no byte-order mark and with `\\n` for every line ending."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise OshaberiError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    return decode_text(data, str(path), encoding)


def decode_text(data: bytes, name: str, encoding: str | None = None) -> str:
    """`read_text` for bytes that are no file of their own. Errors call them `name`."""
    if data.startswith(GZIP_MAGIC):
        data = _gunzip(data, name)
    text = _decode(data, name, encoding or detect_encoding(data, name))
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _gunzip(data: bytes, name: str) -> bytes:
    try:
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise OshaberiError(
            f"{name} is a damaged or incomplete gzip file. Copy or download it again."
        ) from error


def detect_encoding(data: bytes, name: str) -> str:
    matches = from_bytes(
        data,
        cp_isolation=_ENCODINGS,
        # English has few bytes that tell encodings apart, and the default sample misses them.
        steps=16,
        chunk_size=4096,
        threshold=math.inf,  # or sound UTF-8 with rare letters would be ruled out
        # A `charset=` in a corpus is something that somebody said, and declares nothing.
        preemptive_behaviour=False,
    )
    # Valid UTF-8 is hardly ever chance, yet a few accents can score better as half-width kana.
    match = next((each for each in matches if each.encoding == "utf_8"), matches.best())
    if match is None or (match.encoding != "utf_8" and match.chaos >= _MOST_MESS):
        raise OshaberiError(
            f"{name} is not text in a known encoding. Save it as UTF-8, or give --encoding."
        )
    return match.encoding


def _decode(data: bytes, name: str, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise OshaberiError(
            f"{name}, line {line}: not valid {encoding}. Give another --encoding, or leave it out."
        ) from error
    except (LookupError, ValueError) as error:
        raise OshaberiError(
            f"Cannot read {name}: there is no encoding called {encoding!r}. "
            "Give --encoding a name such as utf-8, gb18030 or cp932."
        ) from error
