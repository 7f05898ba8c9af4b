"""One server's taught questions, in memory.

The encoder finds the nearest few, but it puts "when do you close" nearer to "when do you open" than
most paraphrases. So the guards strike out what plainly differs, and the best of the rest is
weighed word by word.
"""

import json
import logging
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from nlp.encoder import Encoder
from nlp.taught.evidence import evidence, frames, read
from nlp.taught.exact import normal_form
from nlp.taught.guards import conflict
from nlp.taught.pair import Pair
from nlp.taught.terms import tidy
from nlp.taught.wording import wording

log = logging.getLogger(__name__)

_SHORTLIST = 12
_LONGEST_CHARACTERS = 200  # a longer text is matched exactly or not at all
_LEAST_COSINE = 0.3
_LEAST_COSINE_ALONE = 0.85  # for "who are you" and "thanks", which have no words to compare
_MOST_UNSHARED_WORDS = 6
_COST_OF_UNSHARED_WORD = 0.08  # in cosine, when the shortlist is ranked


class Weights(NamedTuple):
    """`python -m recipes.taught_weights` fits them. A sum above zero is a match."""

    encoder: str
    bias: float
    weights: dict[str, float]


def embed(encoder: Encoder, texts: Sequence[str]) -> np.ndarray:
    """What `Questions.add` takes: float32, (len(texts), encoder.dimensions)."""
    return encoder.encode([tidy(text)[0] for text in texts])


def is_candidate(pair: Pair, cosine: float) -> bool:
    """Whether the two are worth weighing."""
    has_words = pair.a.wording.words and pair.b.wording.words
    least = _LEAST_COSINE if has_words else _LEAST_COSINE_ALONE
    return cosine >= least and pair.unshared <= _MOST_UNSHARED_WORDS and not conflict(pair)


class Questions:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._ids = np.empty(0, np.int64)
        self._forms = np.empty(0, np.int64)  # hashes of the normal forms
        self._texts: list[str] = []
        self._vectors = np.empty((0, 0), np.float32)

    def add(self, ids: Sequence[int], texts: Sequence[str], vectors: np.ndarray) -> None:
        """An id that is here already is replaced."""
        if not len(ids) == len(texts) == len(vectors):
            raise ValueError(f"{len(ids)} ids, {len(texts)} texts and {len(vectors)} vectors")
        if len(ids):
            self.remove(ids)
            self._ids = np.append(self._ids, ids)
            self._forms = np.append(self._forms, [hash(normal_form(text)) for text in texts])
            self._texts += texts
            before = self._vectors.reshape(-1, vectors.shape[1])
            self._vectors = np.vstack([before, vectors], dtype=np.float32)

    def remove(self, ids: Sequence[int]) -> None:
        kept = np.flatnonzero(~np.isin(self._ids, ids))
        if len(kept) < len(self._ids):
            self._ids, self._forms = self._ids[kept], self._forms[kept]
            self._texts = [self._texts[row] for row in kept]
            self._vectors = self._vectors[kept]

    def match(self, text: str) -> int | None:
        """The id of the question that `text` asks. Of equal questions, the highest."""
        equal = self._forms == hash(normal_form(text))
        if not equal.any() and (row := self._paraphrased(text)) is not None:
            equal = self._forms == self._forms[row]
        return int(self._ids[equal].max()) if equal.any() else None

    def _paraphrased(self, text: str) -> int | None:
        if not self._texts or not _is_comparable(text):
            return None
        vector, asked = embed(self._encoder, [text])[0], wording(text)
        # Not `@`: the threads that BLAS leaves spinning would slow the encoder's next pass.
        cosines = np.einsum("ij,j->i", self._vectors, vector)
        best, best_score = None, -1.0
        for row in self._nearest(cosines):
            if cosines[row] <= best_score:
                break
            pair = Pair.of(wording(self._texts[row]), asked)
            score = cosines[row] - _COST_OF_UNSHARED_WORD * pair.unshared
            if score > best_score and is_candidate(pair, cosines[row]):
                best, best_score = (row, pair), score
        if best and self._agree(best[1], self._vectors[best[0]], vector):
            return best[0]
        return None

    def _nearest(self, cosines: np.ndarray) -> list[int]:
        """A question that was taught many times takes one place."""
        rows: dict[int, int] = {}
        for row in np.argsort(-cosines):
            if len(rows) == _SHORTLIST or cosines[row] < _LEAST_COSINE:
                break
            if _is_comparable(self._texts[row]):
                rows.setdefault(self._forms[row], int(row))
        return list(rows.values())

    def _agree(self, pair: Pair, taught: np.ndarray, asked: np.ndarray) -> bool:
        fitted = _weights()
        if self._encoder.identity != fitted.encoder:
            _note_other_encoder(self._encoder.name)
            if pair.unshared or not pair.a.wording.words:
                return False
        found = evidence(pair, taught, asked, read(self._encoder, frames(pair)))
        return fitted.bias + sum(fitted.weights[name] * found[name] for name in found) > 0


def _is_comparable(text: str) -> bool:
    """The encoder cannot tell one emoji from another."""
    return len(text) <= _LONGEST_CHARACTERS and any(map(str.isalnum, text))


@cache
def _weights() -> Weights:
    return Weights(**json.loads(files("nlp.taught").joinpath("weights.json").read_bytes()))


@cache
def _note_other_encoder(name: str) -> None:
    log.warning(
        "Taught answers were fitted to the default encoder. With %s, a paraphrase is found only "
        "if the built-in thesaurus accounts for all of its words.",
        name,
    )
