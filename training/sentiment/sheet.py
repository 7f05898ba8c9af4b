"""A file of texts, labelled or not: CSV, TSV or JSON Lines, and which column holds what."""

import json
from collections import Counter
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path
from typing import Self

from nlp.errors import OshaberiError
from training.corpora.records import normalise
from training.corpora.source import Source
from training.corpora.table import Row, check_width, read_rows
from training.sentiment.options import Layout

# The most telling names come first: beside `sentiment`, a `category` is a topic.
_USUAL_NAMES = {
    "text": "text review reviewtext sentence content comment tweet tweettext post message body "
    "weibo 文本 内容 內容 评论 評論 评论内容 微博 微博内容 微博中文内容 正文 句子 "
    "テキスト 本文 文章 文 レビュー コメント",
    "label": "label labels sentiment polarity emotion class target category rating stars "
    "标签 標籤 情感 情感倾向 情感标签 情绪 情緒 类别 類別 分类 分類 ラベル 感情 極性 評価",
}


@dataclass(frozen=True)
class Sheet:
    source: Source
    names: list[str]
    rows: list[Row]  # each as wide as `names`
    layout: Layout

    @classmethod
    def read(cls, path: Path, layout: Layout) -> Self:
        source = Source.read(path, layout.encoding)
        if path.name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson", ".json")):
            names, rows = _records(source)
        else:
            names, rows = _table(source, layout)
        if not rows:
            raise OshaberiError(f"{path} holds no texts. Give a CSV, TSV or JSON Lines file.")
        return cls(source, names, rows, layout)

    def texts(self) -> list[str]:
        column = self._column("text", self.layout.text_column)
        return [row.cells[column] for row in self.rows]

    def labels(self) -> list[str]:
        column = self._column("label", self.layout.label_column)
        for row in self.rows:
            if not row.cells[column].strip():
                raise self.source.error(row.line, "there is no label. Add one, or remove the row.")
        return [row.cells[column] for row in self.rows]

    def _column(self, role: str, chosen: str | None) -> int:
        column = _find(self.names, role, chosen)
        if column is None and not chosen:
            other = "label" if role == "text" else "text"
            taken = _find(self.names, other, getattr(self.layout, f"{other}_column"))
            rest = [at for at in _filled(self.rows) if at != taken]
            if len(rest) == 2 and taken is None:
                label, text = _label_first(self.rows, rest)
                column = text if role == "text" else label
            elif len(rest) == 1 and (role == "text" or taken is not None):
                column = rest[0]
        if column is None:
            raise OshaberiError(
                f"{self.source.name} has no column called {chosen or role}. "
                f"Give --{role}-column one of: {', '.join(filter(None, self.names))[:200]}."
            )
        return column


def _find(names: list[str], role: str, chosen: str | None) -> int | None:
    plain = [normalise(name) for name in names]
    wanted = [normalise(chosen)] if chosen else _USUAL_NAMES[role].split()
    return next((plain.index(name) for name in wanted if name in plain), None)


def _filled(rows: list[Row]) -> list[int]:
    return sorted({column for row in rows for column in row.filled})


def _label_first(rows: list[Row], columns: list[int]) -> list[int]:
    """Texts have letters, unlike ids and dates; seldom repeat, unlike labels; and say the most."""

    def likeness_to_text(column: int) -> tuple[bool, bool, int]:
        cells = [cell for row in rows if (cell := row.cells[column].strip())]
        letters = {cell: "".join(filter(str.isalpha, cell)) for cell in cells}
        lettered = sum(bool(letters[cell]) for cell in cells)
        said = len("".join(letters.values()).encode())
        return 2 * lettered > len(cells), 2 * len(letters) > len(cells), said

    return sorted(columns, key=likeness_to_text)


def _table(source: Source, layout: Layout) -> tuple[list[str], list[Row]]:
    def names_text(cells: list[str]) -> bool:
        return _find(cells, "text", layout.text_column) is not None

    def names_more(cells: list[str]) -> bool:
        return names_text(cells) and sum(bool(cell.strip()) for cell in cells) > 1

    header, rows = read_rows(source, names_text)
    if header and len(header.filled) == 1 and (below := read_rows(source, names_more))[0]:
        header, rows = below  # that was a title, such as 微博 or Review
    if header is None and 2 * sum(len(row.filled) > 1 for row in rows) > len(rows):
        rows = list(dropwhile(lambda row: len(row.filled) < 2, rows))  # titles
    if not rows:
        return [], []
    width = len((header or rows[0]).cells)
    for row in rows:
        check_width(source, row, least=1 if header else width, most=width)
    rows = [Row(row.line, (row.cells + [""] * width)[:width]) for row in rows]
    if header is None and _begins_with_names(rows):
        header, *rows = rows
    return header.cells if header else [str(number + 1) for number in range(width)], rows


def _begins_with_names(rows: list[Row]) -> bool:
    """Whether the first row heads a column of labels or numbers with something that is neither."""
    for first, *below in zip(*(row.cells for row in rows), strict=True):
        counts = Counter(cell.strip() for cell in below)
        regular = 2 * len(counts) <= len(below) or all(cell.isdigit() for cell in counts)
        if below and regular and first.strip() not in counts and not first.strip().isdigit():
            return True
    return False


def _records(source: Source) -> tuple[list[str], list[Row]]:
    records = {}
    for number, line in source.lines():
        try:
            record = json.loads(line.removeprefix("\ufeff"))
        except json.JSONDecodeError:
            record = None
        if not isinstance(record, dict):
            raise source.error(number, 'not JSON Lines. Put one whole {"text": ...} on each line.')
        records[number] = record
    names = list(dict.fromkeys(name for record in records.values() for name in record))
    return names, [
        Row(number, [_cell(record.get(name)) for name in names])
        for number, record in records.items()
    ]


def _cell(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return "" if value is None else text.encode(errors="ignore").decode()
