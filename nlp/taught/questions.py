"""One server's taught questions, in memory."""

from collections.abc import Sequence

import numpy as np

from nlp.encoder import Encoder
from nlp.taught.exact import normal_form


def embed(encoder: Encoder, texts: Sequence[str]) -> np.ndarray:
    """What `Questions.add` takes: float32, (len(texts), encoder.dimensions)."""
    return encoder.encode(texts)


class Questions:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._ids = np.empty(0, np.int64)
        self._texts: list[str] = []
        self._vectors = np.empty((0, 0), np.float32)

    def add(self, ids: Sequence[int], texts: Sequence[str], vectors: np.ndarray) -> None:
        """An id that is here already is replaced."""
        if len(ids):
            self.remove(ids)
            self._ids = np.append(self._ids, ids)
            self._texts += texts
            self._vectors = np.vstack([self._vectors.reshape(-1, vectors.shape[1]), vectors])

    def remove(self, ids: Sequence[int]) -> None:
        kept = np.flatnonzero(~np.isin(self._ids, ids))
        self._ids, self._vectors = self._ids[kept], self._vectors[kept]
        self._texts = [self._texts[row] for row in kept]

    def match(self, text: str) -> int | None:
        if not self._texts:
            return None
        cosines = self._vectors @ embed(self._encoder, [text])[0]
        near = np.argsort(-cosines)[:20]
        same = [row for row in near if normal_form(self._texts[row]) == normal_form(text)]
        if same:
            return int(self._ids[same].max())
        return int(self._ids[near[0]]) if cosines[near[0]] > 0.92 else None
