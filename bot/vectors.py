"""The word vectors of each language: the operator's file, or else built from the encoder."""

import asyncio
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from bot.config import Config
from bot.loading import Loading
from bot.reader import Reader, logged
from nlp.memory import release_freed_memory
from nlp.text.language import LANGUAGES, Language
from nlp.threads import Workers

if TYPE_CHECKING:
    from nlp.vectors.space import Space

T = TypeVar("T")


class WordVectors:
    def __init__(self, config: Config, reader: Reader) -> None:
        self._config, self._reader = config, reader
        self._building = threading.Lock()  # one at a time leaves room for chat
        self._worker = Workers(1, thread_name_prefix="vectors")
        self.spaces = {
            code: Loading(logged(f"No word vectors for {code}", partial(self.open, code)))
            for code in LANGUAGES
        }

    def open(
        self, language: Language, file: Path | None = None, encoding: str | None = None
    ) -> "Space":
        """The first time, this blocks while a file is converted or the default is built."""
        config, cache = self._config, self._config.folders.cache
        if file := file or config.vectors_for(language):
            from nlp.vectors.convert import open_vector_file

            return open_vector_file(file, cache, config.device, encoding)

        from nlp.vectors.default import open_default

        with self._building:
            space = open_default(language, self._reader.encoder(), cache, config.device)
        release_freed_memory()  # a build leaves hundreds of megabytes behind
        return space

    def sharing_space_with(self, language: Language) -> list[Language]:
        """The other served languages whose words can be compared with this one's."""
        default = [code for code in self._config.languages if not self._config.vectors_for(code)]
        return [code for code in default if code != language] if language in default else []

    async def compute(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._worker.submit(work))
