"""Choosing the next token, for any model. NumPy does this several times faster than torch."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from nlp.chat.model import Decoding

Scores = NDArray[np.float32]  # logits, one for each token of the vocabulary
Rerank = Callable[[Scores], Scores]


class Picker:
    """Picks the tokens of one reply, and never the same run of `no_repeat` tokens twice."""

    def __init__(self, decoding: Decoding, *, no_repeat: int, attempt: int = 0) -> None:
        self.tokens: list[int] = []
        self._decoding, self._no_repeat, self._attempt = decoding, no_repeat, attempt
        self._chance = np.random.default_rng()

    def pick(self, scores: Scores, banned: Sequence[int] = (), rerank: Rerank | None = None) -> int:
        """The best token that may come next, or a draw from their nucleus."""
        scores, rerank = scores.copy(), rerank or np.asarray
        scores[[*banned, *self._repeats()]] = -math.inf
        for _ in range(0 if self.tokens else self._attempt):  # the earlier attempts' openings
            scores[rerank(scores).argmax()] = -math.inf
        self.tokens.append(self._draw(rerank(scores)))
        return self.tokens[-1]

    def _repeats(self) -> list[int]:
        tokens, run = self.tokens, self._no_repeat - 1
        return [tokens[i] for i in range(run, len(tokens)) if tokens[i - run : i] == tokens[-run:]]

    def _draw(self, scores: Scores) -> int:
        temperature, top_p = self._decoding.temperature, self._decoding.top_p
        if temperature == 0:
            return int(scores.argmax())
        chances = np.exp((scores - scores.max()) / temperature)
        chances /= chances.sum()
        # The rarer tokens add up to less than 1 - top_p, so only these need sorting.
        likely = np.flatnonzero(chances >= (1 - top_p) / len(chances))
        order = likely[np.argsort(-chances[likely])]
        totals = chances[order].cumsum(dtype=np.float64)
        nucleus = totals[: totals.searchsorted(top_p) + 1]
        return int(order[nucleus.searchsorted(self._chance.random() * nucleus[-1])])
