"""The word vectors that need no set-up: built from the sentence encoder on first use."""

import logging
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np
import safetensors.numpy
from filelock import FileLock
from safetensors import SafetensorError

from nlp.atomic import replacing
from nlp.device import pick_device
from nlp.encoder import Encoder
from nlp.errors import OshaberiError
from nlp.memory import release_freed_memory
from nlp.progress import progress
from nlp.text.clean import clean
from nlp.text.language import Language, to_simplified
from nlp.vectors.embedding import RECIPES, Whitening, read_words
from nlp.vectors.inflections import lemmas, only_looks_like, share_stem
from nlp.vectors.space import Neighbour, Space, UnknownWordError
from nlp.vectors.table import Table, fold
from nlp.vectors.vocabulary import common_words

log = logging.getLogger(__name__)

VERSION = 1  # raise it when the recipes, the vocabulary or the slurs change
WORDS = 30_000

_WHITENING_FILE = "whitening.safetensors"
_REMEMBERED_WORDS = 1024
_BLOCK_WORDS = 1024
_SPELLING_HANDICAP = 0.05  # enough to settle a close call, and not to lose prince its princess
_SPARE_ANSWERS = 20


class DefaultSpace(Space):
    """Neighbours come from the table, but any word or phrase can be asked about."""

    def __init__(self, folder: Path, language: Language, encoder: Encoder, device: str) -> None:
        super().__init__(Table.open(folder, device))
        self.language = language
        self._encoder = encoder
        self._whitening = Whitening(**safetensors.numpy.load_file(folder / _WHITENING_FILE))
        self._embedded = lru_cache(_REMEMBERED_WORDS)(self._embed)

    def find(self, word: str) -> int | None:
        return self.table.index(self._plain(word))

    def vector(self, word: str) -> np.ndarray:
        if not (plain := self._plain(word)):
            raise UnknownWordError(word)
        row = self.table.index(plain)
        return np.array(self._embedded(plain) if row is None else self.table.vectors[row])

    def for_grouping(self, words: Iterable[str]) -> np.ndarray:
        """Whitening tells near words apart by damping just what makes animals one kind."""
        return self._whitening.undo(self.vectors(words))

    def similar(self, word: str, n: int = 10) -> list[Neighbour]:
        """Other words: no form of `word`, one form of each, and none for its spelling alone."""
        vector, wanted = self.vector(word), 3 * n + 10
        while True:
            found = self.near(vector, wanted)
            kept = self._distinct(self._plain(word), found)
            if len(kept) >= n or len(found) < wanted:
                return kept[:n]
            wanted *= 2

    def analogy(self, a: str, b: str, c: str, n: int = 10) -> list[Neighbour]:
        """Spelling draws athenian to athens, so it counts for less unless `b` is like `a` too."""
        first, second, third = map(self._plain, (a, b, c))
        if share_stem(first, second):
            return super().analogy(a, b, c, n)
        marked = [
            Neighbour(word, score - _SPELLING_HANDICAP * share_stem(third, word))
            for word, score in super().analogy(a, b, c, n + _SPARE_ANSWERS)
        ]
        return sorted(marked, key=lambda answer: -answer.score)[:n]

    def complete(self, prefix: str, n: int = 25) -> list[str]:
        return super().complete(self._plain(prefix), n)

    def _distinct(self, query: str, neighbours: Iterable[Neighbour]) -> list[Neighbour]:
        def is_word(word: str) -> bool:
            return self.table.index(word) is not None

        asked = lemmas(query, self.language, is_word)
        seen, kept = set(asked), []
        for neighbour in neighbours:
            own = lemmas(neighbour.word, self.language, is_word)
            by_chance = any(only_looks_like(form, neighbour.word) for form in asked)
            if seen.isdisjoint(own) and not by_chance:
                kept.append(neighbour)
            seen |= own
        return kept

    def _plain(self, word: str) -> str:
        """As the table would spell it."""
        plain = " ".join(fold(clean(word)).split())
        return to_simplified(plain) if self.language == "zh" else plain

    def _embed(self, word: str) -> np.ndarray:
        recipe = RECIPES[self.language]
        return self._whitening.vectors(read_words([word], recipe, self._encoder), recipe).ravel()


def open_default(
    language: Language, encoder: Encoder, cache: Path, device: str = "auto", *, words: int = WORDS
) -> DefaultSpace:
    """The language's vectors, built into `cache` first if this encoder's are not there whole."""
    pick_device(device)  # a bad setting must not pass for a damaged build
    folder = cache / f"default-{language}-{VERSION}-{words}-{encoder.identity}"

    def opened() -> DefaultSpace | None:
        with suppress(OshaberiError, OSError, SafetensorError):
            return DefaultSpace(folder, language, encoder, device)
        return None

    if (space := opened()) is not None:
        return space
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / f"default-{language}.lock"):
            if (space := opened()) is not None:  # built by whoever held the lock
                return space
            for stale in cache.glob(f"default-{language}-*"):
                shutil.rmtree(stale, ignore_errors=True)
            _build(folder, language, encoder, words)
            return DefaultSpace(folder, language, encoder, device)
    except OSError as error:
        raise OshaberiError(
            f"Cannot keep word vectors in {cache}: {error.strerror}. "
            "Make room there, or set OSHABERI_HOME to a folder that can be written."
        ) from error


def _build(folder: Path, language: Language, encoder: Encoder, count: int) -> None:
    folder.mkdir(exist_ok=True)
    log.info("Building the %s word vectors. This is done once, and takes about a minute.", language)
    words, recipe, note = common_words(language, count), RECIPES[language], f"{language} vectors"
    started = time.monotonic()
    with progress() as report:
        halves = read_words(
            words, recipe, encoder, lambda done: report(done, time.monotonic() - started, note)
        )
    release_freed_memory()
    whitening = Whitening.fit(halves, recipe)
    with replacing(folder / _WHITENING_FILE) as scratch:
        scratch.write_bytes(safetensors.numpy.save(whitening._asdict()))
    blocks = (slice(start, start + _BLOCK_WORDS) for start in range(0, len(words), _BLOCK_WORDS))
    Table.write_blocks(
        folder, ((words[block], whitening.vectors(halves[:, block], recipe)) for block in blocks)
    )
