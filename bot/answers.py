"""Finding the taught answer to a message: by its exact words, or else by what it means."""

from collections import OrderedDict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from bot.loading import Loading
from bot.reader import Reader, logged
from bot.storage import answers
from bot.storage.answers import QUESTION_CHARACTERS, Taught
from bot.storage.database import Database
from bot.storage.preferences import Scope
from nlp.errors import OshaberiError

if TYPE_CHECKING:
    from nlp.encoder import Encoder
    from nlp.taught.questions import Questions

LOADING_SECONDS = 15  # time enough to load the encoder from disk, though not to download it
MOST_QUESTIONS_IN_MEMORY = 50_000
_PAGE_ROWS = 500


@dataclass
class _Index:
    questions: "Questions"
    ids: set[int] = field(default_factory=set)
    fingerprint: tuple[int, int] = (0, 0)


class TaughtAnswers:
    """The database is the truth: an index is brought up to date with it before each use."""

    def __init__(self, database: Database, reader: Reader) -> None:
        self._database, self._reader = database, reader
        self._indexes: OrderedDict[Scope, _Index] = OrderedDict()  # the longest unused first
        self.encoder = Loading(logged("Taught answers match exact wording only", self._load))

    async def find(self, scope: Scope, text: str) -> Taught | None:
        fingerprint = await self._database.run(answers.fingerprint, scope)
        if not fingerprint[0] or len(text) > QUESTION_CHARACTERS:
            return None
        if found := await self._database.run(answers.to_exactly, scope, text):
            return found
        try:
            encoder = await self.encoder.result(LOADING_SECONDS)
        except (TimeoutError, OshaberiError):
            return None
        number = await self._reader.compute(
            lambda: self._index(scope, fingerprint, encoder).questions.match(text)
        )
        return None if number is None else await self._database.run(answers.get, scope, number)

    def prepare(self, scope: Scope) -> None:
        """Read a scope's new questions now, so that no message has to wait for that. It blocks."""
        self._index(scope, self._database.call(answers.fingerprint, scope), self._load())

    def forget(self) -> None:
        self._indexes = OrderedDict()

    def _load(self) -> "Encoder":
        encoder = self._reader.encoder()
        encoder.encode(["warm"])
        return encoder

    def _index(self, scope: Scope, fingerprint: tuple[int, int], encoder: "Encoder") -> _Index:
        from nlp.taught.questions import Questions

        indexes = self._indexes
        index = indexes[scope] = (
            indexes.pop(scope) if scope in indexes else _Index(Questions(encoder))
        )
        if index.fingerprint != fingerprint:
            live = set(self._database.call(answers.live_ids, scope))
            index.questions.remove(sorted(index.ids - live))
            index.ids &= live
            new = sorted(live - index.ids)
            for start in range(0, len(new), _PAGE_ROWS):
                self._add(index, new[start : start + _PAGE_ROWS], encoder)
            index.fingerprint = len(live), sum(live)
            while sum(len(each.ids) for each in indexes.values()) > MOST_QUESTIONS_IN_MEMORY:
                indexes.popitem(last=False)
        return index

    def _add(self, index: _Index, ids: list[int], encoder: "Encoder") -> None:
        import numpy as np

        from nlp.taught.questions import embed

        rows = self._database.call(answers.questions, ids, encoder.identity)
        vectors = {row.id: row.vector for row in rows if row.vector}
        if unread := [row for row in rows if not row.vector]:
            read = embed(encoder, [row.text for row in unread]).astype("<f2")
            made = {row.id: vector.tobytes() for row, vector in zip(unread, read, strict=True)}
            self._database.call(answers.keep_vectors, made.items(), encoder.identity)
            vectors |= made
        if rows:
            stacked = np.stack([np.frombuffer(vectors[row.id], "<f2") for row in rows])
            index.questions.add(
                [row.id for row in rows], [row.text for row in rows], stacked.astype(np.float32)
            )
        index.ids.update(ids)
