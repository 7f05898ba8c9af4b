"""Choosing the next token, for any model."""

import math

import torch
from torch import Tensor

from nlp.chat.model import Decoding


class Picker:
    """Picks the tokens of one reply, and never the same run of `no_repeat` tokens twice."""

    def __init__(self, decoding: Decoding, *, no_repeat: int, attempt: int) -> None:
        self.tokens: list[int] = []
        self._decoding, self._no_repeat, self._attempt = decoding, no_repeat, attempt
        self._chance = torch.Generator()
        self._chance.seed()

    def allowed(self, scores: Tensor) -> Tensor:
        """A copy of `scores` (V) in which the tokens that may not come next are ruled out."""
        scores = scores.to("cpu", torch.float32, copy=True)
        tokens, run = self.tokens, self._no_repeat - 1
        again = [tokens[i] for i in range(run, len(tokens)) if tokens[i - run : i] == tokens[-run:]]
        scores[again] = -math.inf
        if not tokens:
            scores[scores.topk(self._attempt).indices] = -math.inf
        return scores

    def pick(self, scores: Tensor) -> int:
        """The best of the `allowed` scores, or a draw from their nucleus."""
        if self._decoding.temperature == 0:
            token = int(scores.argmax())
        else:
            chances, order = (scores / self._decoding.temperature).softmax(-1).sort(descending=True)
            chances[chances.cumsum(-1) - chances >= self._decoding.top_p] = 0
            token = int(order[torch.multinomial(chances, 1, generator=self._chance)])
        self.tokens.append(token)
        return token
