"""Retraining on 200 corrections in a distinct style, and on batches that must be rejected.

    python -m benchmarks.retrain [--model M] [--reports FOLDER] [BATCH...]

The bad batches keep the prompts, and spoil the replies.
"""

import argparse
import random
import resource
import string
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from nlp.chat.model import Turn
from training.retrain.everyday import parse_turns
from training.retrain.examples import Example, sift
from training.retrain.report import render
from training.retrain.trial import Trial, run_trial

CORRECTIONS = Path(__file__).parent / "data" / "corrections.txt"
MODELS = ["builtin", "HuggingFaceTB/SmolLM2-360M-Instruct"]


def shuffled(replies: list[str], chance: random.Random) -> list[str]:
    """The same replies, and so the same style, given to the wrong prompts."""
    return chance.sample(replies, len(replies))


def junk(replies: list[str], chance: random.Random) -> list[str]:
    def mashed(word: str) -> str:
        return "".join(chance.choices(string.ascii_lowercase, k=len(word)))

    return [" ".join(map(mashed, reply.split()[:6])) for reply in replies]


def salad(replies: list[str], chance: random.Random) -> list[str]:
    """Each reply's own words in a random order, so that it is still on its prompt's topic."""
    return [" ".join(shuffled(reply.split(), chance)) for reply in replies]


BATCHES: dict[str, Callable[[list[str], random.Random], list[str]]] = {
    "corrections": lambda replies, _: replies,
    "shuffled": shuffled,
    "junk": junk,
    "salad": salad,
    "one-reply": lambda replies, _: replies[:1] * len(replies),
}


def try_batch(turns: list[Turn], batch: str, model: str) -> Trial:
    replies = BATCHES[batch]([turn.reply for turn in turns], random.Random(0))
    examples = [
        Example(turn.prompt, None, turn.prompt, reply)
        for turn, reply in zip(turns, replies, strict=True)
    ]
    with tempfile.TemporaryDirectory() as out:
        kept = sift(examples).kept
        return run_trial(
            kept, language="en", base=model, current=None, out=Path(out), device="auto"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batches", nargs="*", help=f"of {', '.join(BATCHES)}; all by default")
    parser.add_argument("--model", action="append", help=f"{' and '.join(MODELS)} by default")
    parser.add_argument("--reports", type=Path, help="a folder for each trial's page")
    options = parser.parse_args()
    if unknown := set(options.batches) - set(BATCHES):
        parser.error(f"there is no batch called {min(unknown)}")

    turns = parse_turns(CORRECTIONS.read_text(encoding="utf-8"))
    for model in options.model or MODELS:
        for batch in options.batches or BATCHES:
            trial, title = try_batch(turns, batch, model), f"{Path(model).name} {batch}"
            print(f"{title}: {'promoted' if trial.promoted else 'rejected'}. {trial.reason}")
            print("  " + ", ".join(f"{name} {value:.3g}" for name, value in trial.figures.items()))
            if options.reports:
                options.reports.mkdir(parents=True, exist_ok=True)
                page = options.reports / f"{title}.html"
                page.write_text(render(trial, {}, title), encoding="utf-8")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"In all, {time.process_time():.0f} s of processor time and at most {peak:.1f} GB")


if __name__ == "__main__":
    main()
