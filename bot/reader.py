"""The one sentence encoder, the sentiment model, and the thread on which they read messages."""

import asyncio
import logging
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from bot.config import Config
from bot.loading import Loading
from nlp.errors import OshaberiError
from nlp.sentiment import sources
from nlp.threads import Workers

if TYPE_CHECKING:
    from nlp.encoder import Encoder

log = logging.getLogger(__name__)

T = TypeVar("T")


class Reader:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._encoder: Encoder | None = None
        self._fetching = threading.Lock()
        self._worker = Workers(1, thread_name_prefix="reader")
        self.sentiment = Loading(
            logged(
                "No sentiment",
                lambda: sources.load(config.sentiment_model, self.encoder, config.device),
            )
        )

    def encoder(self) -> "Encoder":
        """The first time, this blocks while it is downloaded."""
        from nlp.encoder import Encoder

        with self._fetching:
            self._encoder = self._encoder or Encoder(
                self._config.encoder_model, self._config.device
            )
            return self._encoder

    async def compute(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._worker.submit(work))


def logged(consequence: str, load: Callable[[], T]) -> Callable[[], T]:
    """Members are told only that something is unavailable. The operator is told why."""

    def load_or_log() -> T:
        try:
            return load()
        except OshaberiError as error:
            log.warning("%s: %s", consequence, error)
            raise

    return load_or_log
