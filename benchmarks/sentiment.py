"""Posts a second beside SnowNLP, from raw text to scores.

    python -m benchmarks.sentiment POSTS [--posts N] [--device D]

POSTS is a labelled file of Weibo posts. The plain TextCNN is trained on it first.
SnowNLP comes with the `peers` extra.
"""

import argparse
import random
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from snownlp import SnowNLP

from benchmarks.vector_search import timed
from bot.config import Config
from nlp.encoder import Encoder
from nlp.sentiment import sources
from nlp.sentiment.classifier import Classifier
from nlp.sentiment.cleaning import Cleaner
from training.sentiment.options import Layout, Options
from training.sentiment.sheet import Sheet
from training.sentiment.trainer import train

ROUNDS, PREPARED = 3, 120_000


def snownlp(texts: list[str]) -> list[float]:
    return [SnowNLP(text).sentiments for text in texts]


def ours(classifier: Classifier, texts: list[str]) -> list[str]:
    return [verdict.label for verdict in classifier.classify(texts)]


def main(file: Path, count: int, device: str) -> None:
    encoder = partial(Encoder, Config.load().encoder_model, device)
    everything = [text for text in Sheet.read(file, Layout()).texts() if text.strip()]
    texts = random.Random(0).sample(everything, min(count, len(everything)))
    with tempfile.TemporaryDirectory() as folder:
        train(Options((file,), Path(folder), epochs=1), encoder, device)
        plain = sources.load(folder, encoder, device)
    runners: dict[str, Callable[[list[str]], object]] = {
        "SnowNLP": snownlp,
        "builtin": partial(ours, sources.load("builtin", encoder, device)),
        "plain TextCNN": partial(ours, plain),
    }
    for run in runners.values():
        run(texts[:100])
    rounds = [{name: timed(run, texts)[1] for name, run in runners.items()} for _ in range(ROUNDS)]
    rates = {name: len(texts) / median(each[name] for each in rounds) for name in runners}
    for name, rate in rates.items():
        print(f"{name:14} {rate:6.0f} posts a second  {rate / rates['SnowNLP']:5.1f}× SnowNLP")
    _, seconds = timed(list, map(Cleaner().prepare, everything))
    print(f"Cleaning takes {seconds * PREPARED / len(everything):.0f} s for {PREPARED:,} posts")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--posts", type=int, default=1000)
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    main(arguments.file, arguments.posts, arguments.device)
