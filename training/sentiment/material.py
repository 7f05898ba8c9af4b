"""From labelled files to posts: cleaned, each once, and split three ways."""

import logging
import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import regex

from nlp.errors import OshaberiError
from nlp.sentiment.cleaning import Cleaner, Post
from nlp.sentiment.model import Design
from training.corpora.source import Source
from training.sentiment.labels import name_labels, tidy
from training.sentiment.options import Options
from training.sentiment.sheet import Sheet

log = logging.getLogger(__name__)

_MOST_LABELS = 50
_FEWEST_TEXTS = 3  # of a label: one for each part
_MOST_WORDS = 50_000
_DICTIONARY_LINE = regex.compile(r"(?P<word>\S+)(?:\s+(?P<frequency>\d+))?(?:\s+[a-zA-Z]+)?")


class Example(NamedTuple):
    text: str
    label: str
    post: Post
    file: str


@dataclass(frozen=True)
class Material:
    design: Design
    train: list[Example]
    valid: list[Example]  # for stopping early and for calibrating
    held_out: list[Example]  # for the figures, and nothing else

    @classmethod
    def gather(cls, options: Options) -> Self:
        dictionary = read_dictionary(options.user_dict) if options.user_dict else {}
        cleaner = Cleaner(dictionary, options.emoticons)
        sheets = [Sheet.read(path, options.layout) for path in options.data]
        rows = [
            (text, tidy(label), sheet.source.name)
            for sheet in sheets
            for text, label in zip(sheet.texts(), sheet.labels(), strict=True)
        ]
        names = name_labels({label for _, label, _ in rows}, options.layout.labels)
        examples = _distinct(
            Example(text, names.get(label, label), cleaner.prepare(text), file)
            for text, label, file in rows
        )
        counts = Counter(example.label for example in examples)
        _check(counts)
        log.info(
            "%s texts (%s), without %s that were empty, repeated or labelled two ways",
            f"{len(examples):,}",
            ", ".join(f"{counts[label]:,} {label}" for label in sorted(counts)),
            f"{len(rows) - len(examples):,}",
        )
        train, valid, held_out = _split(examples, options.seed)
        words = Counter(word for example in train for word in example.post.words)
        vocabulary = [word for word, n in words.most_common(_MOST_WORDS) if n >= options.min_count]
        design = Design(sorted(counts), names, options.arch, cleaner, vocabulary)
        return cls(design, train, valid, held_out)


def read_dictionary(path: Path) -> dict[str, int | None]:
    """A jieba user dictionary: a word a line, perhaps with its frequency and its part of speech."""
    source, dictionary = Source.read(path, None), {}
    for number, line in source.lines():
        if not (entry := _DICTIONARY_LINE.fullmatch(line.strip())):
            raise source.error(number, "not a dictionary entry. Write `word` or `word frequency`.")
        dictionary[entry["word"]] = int(entry["frequency"] or 0) or None
    return dictionary


def by_file(examples: Iterable[Example]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, example in enumerate(examples):
        rows[example.file].append(row)
    return rows


def _distinct(examples: Iterable[Example]) -> list[Example]:
    """One of each text that cleans to the same words, under the label that most copies have."""
    copies = defaultdict(list)
    for example in examples:
        if example.post.words:
            copies["".join(example.post.words)].append(example)
    return [example for alike in copies.values() for example in _agreed(alike)]


def _agreed(copies: list[Example]) -> Iterator[Example]:
    [(label, votes)] = Counter(example.label for example in copies).most_common(1)
    if 2 * votes > len(copies):
        yield next(example for example in copies if example.label == label)


def _check(counts: Counter[str]) -> None:
    if not 2 <= len(counts) <= _MOST_LABELS:
        raise OshaberiError(
            f"Training takes 2 to {_MOST_LABELS} different labels, and these texts have "
            f"{len(counts):,}. Check the files, or give --label-column."
        )
    label, count = counts.most_common()[-1]
    if count < _FEWEST_TEXTS:
        raise OshaberiError(
            f"The label {label!r} is on only {count} of the texts, and needs {_FEWEST_TEXTS}. "
            "Correct it, or add more."
        )


def _split(examples: list[Example], seed: int) -> list[list[Example]]:
    """Each file and label gives the same share to validation and to the held-out part."""
    parts: list[list[Example]] = [[], [], []]
    for rows in by_file(examples).values():
        share = min(0.1, 5 / math.sqrt(len(rows)))  # 500 of 10,000, and 1,700 of 120,000
        for label in sorted({examples[row].label for row in rows}):
            alike = [examples[row] for row in rows if examples[row].label == label]
            random.Random(seed).shuffle(alike)
            size = max(1, round(share * len(alike))) if len(alike) >= _FEWEST_TEXTS else 0
            parts[0] += alike[2 * size :]
            parts[1] += alike[:size]
            parts[2] += alike[size : 2 * size]
    if not parts[1]:
        raise OshaberiError("The files are too small to hold texts out. Join them into one.")
    return parts
