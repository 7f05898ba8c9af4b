"""Tune a candidate, and try it against the model that is serving."""

import gc
import math
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch

from nlp.chat import sources
from nlp.chat.model import Turn
from nlp.chat.transformer.folder import VOCABULARY
from nlp.device import pick_device
from nlp.errors import OshaberiError
from nlp.fetch import ADAPTER_CONFIG
from nlp.memory import release_freed_memory
from nlp.text.language import Language
from training.retrain import verdict
from training.retrain.everyday import everyday
from training.retrain.exam import Examiner, Marks
from training.retrain.examples import Example, split, too_few_to_judge
from training.retrain.full import FullStudent
from training.retrain.tether import Tether
from training.retrain.tuning import Curves, Student, tune

TUNING_MINUTES = 30.0
MOST_JUDGED = 96
LONGEST_JUDGED_BYTES = 400  # of a reply; scoring takes memory for each token, times the vocabulary
SAMPLES = {"trained": 3, "held-out": 5, "general": 4}


class Sample(NamedTuple):
    kind: str  # one of SAMPLES
    prompt: str
    wanted: str
    before: str
    after: str


@dataclass(frozen=True)
class Trial:
    promoted: bool
    reason: str
    figures: dict[str, float]
    curves: Curves
    samples: list[Sample]


class _Paper(NamedTuple):
    """What the models are asked."""

    held_out: list[Turn]
    general: list[Turn]
    reserve: list[Turn]
    shown: list[tuple[str, Turn]]


class _Sitting(NamedTuple):
    held_out: Marks
    general: Marks
    answers: list[str]


def run_trial(
    examples: Sequence[Example],
    *,
    language: Language,
    base: str,
    current: Path | None,
    out: Path,
    device: str,
    minutes: float = TUNING_MINUTES,
    seed: int = 0,
) -> Trial:
    """Tune `base` on sifted examples into `out`, which the caller deletes if it is not promoted.

    `current` is the version to beat, or None for the base. `minutes` bounds the tuning alone.
    Only one model is in memory at a time.
    """
    began, sides = time.monotonic(), split(examples)
    if message := too_few_to_judge(sides):
        raise OshaberiError(message)
    if out.exists() and any(out.iterdir()):
        raise OshaberiError(f"{out} is not empty. Give a new folder for the candidate.")
    if ((folder := sources.locate(base, language)) / ADAPTER_CONFIG).exists():
        raise OshaberiError(f"{base} is an adapter. Merge it into its base to retrain it.")
    train = [Turn(example.prompt, example.reply) for example in sides.train]
    held_out = [Turn(it.prompt, _opening(it.reply)) for it in sides.held_out[:MOST_JUDGED]]
    general = everyday("general", language, examples)
    sets = zip(SAMPLES.items(), (train, held_out, general), strict=True)
    shown = [(kind, turn) for (kind, count), turns in sets for turn in turns[:count]]
    paper = _Paper(held_out, general, everyday("reserve", language, examples), shown)

    def examiner(model: str | Path, name: str) -> Examiner:
        _free_memory()
        return Examiner(sources.load(str(model), language, device), language, name)

    # First, so that a base that cannot serve is refused before any work is spent on it.
    before, origin, lead = _incumbents(examiner, base, current, paper)

    _free_memory()
    torch.manual_seed(seed)
    student = _student(base, folder, language, pick_device(device))
    tether, anchors = Tether(student, paper.reserve), everyday("anchors", language, examples)
    curves = tune(student, train, held_out, anchors, minutes=minutes, seed=seed)
    kept_share = tether.draw_back(math.log1p(verdict.MOST_GENERAL_LOSS) - lead)
    student.save(out)
    del student, tether

    candidate = examiner(out, "candidate")
    after = _sit(candidate, paper)
    fit, fit_luck = verdict.fit(candidate.cross(held_out), seed)
    in_order = candidate.order(held_out, random.Random(seed))
    figures = {
        "trained_examples": len(train),
        "held_out_examples": len(held_out),
        "general_examples": len(general),
        **_compare(before, after, origin),
        "kept_share": kept_share,
        "fit": fit,
        "fit_luck": fit_luck,
        "order": sum(in_order) / len(in_order) if in_order else 1.0,
        "seconds": time.monotonic() - began,
    }
    answers = zip(paper.shown, before.answers, after.answers, strict=True)
    samples = [Sample(kind, *turn, old, new) for (kind, turn), old, new in answers]
    return Trial(*verdict.decide(figures), figures, curves, samples)


def _student(base: str, folder: Path, language: Language, device: torch.device) -> Student:
    if (folder / VOCABULARY).exists():
        return FullStudent(folder, device)

    from training.retrain.lora import LoraStudent  # peft takes seconds to import

    return LoraStudent(base, folder, language, device)


def _incumbents(
    examiner: Callable[[str | Path, str], Examiner], base: str, current: Path | None, paper: _Paper
) -> tuple[_Sitting, Marks, float]:
    """The serving model's sitting, the base's general marks, and how far the serving model is
    ahead of the base on the reserve."""
    judge = examiner(base, "base model")
    if current is None:
        sitting = _sit(judge, paper)
        return sitting, sitting.general, 0.0
    general, reserve = judge.mark(paper.general), judge.mark(paper.reserve)
    del judge
    judge = examiner(current, "current model")
    return _sit(judge, paper), general, max(0.0, judge.mark(paper.reserve).lead_over(reserve))


def _sit(examiner: Examiner, paper: _Paper) -> _Sitting:
    return _Sitting(
        examiner.mark(paper.held_out),
        examiner.mark(paper.general),
        examiner.answer([turn.prompt for _, turn in paper.shown]),
    )


def _compare(before: _Sitting, after: _Sitting, origin: Marks) -> dict[str, float]:
    held_out = [verdict.perplexity(it.held_out, after.held_out.tokens) for it in (before, after)]
    base, old, new = (
        verdict.perplexity(marks, after.general.tokens)
        for marks in (origin, before.general, after.general)
    )
    return {
        "held_out_before": held_out[0],
        "held_out_after": held_out[1],
        "held_out_change": held_out[1] / held_out[0] - 1,
        "held_out_luck": verdict.luck_of_gain(before.held_out, after.held_out),
        "general_base": base,
        "general_before": old,
        "general_after": new,
        # Against the base too, or each version could be 5% worse than the last.
        "general_change": new / min(base, old) - 1,
        "top_reply_share_before": verdict.top_share(before.answers),
        "top_reply_share_after": verdict.top_share(after.answers),
    }


def _opening(text: str) -> str:
    return text.encode()[:LONGEST_JUDGED_BYTES].decode(errors="ignore")


def _free_memory() -> None:
    gc.collect()
    release_freed_memory()
