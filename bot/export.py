"""The log as a file. `training.corpora` reads both forms back."""

import csv
import json
from collections.abc import Iterable
from dataclasses import asdict, astuple, fields
from typing import TextIO

from bot.storage.exchanges import Logged
from nlp.text.cells import inert


def write_json_lines(rows: Iterable[Logged], file: TextIO) -> None:
    for row in rows:
        file.write(f"{json.dumps(asdict(row), ensure_ascii=False)}\n")
        file.flush()


def write_csv(rows: Iterable[Logged], file: TextIO) -> None:
    file.write("\ufeff")  # without it, Excel does not take the file for UTF-8
    # Quoting every cell keeps it whole where Excel splits on semicolons.
    writer = csv.writer(file, quoting=csv.QUOTE_ALL)
    writer.writerow(field.name for field in fields(Logged))
    writer.writerows(map(_cell, astuple(row)) for row in rows)


def _cell(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else inert(str(value))
