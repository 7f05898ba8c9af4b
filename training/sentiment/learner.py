"""Training one expert, until its validation loss stops falling."""

import copy
import logging
import math
import time
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor

from nlp.errors import OshaberiError
from nlp.progress import progress
from nlp.sentiment.expert import Expert, buckets
from training.sentiment.material import Material
from training.sentiment.options import Options
from training.sentiment.targets import Targets

log = logging.getLogger(__name__)

_FEWEST_STEPS = 30  # in an epoch: a small file gets smaller batches
_WARM_UP = 0.04  # of the run


class Regimen(NamedTuple):
    rate: float
    weight_decay: float
    ids: int  # in a bucket
    buckets: int  # in a step, so that it has texts of several lengths


REGIMENS = {
    "n-grams": Regimen(rate=0.016, weight_decay=0.0, ids=16384, buckets=2),
    "textcnn": Regimen(rate=2e-3, weight_decay=0.1, ids=1024, buckets=3),
    "bilstm": Regimen(rate=3e-3, weight_decay=0.1, ids=1024, buckets=3),
    "encoder": Regimen(rate=1.2e-3, weight_decay=0.01, ids=512, buckets=3),
}


@dataclass
class History:
    training: list[tuple[int, float]] = field(default_factory=list)
    validation: list[tuple[int, float]] = field(default_factory=list)


class Learner:
    def __init__(self, name: str, expert: Expert, material: Material, options: Options) -> None:
        self.history = History()
        self._name, self._expert, self._patience = name, expert, options.patience
        self._epochs = options.encoder_epochs if name == "encoder" else options.epochs
        self._regimen = REGIMENS[name]
        parts = material.train, material.valid
        self._train, self._valid = (expert.encode([each.post for each in part]) for part in parts)
        self._targets, self.valid_targets = (
            Targets.of(part, material.design.labels, balance=options.balance) for part in parts
        )
        self._generator = torch.Generator().manual_seed(options.seed)
        self._optimiser = torch.optim.AdamW(
            expert.parameters(), weight_decay=self._regimen.weight_decay, fused=True
        )

    def learn(self) -> Tensor:
        """Leave the expert at its best epoch, and return its logits for the validation texts."""
        least, since_best, self._began = math.inf, 0, time.monotonic()
        for epoch in range(self._epochs):
            self._epoch(epoch)
            logits = self._expert.eval().judge(self._valid)
            # Calibrated first: a network goes on improving after it has grown too sure of itself.
            loss = self.valid_targets.calibrate([logits]).loss
            self.history.validation.append((len(self.history.training), loss))
            since_best += 1
            if loss < least:
                least, since_best = loss, 0
                best_logits, best_weights = logits, copy.deepcopy(self._expert.state_dict())
            kept = "" if since_best else " (kept)"
            log.info("%s, epoch %d: validation loss %.3f%s", self._name, epoch + 1, loss, kept)
            if since_best >= self._patience:
                log.info("Stopping early: validation loss has stopped falling")
                break
        self._expert.load_state_dict(best_weights)
        return best_logits

    def _epoch(self, epoch: int) -> None:
        self._expert.train()
        steps = self._plan()
        texts_a_step = len(self._train) / len(steps)
        with progress() as report:
            for number, step in enumerate(steps):
                done = (epoch + (number + 0.5) / len(steps)) / self._epochs
                rate = self._regimen.rate * min(done / _WARM_UP, 1 - done)
                loss = self._step(step, rate, texts_a_step)
                self.history.training.append((len(self.history.training) + 1, loss))
                note = f"{self._name} · epoch {epoch + 1} · loss {loss:.2f}"
                report(done, time.monotonic() - self._began, note)

    def _plan(self) -> list[list[list[int]]]:
        size = self._regimen.buckets
        ids = min(self._regimen.ids, sum(map(len, self._train)) // (size * _FEWEST_STEPS))
        found = list(buckets(self._train, self._targets.draw(self._generator), ids))
        order = torch.randperm(len(found), generator=self._generator)
        return [[found[at] for at in step] for step in order.split(size)]

    def _step(self, step: list[list[int]], rate: float, texts_a_step: float) -> float:
        total = 0.0
        for rows in step:
            loss = self._targets.losses(self._expert.logits(self._train, rows), rows).sum()
            (loss / texts_a_step).backward()  # a text counts the same in a bucket of any size
            total += loss.item()
        if not math.isfinite(total):
            raise OshaberiError(f"Training of the {self._name} diverged. Try another --seed.")
        torch.nn.utils.clip_grad_norm_(self._expert.parameters(), 1.0)
        self._optimiser.param_groups[0]["lr"] = rate
        self._optimiser.step()
        self._optimiser.zero_grad()
        return total / sum(map(len, step))
