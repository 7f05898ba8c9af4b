"""A file of texts, written again as CSV with the classifier's columns added."""

import csv
import re
from collections.abc import Iterable
from typing import TextIO

from nlp.sentiment.classifier import Verdict
from nlp.text.cells import inert
from training.sentiment.sheet import Sheet

_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")


def write_labelled(
    file: TextIO, sheet: Sheet, labels: list[str], verdicts: Iterable[Verdict]
) -> None:
    added = ["predicted_label", *(f"score_{label}" for label in labels)]
    # A file that has been labelled before gets its new verdicts in place of the old.
    kept = [column for column, name in enumerate(sheet.names) if name not in added]
    writer = csv.writer(file, lineterminator="\n")

    def write(cells: list[str], more: list[str]) -> None:
        row = [*(cells[column] for column in kept), *more]
        writer.writerow(cell if _NUMBER.fullmatch(cell) else inert(cell) for cell in row)

    write(sheet.names, added)
    for row, verdict in zip(sheet.rows, verdicts, strict=True):
        write(row.cells, [verdict.label, *(f"{verdict.scores[label]:.4f}" for label in labels)])
