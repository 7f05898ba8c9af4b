"""The fine-tuning loop, for either kind of model.

Each step learns some examples, and is held to what the base predicted on some everyday anchors.
The anchors' replies are never targets: they only lead the model through ordinary sentences.

Shapes: N reply tokens, V vocabulary, K the base's likeliest tokens.
"""

import math
import random
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from nlp.chat.model import Turn
from nlp.chat.transformer.batch import Pair
from nlp.device import fast_dtype
from nlp.progress import progress

LIKELIEST = 256
# A reply's first token decides whether the old answer or the new is given, so it counts extra.
OPENING_WEIGHT = 3.0
TOKENS_AT_ONCE = 640  # bounds memory; a step with more is taken in parts
WARM_UP_SHARE = 0.1
CURVE_POINTS = 3


@dataclass(frozen=True)
class Recipe:
    rate: float
    epochs: int
    examples_a_step: int
    anchors_a_step: int
    anchor_weight: float  # of the anchors' mean divergence, against the examples' mean loss


class Student(Protocol):
    recipe: Recipe
    weights: list[torch.nn.Parameter]  # those that learn

    def encode(self, turn: Turn) -> Pair:
        """As serving would put it to the model."""

    def predict(self, pairs: Sequence[Pair]) -> Tensor:
        """Log-probabilities (N, V) at every token of every reply, in order."""

    def save(self, folder: Path) -> None: ...


@dataclass
class Curves:
    """Nats a token, by step."""

    training: list[tuple[int, float]] = field(default_factory=list)
    held_out: list[tuple[int, float]] = field(default_factory=list)
    drift: list[tuple[int, float]] = field(default_factory=list)  # from the base, on the anchors


class _Anchor(NamedTuple):
    pair: Pair
    chances: Tensor  # (tokens, K + 1): the last is all the other tokens together
    likeliest: Tensor  # (tokens, K)


