"""What every chat model is asked, and what it must do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import regex

from nlp.errors import OshaberiError
from nlp.text.language import Language


class BusyError(OshaberiError):
    """Too many requests are waiting for the model already."""


class NoRoomError(OshaberiError):
    """The model does not fit in the memory that is free."""


class ServerError(OshaberiError):
    """A model's server is down, or does not answer as it should."""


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


@dataclass(frozen=True)
class Server:
    """How to use a model that is named by a URL."""

    model: str | None = None  # None if it serves only one
    key: str | None = field(default=None, repr=False)
    timeout: float = 60


def is_server(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


def shown(name: str) -> str:
    """A model's name, less the parts of a URL that may hold a secret."""
    return regex.sub(r"(?<=^\w+://)(.*[?#].*@.*|.*@)|[?#].*", "", name) if is_server(name) else name


class Score(NamedTuple):
    log_likelihood: float
    tokens: int


class ChatModel(Protocol):
    """Blocking, and safe to interleave: all the state of a reply lives in its iterator."""

    @property
    def longest_reply(self) -> int:
        """In tokens."""

    @property
    def full(self) -> bool:
        """Whether another reply should wait until one of those begun has ended."""

    def generate(
        self, prompt: Prompt, decoding: Decoding, attempt: int = 0
    ) -> Iterator[str | None]:
        """The raw reply so far after each token, or None after other work, until it ends.

        Attempt n opens with the model's n-th choice, counted from zero.
        """

    def score(self, prompt: Prompt, replies: Sequence[str]) -> list[Score]:
        """How likely each whole reply is, its end included."""

    def forget(self) -> None:
        """Drop whatever is kept of past conversations. Never waits, whichever thread calls."""
