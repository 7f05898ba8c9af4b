"""The chat models in memory: loaded on first need, and unloaded when replaced or in the way."""

import logging
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from bot.config import Config
from bot.loading import RETRY_SECONDS, Loading
from nlp.chat import sources
from nlp.chat.model import ChatModel, NoRoomError, Server, is_server, shown
from nlp.chat.sources import BUILTIN
from nlp.errors import OshaberiError
from nlp.memory import available_memory, release_freed_memory
from nlp.text.language import Language

log = logging.getLogger(__name__)

SERVER_RETRY_SECONDS = 5
IDLE_SECONDS = 60  # a model that has answered more lately does not give way to another
SHORT_BYTES = 150 << 20  # with less free, whatever is not answering now is let go
TIDY_EVERY_SECONDS = 1.0


def load_model(
    config: Config, name: str, language: Language, *, download: bool = True
) -> ChatModel:
    """`sources.load`, with all that the settings have to say about it."""
    key = config.chat_server_key and config.chat_server_key.get_secret_value()
    return sources.load(
        name,
        language,
        config.device,
        download=download,
        also=[each for each in config.languages if config.model_for(each) == name],
        cache=config.folders.cache,
        server=Server(config.chat_server_model, key or None, config.chat_server_timeout),
    )


@dataclass(frozen=True)
class Source:
    name: str = field(repr=False)  # a URL may hold a password
    language: Language | None = None  # only `builtin` differs by language
    version: Path | None = None
    written: int | None = None  # tells a version from a later one in a folder of the same name

    @classmethod
    def named(cls, name: str, language: Language) -> Self:
        return cls(name, language if name == BUILTIN else None)

    @classmethod
    def of_version(cls, folder: Path) -> Self:
        return cls(str(folder), version=folder, written=_written(folder))

    @property
    def label(self) -> str:
        return self.version.name if self.version else shown(self.name)

    @property
    def withdrawn(self) -> bool:
        return bool(self.version and (not self.written or _written(self.version) != self.written))


@dataclass
class Entry:
    source: Source
    loading: Loading[ChatModel]
    users: int = 0
    last_used: float = field(default_factory=time.monotonic)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        self.users += 1
        try:
            yield
        finally:
            self.users -= 1
            self.last_used = time.monotonic()


class Shelf:
    def __init__(self, config: Config, on_failure: Callable[[Source, OshaberiError], None]) -> None:
        self._config, self._on_failure = config, on_failure
        self._lock = threading.RLock()
        self._entries: dict[Source, Entry] = {}
        self._wanted: dict[Language, Source] = {}
        self._serving: dict[Language, Source] = {}  # the same, or what answers until that is loaded
        self._tidied_after = 0.0
        threading.Thread(target=_keep_tidy, args=[weakref.ref(self)], daemon=True).start()

    def want(self, language: Language, version: Path | None) -> Entry:
        """Begin to load what should answer in a language. It takes over once it is ready."""
        source = Source.of_version(version) if version else None
        if source is None or source.withdrawn:
            source = Source.named(self._config.model_for(language), language)
        with self._lock:
            self._settle()
            self._wanted[language] = source
            return self._start(source, language)

    def serving(self, language: Language) -> Entry | None:
        with self._lock:
            self._settle()
            return self._entries.get(self._serving[language]) if language in self._serving else None

    def fall_back(self, language: Language) -> Entry:
        """The configured model, for as long as the wanted version does not load."""
        with self._lock:
            self._serving[language] = Source.named(self._config.model_for(language), language)
            return self._start(self._serving[language], language)

    def builtin(self, language: Language) -> Entry:
        with self._lock:
            return self._start(Source.named(BUILTIN, language), language)

    def forget(self) -> None:
        with self._lock:
            for entry in self._entries.values():
                if model := entry.loading.ready:
                    model.forget()

    def make_room(self, idle_seconds: float = 0) -> bool:
        """Empty the caches, and unload the model that has been idle longest, if any has."""
        with self._lock:
            self.forget()
            idle = [
                entry
                for source, entry in self._entries.items()
                if source.name != BUILTIN and not is_server(source.name)
                if entry.loading.ready and not entry.users
                if time.monotonic() - entry.last_used >= idle_seconds
            ]
            source = min(idle, key=lambda entry: entry.last_used).source if idle else None
            del idle
            if source:
                log.warning("Memory is short, so %s is unloaded until it is needed", source.label)
                del self._entries[source]
        release_freed_memory()
        return source is not None

    def tidy(self) -> None:
        with self._lock:
            unloaded, entries = self._settle(), self._entries.values()
            last_used = max((entry.last_used for entry in entries), default=0.0)
            rested = last_used != self._tidied_after and not any(each.users for each in entries)
        if available_memory() < SHORT_BYTES:
            self.make_room()
        elif unloaded or rested:  # a batch leaves its cache behind in the heap
            self._tidied_after = last_used
            release_freed_memory()

    def _settle(self) -> bool:
        """Hand over to models that have become ready. True if that leaves one to unload."""
        for language, source in self._wanted.items():
            if source in self._entries and self._entries[source].loading.ready:
                self._serving[language] = source
        needed = {*self._wanted.values(), *self._serving.values()}
        spent = [
            source
            for source in self._entries
            if source.withdrawn or (source not in needed and source.name != BUILTIN)
        ]
        for source in spent:  # a reply that is being written holds its model to the end
            del self._entries[source]
        return bool(spent)

    def _start(self, source: Source, language: Language) -> Entry:
        if source not in self._entries:
            retry = SERVER_RETRY_SECONDS if is_server(source.name) else RETRY_SECONDS
            loading = Loading(lambda: self._load(source, language), retry_seconds=retry)
            self._entries[source] = Entry(source, loading)
            if source.name != BUILTIN:
                log.info("Loading %s", source.label)
        self._entries[source].loading.start()
        return self._entries[source]

    def _load(self, source: Source, language: Language) -> ChatModel:
        while True:
            try:
                model = load_model(self._config, source.name, language)
            except OshaberiError as error:
                if isinstance(error, NoRoomError) and self.make_room(IDLE_SECONDS):
                    continue
                self._on_failure(source, error)
                raise
            if source.name != BUILTIN:
                log.info("%s is ready", source.label)
            return model


def _keep_tidy(reference: "weakref.ref[Shelf]") -> None:
    """Other parts of the bot take memory too, and at times when nobody is chatting."""
    while shelf := reference():
        shelf.tidy()
        del shelf
        time.sleep(TIDY_EVERY_SECONDS)


def _written(folder: Path) -> int | None:
    """When a version's weights were written. None if they are gone."""
    with suppress(OSError, ValueError):
        return max(file.stat().st_mtime_ns for file in folder.glob("*.safetensors"))
    return None
