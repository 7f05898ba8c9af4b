"""What every chat model is asked, and what it must do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from nlp.errors import OshaberiError
from nlp.text.language import Language


class BusyError(OshaberiError):
    """Too many requests are waiting for the model already."""


class Turn(NamedTuple):
    prompt: str
    reply: str


@dataclass(frozen=True)
class Prompt:
    text: str
    language: Language
    history: tuple[Turn, ...] = ()  # oldest first
    persona: str | None = None  # None is the default persona


@dataclass(frozen=True)
class Decoding:
    max_tokens: int = 64
    context_tokens: int = 512  # for history and message together
    temperature: float = 0.0  # zero is greedy
    top_p: float = 0.9


class Score(NamedTuple):
    log_likelihood: float
    tokens: int


class ChatModel(Protocol):
    """Blocking, and safe to interleave: all the state of a reply lives in its iterator."""

    @property
    def longest_reply(self) -> int:
        """In tokens."""

    def generate(self, prompt: Prompt, decoding: Decoding, attempt: int = 0) -> Iterator[str]:
        """The raw reply so far, after each token, until the model ends it.

        Attempt n opens with the model's n-th choice, counted from zero.
        """

    def score(self, prompt: Prompt, replies: Sequence[str]) -> list[Score]:
        """How likely each whole reply is, its end included."""
