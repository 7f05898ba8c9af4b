"""The chat models of a running bot: which one answers, with `builtin` standing in."""

import logging
import time
from collections.abc import AsyncGenerator, Callable, Generator, Hashable
from contextlib import aclosing
from pathlib import Path
from typing import Literal, NamedTuple

from bot.config import Config
from bot.shelf import Entry, Shelf, Source
from nlp.chat import sources
from nlp.chat.model import ChatModel, Prompt, ServerError, is_server
from nlp.chat.reply import pieces
from nlp.chat.scheduler import Scheduler
from nlp.errors import OshaberiError
from nlp.memory import is_out_of_memory
from nlp.text.language import Language

log = logging.getLogger(__name__)

LOADING_GRACE_SECONDS = 15  # time enough to load from disk, though not to download
RETRY_GRACE_SECONDS = 2  # for a model that has failed before
QUIET_SECONDS = 60 * 60  # a model that comes and goes is reported no oftener than this
SERVER_REPLIES_AT_ONCE = 16

# What a message does while its model is not ready: soon take `builtin`, wait and take it only if
# loading fails, or wait and fail with the model.
Patience = Literal["fall back", "wait", "insist"]


class Piece(NamedTuple):
    text: str
    model: str  # what wrote it: the configured name, a version's name, or `builtin`


class ChatModels:
    def __init__(
        self,
        config: Config,
        patience: Patience = "fall back",
        alert: Callable[[str], None] = lambda message: None,
    ) -> None:
        """`alert` is called, from any thread, when a model fails and another stands in."""
        self._config, self._patience, self._alert = config, patience, alert
        self._shelf = Shelf(config, on_failure=self._report)
        self._local = Scheduler()
        self._remote = Scheduler(workers=SERVER_REPLIES_AT_ONCE, each=1)
        self._reported: dict[Source, float] = {}
        self._erasures = 0

    def warm_up(self, version: Path | None = None) -> None:
        """Start on the first language's model. The others wait until someone speaks them."""
        self._shelf.want(self._config.languages[0], version)

    async def wait_for(self, language: Language) -> None:
        """Raises if the language's configured model cannot be loaded."""
        await self._shelf.want(language, None).loading.result()

    async def reply(
        self, prompt: Prompt, *, chat: Hashable, version: Path | None = None
    ) -> AsyncGenerator[Piece]:
        """The reply, in sentences. Chats take turns; `version` is a retrained model's folder."""
        erasures, begun = self._erasures, False  # one may come while the model is loading
        entry, model = await self._choose(prompt.language, version)
        try:
            async with aclosing(self._write(entry, model, prompt, chat, erasures)) as written:
                async for piece in written:
                    begun = True
                    yield piece
            if not entry.source.withdrawn:
                return
        except ServerError as error:
            entry.loading.fail(error)
            self._report(entry.source, error)
            if self._patience == "insist":
                raise
        if not begun:
            entry, model = await self._choose(prompt.language, version)
            async with aclosing(self._write(entry, model, prompt, chat, erasures)) as written:
                async for piece in written:
                    yield piece

    def forget(self) -> None:
        """Drop all that is cached of any conversation, and of those being answered now."""
        self._erasures += 1
        self._shelf.forget()

    async def _choose(self, language: Language, version: Path | None) -> tuple[Entry, ChatModel]:
        wanted = self._shelf.want(language, version)
        for entry in (wanted, self._shelf.serving(language)):
            if entry and (model := entry.loading.ready):
                return entry, model
        if model := await self._wait(wanted):
            return wanted, model
        if wanted.source.version and wanted.loading.failed:
            configured = self._shelf.fall_back(language)
            if model := await self._wait(configured):
                return configured, model
        builtin = self._shelf.builtin(language)
        return builtin, await builtin.loading.result()

    async def _wait(self, entry: Entry) -> ChatModel | None:
        grace = RETRY_GRACE_SECONDS if entry.source in self._reported else LOADING_GRACE_SECONDS
        try:
            return await entry.loading.result(grace if self._patience == "fall back" else None)
        except (TimeoutError, OshaberiError):
            if self._patience == "insist":
                raise
            return None

    async def _write(
        self, entry: Entry, model: ChatModel, prompt: Prompt, chat: Hashable, erasures: int
    ) -> AsyncGenerator[Piece]:
        source = entry.source
        scheduler = self._remote if is_server(source.name) else self._local
        work = self._pieces(model, prompt, erasures)
        try:
            with entry.in_use():
                async with aclosing(scheduler.run(work, model, chat)) as sentences:
                    async for sentence in sentences:
                        if source.withdrawn:
                            return
                        yield Piece(sentence, source.label)
        except (MemoryError, RuntimeError) as error:
            if not is_out_of_memory(error):
                raise
            self._shelf.make_room()
            message = f"{source.label} ran out of memory. Free some, or choose a smaller model."
            log.error("%s", message)
            raise OshaberiError(message) from None
        if time.monotonic() - self._reported.get(source, time.monotonic()) > QUIET_SECONDS:
            del self._reported[source]

    def _pieces(self, model: ChatModel, prompt: Prompt, erasures: int) -> Generator[str]:
        try:
            yield from pieces(model, prompt, self._config.decoding)
        finally:
            if self._erasures != erasures:  # what this reply has just cached may be the erased text
                model.forget()

    def _report(self, source: Source, error: OshaberiError) -> None:
        if self._patience == "insist" or source in self._reported:
            return
        self._reported[source] = time.monotonic()
        message = sources.with_stand_in(source.name, error)
        if source.version:
            message = f"{error} Until then, the model before it answers."
        log.warning("%s", message)
        self._alert(message)
