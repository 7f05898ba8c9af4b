"""Reading the test sets: word pairs that people scored, and analogy questions."""

import csv
import logging
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from nlp.errors import OshaberiError
from nlp.text.files import read_text

log = logging.getLogger(__name__)

# The first that fits best wins, so the comma follows those that allow a decimal comma.
_DELIMITERS = "\t;|, "
_SCORE = re.compile(r"[-+－]?(\d+[.,．]?\d*|[.,．]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_UNSCORED = re.compile(r"\w[\t;|,]\w+[\t;|,](nan|n/?a|inf(inity)?|#.*|)([\t;|,]|$)", re.IGNORECASE)
_PLAIN = str.maketrans(",．－", "..-")  # Full-width digits are digits to `float` already.


class Pair(NamedTuple):
    a: str
    b: str
    score: float


class Question(NamedTuple):
    """`a` is to `b` as `c` is to `expected`."""

    section: str
    a: str
    b: str
    c: str
    expected: str


def read_pairs(path: Path, encoding: str | None = None) -> list[Pair]:
    lines = _lines(path, encoding)
    pairs = max((_pairs(lines, delimiter) for delimiter in _DELIMITERS), key=len)
    first = min(pairs, default=0)
    # Above the first pair are titles and a header, unless it is a pair that lacks its score.
    skipped = [
        at for at in lines if at not in pairs and (at > first or _UNSCORED.search(lines[at]))
    ]
    if len(pairs) <= len(skipped):
        raise OshaberiError(
            f"{path} is not a list of word pairs. Put two words and then a score on each line, "
            "separated by tabs or commas."
        )
    _warn(path, skipped, "two words and a score")
    return list(pairs.values())


def read_questions(path: Path, encoding: str | None = None) -> list[Question]:
    section, questions, skipped = "", [], []
    for number, line in _lines(path, encoding).items():
        if line.lstrip().startswith(":"):
            section = line.strip(": \t,;")
        elif words := _four_words(line):
            questions.append(Question(section, *words))
        else:
            skipped.append(number)
    if section:  # In a file with sections, what comes before the first is a title.
        questions = [question for question in questions if question.section]
    if len(questions) <= len(skipped):
        raise OshaberiError(
            f"{path} is not a list of analogies. Put four words on each line, "
            "such as `Athens Greece Oslo Norway`."
        )
    _warn(path, skipped, "four words")
    return questions


def _lines(path: Path, encoding: str | None) -> dict[int, str]:
    """By their numbers, the lines that are neither comments nor a spreadsheet's empty rows."""
    numbered = enumerate(read_text(path, encoding).split("\n"), 1)
    return {
        number: line
        for number, line in numbered
        if line.strip(f'{_DELIMITERS}"') and not line.startswith("#")
    }


def _pairs(lines: dict[int, str], delimiter: str) -> dict[int, Pair]:
    rows = {number: _cells(line, delimiter) for number, line in lines.items()}
    layouts = Counter(filter(None, map(_layout, rows.values())))
    if not layouts:
        return {}
    a, b, score = max(layouts, key=layouts.__getitem__)
    return {
        number: Pair(row[a], row[b], float(row[score].translate(_PLAIN)))
        for number, row in rows.items()
        if len(row) > score and row[a] and row[b] and _SCORE.fullmatch(row[score])
    }


def _layout(row: list[str]) -> tuple[int, int, int] | None:
    """The columns of the first two words and the number after them. An index may come first."""
    numbers = [column for column, cell in enumerate(row) if _SCORE.fullmatch(cell)]
    words = [column for column, cell in enumerate(row) if cell and column not in numbers]
    later = [column for column in numbers if len(words) > 1 and column > words[1]]
    return (words[0], words[1], later[0]) if later else None


def _four_words(line: str) -> list[str] | None:
    splits = (list(filter(None, _cells(line, delimiter))) for delimiter in _DELIMITERS)
    return next((words for words in splits if len(words) == 4), None)


def _cells(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return line.split()
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []
    return [cell.strip() for cell in cells]


def _warn(path: Path, skipped: list[int], wanted: str) -> None:
    if skipped:
        message = "%s: skipped %d lines that are not %s. The first is line %d."
        log.warning(message, path, len(skipped), wanted, skipped[0])
