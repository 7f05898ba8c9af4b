"""Word vectors at full size: searching beside gensim, and reopening a file like GoogleNews.

    python -m benchmarks.vector_search [search|reopen] [--words N] [--device D]

Both use random vectors in a temporary folder. `reopen` needs 9 GB there, and runs on Unix.
"""

import argparse
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import TypeVar

import numpy as np
from gensim.models import KeyedVectors

from nlp.vectors.convert import open_vector_file
from nlp.vectors.space import Space
from nlp.vectors.table import Table

DIMENSIONS, TOP, SINGLES, BATCH = 300, 10, 30, 256

T = TypeVar("T")


def timed(work: Callable[..., T], *arguments: object) -> tuple[T, float]:
    started = time.perf_counter()
    return work(*arguments), time.perf_counter() - started


def search(folder: Path, count: int, device: str) -> None:
    words = [f"word{row}" for row in range(count)]
    vectors = np.random.default_rng(0).standard_normal((count, DIMENSIONS), np.float32)
    Table.write(folder, words, vectors)
    space = Space(Table.open(folder, device))
    keyed = KeyedVectors(DIMENSIONS)
    keyed.add_vectors(words, vectors)
    asked = words[:BATCH]

    def gensim(word: str) -> list[tuple[str, float]]:
        return list(keyed.most_similar(word, topn=TOP))

    def batch() -> list[list[str]]:
        own_rows = [[row] for row in range(len(asked))]
        found = space.near_each(space.vectors(asked), TOP, excluding=own_rows)
        return [[word for word, _ in best] for best in found]

    # Each is warmed just before its turn, since the other's idle threads spin for a while.
    gensim(asked[0])
    theirs = [timed(gensim, word) for word in asked]  # gensim has no batched search.
    batch()
    batched, batch_seconds = timed(batch)
    space.similar(asked[0])
    ours = [timed(space.similar, word, TOP) for word in asked[:SINGLES]]

    expected = [[word for word, _ in best] for best, _ in theirs]
    singles = [[word for word, _ in best] for best, _ in ours]
    reference = median(seconds for _, seconds in theirs)
    print(f"{count:,} x {DIMENSIONS}\ngensim     {1000 * reference:7.2f} ms a query")
    for name, found, seconds in [
        ("one query", singles, median(seconds for _, seconds in ours)),
        ("batch", batched, batch_seconds / len(asked)),
    ]:
        same = sum(a == b for a, b in zip(found, expected, strict=False))
        print(
            f"{name:10} {1000 * seconds:7.2f} ms a query, {reference / seconds:.1f}x gensim, "
            f"the same top {TOP} for {same} of {len(found)}"
        )


def reopen(folder: Path, count: int, device: str) -> None:
    path = folder / "vectors.bin"
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        file.write(f"{count} {DIMENSIONS}\n".encode())
        for row in range(count):
            numbers = random.random(DIMENSIONS, np.float32) - 0.5
            file.write(f"Phrase_{row * 7919 % count}_x ".encode() + numbers.tobytes())
    print(f"{count:,} x {DIMENSIONS}, {path.stat().st_size / 1e9:.2f} GB")
    for stage in (convert, look_up):
        # A process each, so that neither memory nor speed owes anything to what came before.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            print(process.submit(stage, path, device).result())


def convert(path: Path, device: str) -> str:
    before = peak_gigabytes()
    _, seconds = timed(open_vector_file, path, path.parent / "cache", device)
    return f"convert {seconds:.1f} s, peak memory {peak_gigabytes():.2f} GB ({before:.2f} before)"


def look_up(path: Path, device: str) -> str:
    space, opening = timed(open_vector_file, path, path.parent / "cache", device)
    _, looking = timed(space.vector, "phrase 0 x")
    first, second = (timed(space.similar, "phrase 0 x")[1] for _ in range(2))
    return (
        f"reopen and first look-up {opening + looking:.3f} s, "
        f"first search {first:.3f} s, second {second:.3f} s"
    )


def peak_gigabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 1e9 if sys.platform == "darwin" else peak * 1024 / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", nargs="?", choices=["search", "reopen"], default="search")
    parser.add_argument("--words", type=int)
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    run, words = (search, 400_000) if options.mode == "search" else (reopen, 3_000_000)
    with tempfile.TemporaryDirectory() as folder:
        run(Path(folder), options.words or words, options.device)


if __name__ == "__main__":
    main()
