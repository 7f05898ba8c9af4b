"""Taught answers: how many questions are found, how many wrongly, and how fast.

    python -m benchmarks.taught [dev|test|speed] [--mistakes]

A set's questions are all taught in one language, and each of its messages is then asked in all
three. That is repeated for each language.
"""

import argparse
import time
import tracemalloc
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nlp.encoder import Encoder
from nlp.taught.questions import Questions, embed

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LANGUAGES = ("en", "zh", "ja")
KINDS = {"=": "translation", "+": "paraphrase", "-": "near miss", "~": "small talk"}
ANSWERS = 10_000


class Row(NamedTuple):
    kind: str
    question: int  # the taught question that it stands under
    texts: list[str]  # one in each language

    @property
    def should_fire(self) -> bool:
        return self.kind in ("translation", "paraphrase")


def rows(name: str) -> Iterator[Row]:
    question = -1
    listing = Path(__file__).with_name("data") / f"taught_{name}.txt"
    for line in listing.read_text(encoding="utf-8").splitlines():
        if line[:1] in KINDS:
            question += line[0] == "="
            yield Row(KINDS[line[0]], question, line[2:].split(" | "))


def accuracy(encoder: Encoder, name: str, show_mistakes: bool) -> None:
    cases = list(rows(name))
    fired = defaultdict(list)
    for taught_in, language in enumerate(LANGUAGES):
        taught = [row.texts[taught_in] for row in cases if row.kind == "translation"]
        questions = Questions(encoder)
        questions.add(range(len(taught)), taught, embed(encoder, taught))
        for row, asked_in in product(cases, range(len(LANGUAGES))):
            if row.kind == "translation" and asked_in == taught_in:
                continue
            found = questions.match(row.texts[asked_in])
            hit = found == row.question if row.should_fire else found is not None
            total = "found" if row.should_fire else row.kind
            across = "one language" if asked_in == taught_in else "across languages"
            for label in dict.fromkeys(
                [total, f"{row.kind}, {across}", f"{total}, {language} taught"]
            ):
                fired[label].append(hit)
            if row.should_fire:
                fired["another question's answer"].append(found is not None and not hit)
            if show_mistakes and hit != row.should_fire:
                shown = taught[row.question if found is None else found]
                print(f"{row.kind:12} {row.texts[asked_in]}  |  {shown}")
    for label, hits in sorted(fired.items()):
        print(f"{label:32} {np.mean(hits):6.1%}  {sum(hits)} of {len(hits)}")


def speed(encoder: Encoder) -> None:
    """The development set's questions, among others that are made of two of its messages each."""
    cases = list(rows("dev"))
    texts = [row.texts[row.question % 3] for row in cases if row.kind == "translation"]
    vectors = embed(encoder, texts)
    others = [text for row in cases if row.kind == "near miss" for text in row.texts][::12]
    texts += map(" ".join, islice(product(others, others), ANSWERS - len(texts)))
    halves = embed(encoder, others)
    joined = (halves[:, None] + halves[None]).reshape(-1, halves.shape[1])[: ANSWERS - len(vectors)]
    vectors = np.vstack([vectors, joined / np.linalg.norm(joined, axis=1, keepdims=True)])

    tracemalloc.start()
    questions = Questions(encoder)
    questions.add(range(len(texts)), [text.encode().decode() for text in texts], vectors)
    megabytes = tracemalloc.get_traced_memory()[0] / 1e6
    tracemalloc.stop()

    messages = [text for row in cases if row.kind != "translation" for text in row.texts][::17]
    times = []
    for message in messages[:20] + messages:
        started = time.perf_counter()
        questions.match(message)
        times.append(1000 * (time.perf_counter() - started))
    median, slow, slowest = np.percentile(times[20:], [50, 95, 100])  # the first load dictionaries
    print(
        f"{len(texts):,} answers in {megabytes:.1f} MB. {len(messages)} look-ups: "
        f"median {median:.0f} ms, 95% within {slow:.0f} ms, slowest {slowest:.0f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", nargs="?", choices=["dev", "test", "speed"], default="test")
    parser.add_argument("--mistakes", action="store_true")
    options = parser.parse_args()
    encoder = Encoder(ENCODER)
    if options.mode == "speed":
        speed(encoder)
    else:
        accuracy(encoder, options.mode, options.mistakes)


if __name__ == "__main__":
    main()
