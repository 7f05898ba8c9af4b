"""Tune a candidate, and try it against the model that is serving."""

import gc
import random
import time
from collections.abc import Sequence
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
from training.retrain.tuning import Curves, Student, Tether, tune

TUNING_MINUTES = 30.0
RESERVE_ALLOWANCE = 0.015  # nats a token; well inside the verdict's 5%, as two sets never agree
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
    """What both models are asked."""

    held_out: list[Turn]
    general: list[Turn]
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
    train = [Turn(example.prompt, example.reply) for example in sides.train]
    held_out = [Turn(it.prompt, _opening(it.reply)) for it in sides.held_out[:MOST_JUDGED]]
    general = everyday("general", language, examples)
    shown = zip(SAMPLES.items(), (train, held_out, general), strict=True)
    paper = _Paper(
        held_out, general, [(kind, it) for (kind, n), turns in shown for it in turns[:n]]
    )

    def examiner(model: str | Path, name: str) -> Examiner:
        _free_memory()
        return Examiner(sources.load(str(model), language, device), language, name)

    if ((folder := sources.locate(base, language)) / ADAPTER_CONFIG).exists():
        raise OshaberiError(f"{base} is an adapter. Merge it into its base to retrain it.")

    # First, so that a base that cannot serve is refused before any work is spent on it.
    reserve = everyday("reserve", language, examples)
    judge, allowance = examiner(base, "base model"), RESERVE_ALLOWANCE
    if current:
        origin, base_reserve = judge.mark(general), judge.mark(reserve)
        del judge
        judge = examiner(current, "current model")
        allowance -= max(0.0, judge.mark(reserve).lead_over(base_reserve))
    before = _sit(judge, paper)
    del judge

    _free_memory()
    torch.manual_seed(seed)
    student = _student(base, folder, language, pick_device(device))
    tether, anchors = Tether(student, reserve), everyday("anchors", language, examples)
    curves = tune(student, train, held_out, anchors, minutes=minutes, seed=seed)
    kept_share = tether.draw_back(allowance)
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
        **_compare(before, after, origin if current else before.general),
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
