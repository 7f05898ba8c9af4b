"""The right answers to some examples, and how far logits are from them."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional

from nlp.errors import OshaberiError
from training.sentiment.material import Example, by_file

_DOUBT = 1.0  # how hard a few validation texts are kept from moving the calibration far


class Calibration(NamedTuple):
    trust: Tensor  # (experts,)
    bias: Tensor  # (labels,)
    loss: float


@dataclass(frozen=True)
class Targets:
    """With `balance`, a small file weighs more, and no file's mix of labels is learnt.

    Each file's log-prior is added to the logits inside the loss, so the model has no need to supply
    it. A label that a file never uses is then not held against the model on that file's texts.
    """

    labels: Tensor  # (N,)
    priors: Tensor  # (N, labels)
    weights: Tensor  # (N,), one on average

    @classmethod
    def of(cls, examples: list[Example], labels: list[str], *, balance: bool) -> Self:
        priors, weights = torch.zeros(len(examples), len(labels)), torch.ones(len(examples))
        for file, rows in by_file(examples).items() if balance else ():
            counts = Counter(examples[row].label for row in rows)
            if len(counts) < 2:
                raise OshaberiError(
                    f"{file} has only one label, so --balance would learn nothing from it. "
                    "Join it to another file, or leave --balance out."
                )
            priors[rows] = torch.tensor([counts[label] / len(rows) for label in labels]).log()
            weights[rows] = 1 / math.sqrt(len(rows))
        numbers = torch.tensor([labels.index(example.label) for example in examples])
        return cls(numbers, priors, weights / weights.mean())

    def losses(self, logits: Tensor, rows: list[int] | slice = slice(None)) -> Tensor:
        return functional.cross_entropy(
            logits.cpu() + self.priors[rows], self.labels[rows], reduction="none"
        )

    def draw(self, generator: torch.Generator) -> list[int]:
        """An epoch's rows, shuffled, each as often as its weight."""
        times = (self.weights + torch.rand(len(self.weights), generator=generator)).long()
        rows = torch.repeat_interleave(times)
        return rows[torch.randperm(len(rows), generator=generator)].tolist()

    def calibrate(self, opinions: list[Tensor]) -> Calibration:
        """The weighted sum of these experts' logits whose probabilities come true most nearly."""
        logits = torch.stack(opinions, dim=2)  # (N, labels, experts)
        boost = torch.zeros(len(opinions), requires_grad=True)
        bias = torch.zeros(logits.shape[1], requires_grad=True)
        optimiser = torch.optim.LBFGS([boost, bias], max_iter=50, line_search_fn="strong_wolfe")

        def trust() -> Tensor:
            return boost.exp() / len(opinions)

        def loss() -> Tensor:
            return (self.losses(logits @ trust() + bias) * self.weights).mean()

        def objective() -> Tensor:
            optimiser.zero_grad()
            total = loss() + _DOUBT * torch.cat([boost, bias]).square().sum() / len(logits)
            total.backward()
            return total

        optimiser.step(objective)
        return Calibration(trust().detach(), bias.detach(), loss().item())
