"""What a model makes of prompts that it never learned, asked exactly as the bot would ask it."""

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from nlp.chat.model import ChatModel, Decoding, Prompt, Turn
from nlp.chat.reply import reply
from nlp.progress import progress
from nlp.text.language import Language
from nlp.text.segment import segment

T = TypeVar("T")
Floats = NDArray[np.float64]

BLOCK = 8  # prompts that are each scored with all of their replies; up to twice as many


@dataclass(frozen=True)
class Marks:
    """The log-likelihood of each reply, and its length."""

    log_likelihoods: Floats
    tokens: int

    def lead_over(self, other: "Marks") -> float:
        """In nats a token."""
        return float(self.log_likelihoods.sum() - other.log_likelihoods.sum()) / self.tokens


@dataclass(frozen=True)
class Examiner:
    model: ChatModel
    language: Language
    name: str  # for progress

    def mark(self, turns: Sequence[Turn]) -> Marks:
        scores = self._each(
            [partial(self.model.score, self._prompt(asked), [said]) for asked, said in turns],
            "scoring",
        )
        return Marks(
            np.array([score.log_likelihood for (score,) in scores]),
            sum(score.tokens for (score,) in scores),
        )

    def cross(self, turns: Sequence[Turn]) -> list[Floats]:
        """For each block, the log-likelihood of every reply (columns) after every prompt (rows)."""

        def table(block: Sequence[Turn]) -> Floats:
            replies = [turn.reply for turn in block]
            rows = [self.model.score(self._prompt(turn.prompt), replies) for turn in block]
            return np.array([[score.log_likelihood for score in row] for row in rows])

        count = max(1, len(turns) // BLOCK)
        return self._each([partial(table, turns[n::count]) for n in range(count)], "pairing")

    def order(self, turns: Sequence[Turn], chance: random.Random) -> list[bool]:
        """Whether each reply that is long enough to scramble is likelier as it stands."""

        def likelier(turn: Turn, scrambled: str) -> bool:
            given, other = self.model.score(self._prompt(turn.prompt), [turn.reply, scrambled])
            return given.log_likelihood > other.log_likelihood

        twins = [(turn, _scramble(turn.reply, self.language, chance)) for turn in turns]
        return self._each(
            [partial(likelier, turn, twin) for turn, twin in twins if twin != turn.reply], "reading"
        )

    def answer(self, prompts: Sequence[str]) -> list[str]:
        return self._each(
            [partial(reply, self.model, self._prompt(text), Decoding()) for text in prompts],
            "answering",
        )

    def _prompt(self, text: str) -> Prompt:
        return Prompt(text, self.language)

    def _each(self, jobs: Sequence[Callable[[], T]], note: str) -> list[T]:
        results, began = [], time.monotonic()
        with progress() as report:
            for done, job in enumerate(jobs, 1):
                results.append(job())
                report(done / len(jobs), time.monotonic() - began, f"{self.name}, {note}")
        return results


def _scramble(text: str, language: Language, chance: random.Random) -> str:
    """The ends stay, or a capital and a full stop would be enough to pass for a sentence."""
    words = text.split(" ") if language == "en" else segment(text, language)
    words[1:-1] = chance.sample(words[1:-1], len(words[1:-1]))
    return (" " if language == "en" else "").join(words)
