"""Tell which format a path holds, and read it."""

from pathlib import Path

from training.corpora.conversations import Corpus
from training.corpora.json_lines import read_json_lines
from training.corpora.source import Source


def read_corpus(path: Path, encoding: str | None = None) -> Corpus:
    return read_json_lines(Source.read(path, encoding))
