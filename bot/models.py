"""The chat models of a running bot: loaded on first need, with `builtin` standing in."""

import asyncio
import logging
import threading
import time
from collections.abc import AsyncIterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Literal

from bot.config import Config
from nlp.chat import sources
from nlp.chat.model import ChatModel, Prompt
from nlp.chat.reply import stream
from nlp.chat.sources import BUILTIN
from nlp.errors import OshaberiError
from nlp.text.language import Language

log = logging.getLogger(__name__)

LOADING_GRACE_SECONDS = 15  # time enough to load from disk, though not to download
RETRY_SECONDS = 30 * 60
REPLIES_AT_ONCE = 4  # each holds a cache in memory

# What a message does while its model is not ready: take `builtin` at once, wait and take it only
# if loading fails, or wait and fail with the model.
Patience = Literal["fall back", "wait", "insist"]


@dataclass
class _Loading:
    model: Future[ChatModel] = field(default_factory=Future)
    began: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began

    @property
    def failed(self) -> bool:
        return self.model.done() and self.model.exception() is not None


class ChatModels:
    def __init__(self, config: Config, patience: Patience = "fall back") -> None:
        self._config, self._patience = config, patience
        self._loads: dict[tuple[str, Language | None], _Loading] = {}
        self._reported: set[str] = set()
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="model")
        self._slots = asyncio.Semaphore(REPLIES_AT_ONCE)

    def warm_up(self) -> None:
        """Start on the first language's model. The others wait until someone speaks them."""
        language = self._config.languages[0]
        self._loading(self._config.model_for(language), language)

    async def choose(self, language: Language) -> tuple[str, ChatModel]:
        """The model that answers now, with its name."""
        name = self._config.model_for(language)
        loading = self._loading(name, language)
        patient = self._patience != "fall back" or name == BUILTIN
        grace = None if patient else max(0, LOADING_GRACE_SECONDS - loading.seconds)
        try:
            return name, await _result(loading.model, grace)
        except (TimeoutError, OshaberiError):
            if self._patience == "insist":
                raise
        return BUILTIN, await _result(self._loading(BUILTIN, language).model)

    async def stream(self, model: ChatModel, prompt: Prompt) -> AsyncIterator[str]:
        async with self._slots:
            async for sentence in stream(model, prompt, self._config.decoding, self._worker):
                yield sentence

    def _loading(self, name: str, language: Language) -> _Loading:
        key = name, language if name == BUILTIN else None  # the others serve any language
        loading = self._loads.get(key)
        if loading is None or (loading.failed and loading.seconds > RETRY_SECONDS):
            self._loads[key] = loading = _Loading()
            loading.model.set_running_or_notify_cancel()  # a waiter that gives up must not end it
            # A daemon, because stopping the bot must not wait for a download.
            threading.Thread(target=self._load, args=(name, language, loading), daemon=True).start()
        return loading

    def _load(self, name: str, language: Language, loading: _Loading) -> None:
        if name not in {BUILTIN, *self._reported}:
            log.info("Loading %s", name)
        try:
            model = sources.load(name, language, self._config.device)
        except Exception as error:
            if self._patience != "insist" and name not in self._reported:
                self._reported.add(name)
                log.warning("%s", sources.with_stand_in(name, error))
            loading.model.set_exception(error)
        else:
            if name != BUILTIN:
                log.info("%s is ready", name)
            loading.model.set_result(model)


async def _result(future: Future[ChatModel], seconds: float | None = None) -> ChatModel:
    if future.done():
        return future.result()
    return await asyncio.wait_for(asyncio.wrap_future(future), seconds)
