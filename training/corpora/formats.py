"""Tell which format a path holds, and read it."""

import re
import zipfile
import zlib
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from nlp.errors import OshaberiError
from nlp.text.files import decode_text
from training.corpora.aligned import ALIGNED_FILES, read_aligned
from training.corpora.chatterbot import read_chatterbot
from training.corpora.conversations import Corpus
from training.corpora.cornell import CORNELL_FILES, read_cornell
from training.corpora.json_lines import read_json_lines
from training.corpora.source import Source
from training.corpora.table import read_table

_TWO_FILE_FORMATS: dict[tuple[str, str], Callable[[Source, Source], Corpus]] = {
    CORNELL_FILES: read_cornell,
    ALIGNED_FILES: read_aligned,
}
_YAML_SUFFIXES = (".yml", ".yaml")
_YAML_KEY = re.compile(r"^conversations:", re.MULTILINE)
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')

_Opener = Callable[[Path], Source]


def read_corpus(path: Path, encoding: str | None = None) -> Corpus:
    """Read a file, folder or zip in any known format. `encoding` overrules detection."""
    try:
        corpus = _read_path(path, encoding)
    except OSError as error:
        raise OshaberiError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    # An export in which nobody has consented is sound, and the caller may have other files.
    if not corpus.conversations and not corpus.untrainable:
        raise OshaberiError(
            f"{path} holds no prompt with a reply. Give a JSON Lines, CSV, TSV or YAML file, or a "
            "folder with Cornell's files, user.txt and system.txt, or ChatterBot YAML."
        )
    return corpus


def _read_path(path: Path, encoding: str | None) -> Corpus:
    open_file = partial(Source.read, encoding=encoding)
    if path.is_dir():
        files = [file for file in path.rglob("*") if _is_wanted(file.relative_to(path))]
        return _read_folder(files, open_file)
    if _plain_name(path).endswith(".zip"):
        return _read_zip(path, encoding)
    for names in _TWO_FILE_FORMATS:
        if _plain_name(path) in names and path.exists():
            others = (file for file in path.parent.iterdir() if _plain_name(file) in names)
            return _read_folder([*others, path], open_file)
    return _read_file(open_file(path))


def _read_file(source: Source) -> Corpus:
    name = _plain_name(Path(source.name))
    if name.endswith((".csv", ".tsv")):
        return read_table(source)
    if name.endswith(_YAML_SUFFIXES):
        return read_chatterbot(source)
    if name.endswith((".jsonl", ".ndjson", ".json")) or _JSON_START.match(source.text):
        return read_json_lines(source)
    return read_chatterbot(source) if _YAML_KEY.search(source.text) else read_table(source)


def _read_zip(path: Path, encoding: str | None) -> Corpus:
    try:
        with zipfile.ZipFile(path) as archive:
            members = {path / name: name for name in archive.namelist() if _is_wanted(Path(name))}

            def open_member(file: Path) -> Source:
                name = str(file)
                return Source(name, decode_text(archive.read(members[file]), name, encoding))

            return _read_folder(sorted(members), open_member)
    # zipfile raises RuntimeError for a password, and for a compression method that it lacks.
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise OshaberiError(
            f"Cannot unpack {path}: {error}. Download it again, or unpack it and give the folder."
        ) from error


def _read_folder(files: Iterable[Path], open_file: _Opener) -> Corpus:
    """Read every two-file corpus and every YAML file. Anything else is a README or the like."""
    # Keyed without `.gz`, so that a file lying beside its own gzipped copy is read once.
    found = {file.with_name(_plain_name(file)): file for file in files}
    parts: list[Corpus] = []
    for key, file in sorted(found.items()):
        if key.suffix in _YAML_SUFFIXES:
            parts.append(read_chatterbot(open_file(file)))
        for names, read in _TWO_FILE_FORMATS.items():
            if key.name not in names:
                continue
            first, second = (key.with_name(name) for name in names)
            other = second if key == first else first
            if other not in found:
                raise OshaberiError(f"{file} needs {other.name}. Put both in the same folder.")
            if key == first:
                parts.append(read(open_file(file), open_file(found[second])))
    return Corpus([conversation for part in parts for conversation in part.conversations])


def _is_wanted(relative: Path) -> bool:
    """Not hidden, which leaves out macOS's `._` shadows of each file too."""
    return not any(part.startswith((".", "__MACOSX")) for part in relative.parts)


def _plain_name(path: Path) -> str:
    return path.name.lower().removesuffix(".gz")
