"""CSV and TSV: the rows of any table, and tables with a prompt and its reply on each row."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import dropwhile, islice
from typing import NamedTuple

from nlp.errors import OshaberiError
from nlp.text.cells import original
from training.corpora.conversations import Corpus, Pair, from_pairs
from training.corpora.records import EXPORT_FIELDS, TRAINABLE, is_trainable, normalise, pair_fields
from training.corpora.source import Source

# The comma is last, and so loses a tie: prose is full of them.
_DELIMITERS = "\t;|,"
_SAMPLE_ROWS = 50
_MOST_TITLE_ROWS = 5


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[int]:
        """The columns that hold something. Spreadsheets pad rows with empty cells."""
        return [column for column, cell in enumerate(self.cells) if cell.strip()]


HeaderTest = Callable[[list[str]], object]  # true of the cells of a header


def read_rows(source: Source, is_header: HeaderTest) -> tuple[Row | None, list[Row]]:
    """The header and the rows below it, or no header and every row."""
    delimiter = max(_DELIMITERS, key=lambda delimiter: _fit(source, delimiter, is_header))
    rows = list(_rows(source, delimiter))
    if (at := _find_header(rows, is_header)) is None:
        return None, rows
    # Files that were joined repeat their header.
    return rows[at], [row for row in rows[at + 1 :] if row.cells != rows[at].cells]


def read_table(source: Source) -> Corpus:
    header, rows = read_rows(source, pair_fields)
    if header:
        return _read_named(source, header, rows)
    return Corpus(from_pairs(_read_unnamed(source, rows)))


def _read_named(source: Source, header: Row, rows: list[Row]) -> Corpus:
    names = [normalise(cell) for cell in header.cells]
    columns = [names.index(name) for name in pair_fields(names) or ()]
    consent = names.index(TRAINABLE) if TRAINABLE in names else None
    exported = EXPORT_FIELDS.issubset(names)
    pairs: list[Pair] = []
    untrainable = 0
    for row in rows:
        check_width(source, row, least=max(*columns, consent or 0) + 1, most=len(names))
        if consent is not None and not is_trainable(row.cells[consent], source, row.line):
            untrainable += 1
            continue
        prompt, reply = (row.cells[column] for column in columns)
        if exported:
            prompt, reply = original(prompt), original(reply)
        pairs.append((prompt, reply))
    return Corpus(from_pairs(pairs), untrainable, exported)


def _read_unnamed(source: Source, rows: list[Row]) -> Iterator[Pair]:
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
        check_width(source, row, least=reply + 1, most=reply + 1)
        yield row.cells[prompt], row.cells[reply]


def check_width(source: Source, row: Row, *, least: int, most: int) -> None:
    if len(row.cells) < least or row.filled[-1] >= most:
        raise source.error(
            row.line,
            f"expected {most} columns and found {len(row.cells)}. "
            "Complete the row, or put double quotes around text that holds the separator.",
        )


def _find_header(rows: list[Row], is_header: HeaderTest) -> int | None:
    top = rows[: _MOST_TITLE_ROWS + 1]
    return next((at for at, row in enumerate(top) if is_header(row.cells)), None)


def _fit(source: Source, delimiter: str, is_header: HeaderTest) -> tuple[bool, int]:
    """How well a delimiter explains the first rows: whether it finds a header, how many it splits.

    `csv.Sniffer` goes by how often a character occurs, which the commas of prose lead astray.
    """
    rows: list[Row] = []
    with suppress(OshaberiError):
        rows.extend(islice(_rows(source, delimiter), _SAMPLE_ROWS))
    at = _find_header(rows, is_header)
    if at is not None and len(rows[at].cells) == 1:  # in one column, what splits a row is text
        return True, -sum(len(row.cells) > 1 for row in rows)
    return at is not None, sum(len(row.filled) > 1 for row in rows)


def _rows(source: Source, delimiter: str) -> Iterable[Row]:
    if delimiter != "\t":
        return _parse(source, delimiter, quoted=True)
    # Spreadsheets quote their TSV. Scripts mostly do not, and then a quote is only text.
    with suppress(OshaberiError):
        return list(_parse(source, delimiter, quoted=True))
    return _parse(source, delimiter, quoted=False)


def _parse(source: Source, delimiter: str, *, quoted: bool) -> Iterator[Row]:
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
            if (row := Row(line, cells)).filled:
                yield row
            line = reader.line_num + 1
    except csv.Error as error:
        raise source.error(
            line, f'broken quoting ({error}). Close each quote, and write "" for one inside text.'
        ) from error
