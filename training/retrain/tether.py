"""Drawing a tuned model back towards its base, so that one recipe suits any examples."""

from collections.abc import Sequence

import torch
from torch import Tensor

from nlp.chat.model import Turn
from training.retrain.tuning import Student, losses

KEPT_SHARES = (1.0, 0.85, 0.7, 0.55, 0.4, 0.25)
# The verdict measures on other conversations, and two small sets can differ by several per cent.
STANDARD_ERRORS = 3


class Tether:
    """Made before tuning, while the student is still the base."""

    def __init__(self, student: Student, reserve: Sequence[Turn]) -> None:
        self._student, self._reserve = student, list(map(student.encode, reserve))
        self._base = [weight.detach().clone() for weight in student.weights]
        self._base_losses = losses(student, self._reserve)

    def draw_back(self, allowance: float) -> float:
        """Keep the largest share of the change that surely costs everyday talk no more than
        `allowance` nats a token, or else the share that costs least. Returns that share."""
        tuned = [weight.detach().clone() for weight in self._student.weights]
        costs = {}
        for share in KEPT_SHARES:
            self._blend(tuned, share)
            costs[share] = self._highest_likely_cost()
            if costs[share] <= allowance:
                return share
        self._blend(tuned, share := min(costs, key=costs.__getitem__))
        return share

    def _highest_likely_cost(self) -> float:
        costs = losses(self._student, self._reserve) - self._base_losses
        total = costs.sum() + STANDARD_ERRORS * costs.std() * len(costs) ** 0.5
        return float(total) / sum(len(pair.reply) for pair in self._reserve)

    @torch.no_grad()
    def _blend(self, tuned: list[Tensor], share: float) -> None:
        for weight, start, end in zip(self._student.weights, self._base, tuned, strict=True):
            weight.copy_(start.lerp(end, share))