def tune(
    student: Student,
    train: Sequence[Turn],
    held_out: Sequence[Turn],
    anchors: Sequence[Turn],
    *,
    minutes: float,
    seed: int,
) -> Curves:
    """`held_out` is only watched. If it chose when to stop, it could not judge afterwards."""
    recipe, chance, began = student.recipe, random.Random(seed), time.monotonic()
    pairs, watched = list(map(student.encode, train)), list(map(student.encode, held_out))
    steps = recipe.epochs * math.ceil(len(pairs) / recipe.examples_a_step)
    drawn = chance.sample(anchors, min(len(anchors), steps * recipe.anchors_a_step // 2))
    remembered = _remember(student, list(map(student.encode, drawn)))
    lessons = _rounds(len(pairs), recipe.examples_a_step, chance)
    reminders = _rounds(len(remembered), recipe.anchors_a_step, chance)
    optimiser = torch.optim.Adam(student.weights, betas=(0.9, 0.98), fused=True)
    curves = Curves(held_out=[(0, _mean_loss(student, watched))])

    step, done = 0, 0.0
    with progress() as report:
        while done < 1:
            step += 1
            loss, drift = _learn(
                student, [pairs[i] for i in next(lessons)], [remembered[i] for i in next(reminders)]
            )
            torch.nn.utils.clip_grad_norm_(student.weights, 1.0)
            warm_up = step / steps / WARM_UP_SHARE
            optimiser.param_groups[0]["lr"] = recipe.rate * min(warm_up, 1.0, 2 * (1 - done))
            optimiser.step()
            optimiser.zero_grad()

            seconds, before = time.monotonic() - began, done
            done = min(1.0, max(step / steps, seconds / (60 * minutes)))
            curves.training.append((step, loss))
            curves.drift.append((step, drift))
            if int(done * CURVE_POINTS) > int(before * CURVE_POINTS):
                curves.held_out.append((step, _mean_loss(student, watched)))
            report(done, seconds, f"tuning, loss {loss:.2f}")
    return curves


@torch.no_grad()
def losses(student: Student, pairs: list[Pair]) -> Tensor:
    """Each whole reply's, in nats."""
    parts = _predictions(student, pairs)
    each = {i: _loss(predicted, pairs[i]) for part in parts for i, predicted in part}
    return torch.stack([each[i] for i in range(len(pairs))])


def mixed_precision(device: torch.device) -> torch.autocast:
    """The weights that learn stay in float32, where small steps are not rounded away."""
    return torch.autocast(device.type, torch.bfloat16, fast_dtype(device) == torch.bfloat16)


def shared_length(pairs: Sequence[Pair]) -> int:
    """How many tokens open every prompt alike, such as the persona. Each keeps its last."""
    first, last = min(pair.prompt[:-1] for pair in pairs), max(pair.prompt[:-1] for pair in pairs)
    differing = (i for i, (a, b) in enumerate(zip(first, last, strict=False)) if a != b)
    return next(differing, len(first))


def _learn(student: Student, pairs: list[Pair], anchors: list[_Anchor]) -> tuple[float, float]:
    """Add one step's gradients. Returns the examples' loss and the anchors' divergence."""
    anchored = [anchor.pair for anchor in anchors]
    total_loss = total_drift = 0.0
    for part in _predictions(student, pairs + anchored):
        loss = opening = drift = part[0][1].new_zeros(())
        for index, predicted in part:
            if index < len(pairs):
                loss = loss + _loss(predicted, pairs[index]) / _reply_tokens(pairs)
                opening = opening - predicted[0, pairs[index].reply[0]] / _reply_tokens(pairs)
            else:
                anchor = anchors[index - len(pairs)]
                drift = drift + _divergence(predicted, anchor) / _reply_tokens(anchored)
        (loss + OPENING_WEIGHT * opening + student.recipe.anchor_weight * drift).backward()
        total_loss, total_drift = total_loss + loss.item(), total_drift + drift.item()
    return total_loss, total_drift


@torch.no_grad()
def _remember(student: Student, pairs: list[Pair]) -> list[_Anchor]:
    """What the base predicts, so that no second copy of it need stay in memory."""
    anchors = []
    for part in _predictions(student, pairs):
        for index, predicted in part:
            likeliest = predicted.topk(LIKELIEST).indices
            anchors.append(_Anchor(pairs[index], _coarse(predicted, likeliest).exp(), likeliest))
    return anchors


def _mean_loss(student: Student, pairs: list[Pair]) -> float:
    return losses(student, pairs).sum().item() / _reply_tokens(pairs)


def _predictions(student: Student, pairs: list[Pair]) -> Iterator[list[tuple[int, Tensor]]]:
    """Each pair's index and log-probabilities, in parts of even size that fit in memory."""
    shared = shared_length(pairs)
    tokens = sum(len(pair.prompt) - shared + len(pair.reply) for pair in pairs)
    count = min(len(pairs), math.ceil(tokens / TOKENS_AT_ONCE))
    by_length = sorted(range(len(pairs)), key=lambda i: sum(map(len, pairs[i])))
    for indices in (by_length[start::count] for start in range(count)):
        predicted = student.predict([pairs[i] for i in indices])
        each = predicted.split([len(pairs[i].reply) for i in indices])
        yield list(zip(indices, each, strict=True))


def _loss(predicted: Tensor, pair: Pair) -> Tensor:
    targets = torch.tensor(pair.reply, device=predicted.device)
    return torch.nn.functional.nll_loss(predicted, targets, reduction="sum")


def _divergence(predicted: Tensor, anchor: _Anchor) -> Tensor:
    coarse = _coarse(predicted, anchor.likeliest)
    return torch.nn.functional.kl_div(coarse, anchor.chances, reduction="sum")


def _coarse(predicted: Tensor, likeliest: Tensor) -> Tensor:
    named = predicted.gather(-1, likeliest)
    rest = (1 - named.exp().sum(-1, keepdim=True)).clamp(min=1e-6)
    return torch.cat([named, rest.log()], -1)


def _rounds(count: int, at_once: int, chance: random.Random) -> Iterator[list[int]]:
    """Endless even batches of the numbers below `count`, each once in every round."""
    batches = math.ceil(count / at_once)
    while True:
        order = chance.sample(range(count), count)
        yield from (order[start::batches] for start in range(batches))


def _reply_tokens(pairs: Sequence[Pair]) -> int:
    return sum(len(pair.reply) for pair in pairs)
