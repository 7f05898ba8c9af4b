"""The lines of plain text files, and the turns of dialogue corpora."""

import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from nlp.errors import OshaberiError
from nlp.text.files import read_text
from training.corpora import read_corpus
from training.corpora.aligned import ALIGNED_FILES
from training.corpora.cornell import CORNELL_FILES
from training.corpora.records import pair_fields

log = logging.getLogger(__name__)

_HALVES = {name: names for names in (ALIGNED_FILES, CORNELL_FILES) for name in names}
_YAML = (".yml", ".yaml")
_CORPUS_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".zip", *_YAML)
_JSON_OR_YAML = re.compile(r'\A\s*(\[\s*)?\{\s*"|^conversations:\s*[-\[#]', re.MULTILINE)
_HEADER_WITHIN_LINES = 6
_CHARACTERS_PER_STRAY_NUL = 1000  # in compressed data, one byte in 256 is NUL


def input_files(paths: Iterable[Path]) -> list[Path]:
    """The files to read: those given, those in the folders given, and the other half of a pair."""
    files: dict[Path, Path] = {}
    for path in paths:
        try:
            path.stat()
            found = _within(path) if path.is_dir() else _with_other_half(path)
        except OSError as error:
            raise OshaberiError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
        files |= {file.resolve(): file for file in found}
    return list(files.values())


def read_files(files: Iterable[Path], encoding: str | None) -> Iterator[list[str]]:
    """The lines of each text, or the turns of each corpus."""
    pairs_read = set()
    for file in files:
        if halves := _HALVES.get(_plain_name(file)):
            if (file.parent.resolve(), halves) in pairs_read:
                continue
            pairs_read.add((file.parent.resolve(), halves))
        yield _lines(file, encoding)


def _lines(file: Path, encoding: str | None) -> list[str]:
    if not _named_as_corpus(file):
        text = read_text(file, encoding)
        if text.count("\0") > 1 + len(text) // _CHARACTERS_PER_STRAY_NUL:
            raise OshaberiError(f"{file} is not plain text. Leave it out, or give --encoding.")
        lines = text.split("\n")
        # Our export under any name is still a corpus: as text, its untrainable rows would count.
        if not (_JSON_OR_YAML.search(text) or _has_header(lines)):
            return lines
    corpus = read_corpus(file, encoding)
    if corpus.untrainable:
        log.info("%s: skipped %d rows that are not trainable", file, corpus.untrainable)
    return [turn for conversation in corpus.conversations for turn in conversation]


def _has_header(lines: list[str]) -> bool:
    """Whether a line near the top names a prompt and a reply, and is a row of names, not prose."""
    top = filter(re.compile(r"\w").search, lines)
    rows = (re.split(r"[\t;|,]", next(top, "")[:1000]) for _ in range(_HEADER_WITHIN_LINES))
    return any(pair_fields(row) and all(len(cell.split()) <= 3 for cell in row) for row in rows)


def _within(folder: Path) -> list[Path]:
    # Keyed without `.gz`, so that a file lying beside its own gzipped copy is read once.
    files = {
        file.with_name(file.name.removesuffix(".gz")): file
        for file in sorted(folder.rglob("*"))
        if file.is_file()
        and not any(part.startswith((".", "__MACOSX")) for part in file.relative_to(folder).parts)
    }.values()
    # What lies beside a corpus that comes as a folder is its README and its metadata.
    homes = {
        file.parent
        for file in files
        if _plain_name(file) in _HALVES or _plain_name(file).endswith(_YAML)
    }
    extras = [file for file in files if file.parent in homes and not _named_as_corpus(file)]
    if extras:
        names = ", ".join(file.name for file in extras)
        log.warning("Left out as a corpus's notes: %s. Give them by name to train on them.", names)
    return [file for file in files if file not in extras]


def _with_other_half(file: Path) -> list[Path]:
    if halves := _HALVES.get(_plain_name(file)):
        return [file, *(other for other in file.parent.iterdir() if _plain_name(other) in halves)]
    return [file]


def _named_as_corpus(file: Path) -> bool:
    return _plain_name(file) in _HALVES or _plain_name(file).endswith(_CORPUS_SUFFIXES)


def _plain_name(file: Path) -> str:
    return file.name.lower().removesuffix(".gz")
