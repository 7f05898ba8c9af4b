"""Rows as files. `training.corpora` reads both forms back."""

import csv
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import TextIO

from nlp.text.cells import inert

Row = Mapping[str, object]


def write_json_lines(rows: Iterable[Row], file: TextIO) -> None:
    for row in rows:
        file.write(f"{json.dumps(row, ensure_ascii=False)}\n")
        file.flush()


def write_csv(rows: Iterable[Row], columns: Sequence[str], file: TextIO) -> None:
    file.write("\ufeff")  # without it, Excel does not take the file for UTF-8
    # Quoting every cell keeps it whole where Excel splits on semicolons.
    writer = csv.writer(file, quoting=csv.QUOTE_ALL)
    writer.writerow(columns)
    writer.writerows([_cell(row[column]) for column in columns] for row in rows)


def _cell(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else inert(str(value))
