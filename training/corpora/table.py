"""CSV and TSV: a prompt and its reply on each row."""

import csv
import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import dropwhile, islice
from typing import NamedTuple

from nlp.errors import OshaberiError
from nlp.text.cells import original
from training.corpora.conversations import Corpus, Pair, from_pairs
from training.corpora.records import TRAINABLE, is_trainable, normalise, pair_fields
from training.corpora.source import Source

# The comma is last, and so loses a tie: prose is full of them.
_DELIMITERS = "\t;|,"
_SAMPLE_ROWS = 50
_MOST_TITLE_ROWS = 5
_EXPORT_COLUMNS = {"platform", "prompt", "reply", TRAINABLE}


class _Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[int]:
        """The columns that hold something. Spreadsheets pad rows with empty cells."""
        return [column for column, cell in enumerate(self.cells) if cell.strip()]


def read_table(source: Source) -> Corpus:
    delimiter = max(_DELIMITERS, key=lambda delimiter: _fit(source, delimiter))
    rows = list(_rows(source, delimiter))
    if (at := _find_header(rows)) is not None:
        return _read_named(source, rows[at], rows[at + 1 :])
    return Corpus(from_pairs(_read_unnamed(source, rows)))


def _read_named(source: Source, header: _Row, rows: list[_Row]) -> Corpus:
    names = [normalise(cell) for cell in header.cells]
    columns = [names.index(name) for name in pair_fields(names) or ()]
    consent = names.index(TRAINABLE) if TRAINABLE in names else None
    exported = _EXPORT_COLUMNS.issubset(names)
    pairs: list[Pair] = []
    untrainable = 0
    for row in rows:
        if row.cells == header.cells:  # Files that were joined repeat their header.
            continue
        _check_width(source, row, least=max(*columns, consent or 0) + 1, most=len(names))
        if consent is not None and not is_trainable(row.cells[consent], source, row.line):
            untrainable += 1
            continue
        prompt, reply = (row.cells[column] for column in columns)
        if exported:
            prompt, reply = original(prompt), original(reply)
        pairs.append((prompt, reply))
    return Corpus(from_pairs(pairs), untrainable)


def _read_unnamed(source: Source, rows: list[_Row]) -> Iterator[Pair]:
    body = list(dropwhile(lambda row: len(row.filled) < 2, rows))
    if not body:
        return
    if len(body[0].filled) > 2:
        raise source.error(
            body[0].line,
            f"cannot tell which of {len(body[0].filled)} columns to read. "
            "Name two of them `prompt` and `reply` in a header row.",
        )
    prompt, reply = body[0].filled
    for row in body:
        _check_width(source, row, least=reply + 1, most=reply + 1)
        yield row.cells[prompt], row.cells[reply]


def _check_width(source: Source, row: _Row, *, least: int, most: int) -> None:
    if len(row.cells) < least or row.filled[-1] >= most:
        raise source.error(
            row.line,
            f"expected {most} columns and found {len(row.cells)}. "
            "Complete the row, or put double quotes around text that holds the separator.",
        )


def _find_header(rows: list[_Row]) -> int | None:
    top = rows[: _MOST_TITLE_ROWS + 1]
    return next((at for at, row in enumerate(top) if pair_fields(row.cells)), None)


def _fit(source: Source, delimiter: str) -> tuple[bool, int]:
    """How well a delimiter explains the first rows: whether it finds a header, how many it splits.

    `csv.Sniffer` goes by how often a character occurs, which the commas of prose lead astray.
    """
    rows: list[_Row] = []
    with suppress(OshaberiError):
        rows.extend(islice(_rows(source, delimiter), _SAMPLE_ROWS))
    return _find_header(rows) is not None, sum(len(row.filled) > 1 for row in rows)


def _rows(source: Source, delimiter: str) -> Iterable[_Row]:
    if delimiter != "\t":
        return _parse(source, delimiter, quoted=True)
    # Spreadsheets quote their TSV. Scripts mostly do not, and then a quote is only text.
    with suppress(OshaberiError):
        return list(_parse(source, delimiter, quoted=True))
    return _parse(source, delimiter, quoted=False)


def _parse(source: Source, delimiter: str, *, quoted: bool) -> Iterator[_Row]:
    """The rows that are not empty, each with the line that it begins on."""
    reader = csv.reader(
        io.StringIO(source.text),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    line = 1
    try:
        for cells in reader:
            if (row := _Row(line, cells)).filled:
                yield row
            line = reader.line_num + 1
    except csv.Error as error:
        raise source.error(
            line, f'broken quoting ({error}). Close each quote, and write "" for one inside text.'
        ) from error
