"""Our GloVe with its defaults, beside gensim's Word2Vec given the same words and the same time.

    python -m benchmarks.glove TEXT

Each trains in a process of its own, so that its peak memory is its own. Our time runs from reading
the text to writing the vectors. gensim is handed the words ready cut, and saves off the clock.
Which of skip-gram and CBOW is its best depends on the text and the time, so both run.
"""

import argparse
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import cycle
from multiprocessing import get_context
from pathlib import Path
from typing import TypeVar

from training.glove.options import Options
from training.glove.tokens import suitable_min_count

T = TypeVar("T")

# gensim cannot be stopped within a file, so the clock is read between parts. Each costs a set-up.
PARTS = 8
FIRST_RATE = 0.05  # twice gensim's default, since the time allows few epochs
LONGEST_LINE = 10_000  # in words: gensim drops the rest of a longer one


def ours(options: Options) -> float:
    from nlp.device import pick_device
    from training.glove.trainer import train

    started = time.monotonic()
    train(options, pick_device("cpu"))
    return time.monotonic() - started


def cut(options: Options, folder: Path) -> dict[Path, int]:
    """Deal our reader's lines into files, and count the words of each."""
    from training.glove.reader import input_files
    from training.glove.trainer import read_words

    parts = {folder / f"{number}.txt": 0 for number in range(PARTS)}
    with ExitStack() as stack:
        files = cycle(
            {p: stack.enter_context(p.open("w", encoding="utf-8")) for p in parts}.items()
        )
        for words in read_words(input_files(options.data), options):
            for start in range(0, len(words), LONGEST_LINE):
                (part, file), line = next(files), words[start : start + LONGEST_LINE]
                print(*line, file=file)
                parts[part] += len(line)
    return {part: words for part, words in parts.items() if words}


def theirs(options: Options, parts: dict[Path, int], seconds: float, *, cbow: bool) -> float:
    from gensim.models.word2vec import PathLineSentences, Word2Vec

    started = time.monotonic()
    model = Word2Vec(
        vector_size=options.dim,
        sg=not cbow,
        window=10 if cbow else 5,  # skip-gram pays for every word of its window
        sample=1e-4,
        min_count=suitable_min_count(sum(parts.values())),
        workers=os.cpu_count(),
    )
    model.build_vocab(PathLineSentences(str(next(iter(parts)).parent)))
    for part, words in cycle(parts.items()):
        if (left := 1 - (time.monotonic() - started) / seconds) <= 0:
            break
        rate = FIRST_RATE * left  # falling to zero as the time runs out
        model.train(
            corpus_file=str(part), total_words=words, epochs=1, start_alpha=rate, end_alpha=rate
        )
    taken = time.monotonic() - started
    model.wv.save_word2vec_format(str(options.out), binary=True)
    return taken


def score(vectors: Path) -> str:
    from gensim.models import KeyedVectors
    from gensim.test.utils import datapath

    loaded = KeyedVectors.load_word2vec_format(str(vectors), binary=True)
    try:
        _, spearman, unknown = loaded.evaluate_word_pairs(datapath("wordsim353.tsv"))
    except ValueError:
        return "too few of WordSim-353's words"
    return f"WordSim-353 {spearman[0]:.3f} on {100 - unknown:.1f}% of pairs"


def apart(work: Callable[[], T]) -> tuple[T, float]:
    """The result of some work in a fresh process, and that process's peak in gigabytes."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        result = process.submit(work).result()
        peak = process.submit(resource.getrusage, resource.RUSAGE_SELF).result().ru_maxrss
    return result, peak * (1 if sys.platform == "darwin" else 1024) / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("text", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as folder:
        options = Options((arguments.text,), Path(scratch) / "vectors.bin")
        parts, _ = apart(partial(cut, options, Path(folder)))
        print(f"{sum(parts.values()):,} words, {options.dim} dimensions, {os.cpu_count()} cores")

        def run(name: str, work: Callable[[], float]) -> float:
            seconds, peak = apart(work)
            quality, _ = apart(partial(score, options.out))
            print(f"{name:18} {seconds:4.0f} s  {peak:.2f} GB  {quality}", flush=True)
            return seconds

        seconds = run("our GloVe", partial(ours, options))
        run("gensim skip-gram", partial(theirs, options, parts, seconds, cbow=False))
        run("gensim CBOW", partial(theirs, options, parts, seconds, cbow=True))


if __name__ == "__main__":
    main()
