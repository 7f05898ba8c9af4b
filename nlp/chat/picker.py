"""Choosing the next token, for any model."""

import math
from collections.abc import Callable, Sequence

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

    def pick(
        self,
        scores: Tensor,
        banned: Sequence[int] = (),
        rerank: Callable[[Tensor], Tensor] = lambda scores: scores,
    ) -> int:
        """The best token that may come next, or a draw from their nucleus."""
        scores = scores.to("cpu", torch.float32, copy=True)
        scores[[*banned, *self._repeats()]] = -math.inf
        for _ in range(0 if self.tokens else self._attempt):  # the earlier attempts' openings
            scores[rerank(scores).argmax()] = -math.inf
        self.tokens.append(self._draw(rerank(scores)))
        return self.tokens[-1]

    def _repeats(self) -> list[int]:
        tokens, run = self.tokens, self._no_repeat - 1
        return [tokens[i] for i in range(run, len(tokens)) if tokens[i - run : i] == tokens[-run:]]

    def _draw(self, scores: Tensor) -> int:
        if self._decoding.temperature == 0:
            return int(scores.argmax())
        chances, order = (scores / self._decoding.temperature).softmax(-1).sort(descending=True)
        chances[chances.cumsum(-1) - chances >= self._decoding.top_p] = 0
        return int(order[torch.multinomial(chances, 1, generator=self._chance)])
