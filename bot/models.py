"""The chat models of a running bot: loaded on first need, with `builtin` standing in."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal, NamedTuple

from bot.config import Config
from bot.loading import Loading
from nlp.chat import sources
from nlp.chat.model import ChatModel, Prompt
from nlp.chat.reply import stream
from nlp.chat.sources import BUILTIN
from nlp.errors import OshaberiError
from nlp.text.language import Language

log = logging.getLogger(__name__)

LOADING_GRACE_SECONDS = 15  # time enough to load from disk, though not to download
REPLIES_AT_ONCE = 4  # each holds a cache in memory

# What a message does while its model is not ready: soon take `builtin`, wait and take it only if
# loading fails, or wait and fail with the model.
Patience = Literal["fall back", "wait", "insist"]


class Piece(NamedTuple):
    text: str
    model: str


class ChatModels:
    def __init__(
        self,
        config: Config,
        patience: Patience = "fall back",
        alert: Callable[[str], None] = lambda message: None,
    ) -> None:
        self._config, self._patience, self._alert = config, patience, alert
        self._loadings: dict[tuple[str, Language | None], Loading[ChatModel]] = {}
        self._reported: set[str] = set()
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="model")
        self._slots = asyncio.Semaphore(REPLIES_AT_ONCE)

    def warm_up(self, version: Path | None = None) -> None:
        """Start on the first language's model. The others wait until someone speaks them."""
        language = self._config.languages[0]
        self._loading(str(version or self._config.model_for(language)), language).start()

    async def wait_for(self, language: Language) -> None:
        await self._loading(self._config.model_for(language), language).result()

    async def reply(
        self, prompt: Prompt, *, chat: Hashable, version: Path | None = None
    ) -> AsyncIterator[Piece]:
        name, model = await self._choose(prompt.language, version)
        async with self._slots:
            async for sentence in stream(model, prompt, self._config.decoding, self._worker):
                yield Piece(sentence, name)

    def forget(self) -> None:
        """Drop every cached conversation."""

    async def _choose(self, language: Language, version: Path | None) -> tuple[str, ChatModel]:
        """The model that answers now, with its name."""
        version = version if version and version.exists() else None
        name = str(version or self._config.model_for(language))
        grace = LOADING_GRACE_SECONDS if self._patience == "fall back" else None
        try:
            model = await self._loading(name, language).result(grace)
            return version.name if version else name, model
        except (TimeoutError, OshaberiError):
            if self._patience == "insist":
                raise
        return BUILTIN, await self._loading(BUILTIN, language).result()

    def _loading(self, name: str, language: Language) -> Loading[ChatModel]:
        key = name, language if name == BUILTIN else None  # the others serve any language
        return self._loadings.setdefault(key, Loading(lambda: self._load(name, language)))

    def _load(self, name: str, language: Language) -> ChatModel:
        if name not in {BUILTIN, *self._reported}:
            log.info("Loading %s", name)
        try:
            model = sources.load(name, language, self._config.device)
        except OshaberiError as error:
            if self._patience != "insist" and name not in self._reported:
                self._reported.add(name)
                log.warning("%s", sources.with_stand_in(name, error))
                self._alert(sources.with_stand_in(name, error))
            raise
        if name != BUILTIN:
            log.info("%s is ready", name)
        return model
