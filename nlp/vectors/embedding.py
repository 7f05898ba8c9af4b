"""From a sentence encoder to word vectors. docs/default-vectors.md gives the reasons.

A vector has two halves. The first is the encoder's sentence vector, which all languages share. The
second is the word's own tokens at an inner layer, which tells close words of one language apart.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from nlp.encoder import Encoder, Framed
from nlp.text.language import Language, to_traditional
from nlp.vectors.japanese import in_kanji
from nlp.vectors.search import unit

_VARIANCE_FLOOR = 1e-3  # of the mean, or whitening would blow rounding errors up into features


class Recipe(NamedTuple):
    forms: Callable[[str], list[Framed]]  # a word is read in each, and the readings averaged
    depth: float  # of the second half's layer, from 0 at the tokens to 1 at the top
    weight: float  # the second half's length, where the first has length 1
    whitening: tuple[float, float]  # for each half: 0 only centres, 0.5 evens out every variance


def _english(word: str) -> list[Framed]:
    # Alone, `mace` is read as the Albanian for cat. Capitals bring out names and acronyms.
    return [Framed("about ", word), Framed("", word.title()), Framed("", word.upper())]


def _chinese(word: str) -> list[Framed]:
    return [Framed("", word), Framed("", f"{word} {to_traditional(word)}")]


def _japanese(word: str) -> list[Framed]:
    # The encoder knows many words by their kanji only.
    return [Framed("", form, "について") for form in dict.fromkeys([word, in_kanji(word)])]


RECIPES: dict[Language, Recipe] = {
    "en": Recipe(_english, depth=0.25, weight=0.5, whitening=(0.2, 0.35)),
    "zh": Recipe(_chinese, depth=0.25, weight=0.5, whitening=(0.0, 0.35)),
    "ja": Recipe(_japanese, depth=0.9, weight=2.0, whitening=(0.5, 0.6)),
}


def read_words(
    words: Sequence[str],
    recipe: Recipe,
    encoder: Encoder,
    report: Callable[[float], None] = lambda share: None,
) -> np.ndarray:
    """The raw halves: (2, words, dimensions)."""
    forms = [recipe.forms(word) for word in words]
    counts = np.array([len(some) for some in forms])
    owners = np.repeat(np.arange(len(words)), counts)
    halves = np.zeros((2, len(words), encoder.dimensions), np.float32)
    done = 0
    for rows, *readings in encoder.read([form for some in forms for form in some], recipe.depth):
        for half, reading in zip(halves, readings, strict=True):
            np.add.at(half, owners[rows], reading)
        done += len(rows)
        report(done / len(owners))
    halves /= counts[:, None]
    return halves


class Whitening(NamedTuple):
    """Takes out what all of a language's words have in common, and damps what many have."""

    means: np.ndarray  # (2, 1, dimensions)
    matrices: np.ndarray  # (2, dimensions, dimensions)

    @classmethod
    def fit(cls, halves: np.ndarray, recipe: Recipe) -> "Whitening":
        matrices, means = [], halves.mean(axis=1, keepdims=True)
        for half, mean, strength in zip(halves, means, recipe.whitening, strict=True):
            centred = (block - mean for block in np.array_split(half, 16))  # never a whole copy
            covariance = sum(block.T @ block for block in centred) / (len(half) - 1)
            variances, axes = np.linalg.eigh(covariance)
            scales = (variances + _VARIANCE_FLOOR * variances.mean()) ** -strength
            # Turning back to the encoder's own axes is what keeps the languages in one space.
            matrices.append((axes * scales) @ axes.T)
        return cls(means, np.array(matrices, np.float32))

    def vectors(self, halves: np.ndarray, recipe: Recipe) -> np.ndarray:
        """Unit vectors: (words, 2 × dimensions)."""
        shared, own = (unit((halves[i] - self.means[i]) @ self.matrices[i]) for i in range(2))
        return unit(np.hstack([shared, recipe.weight * own]))

    def undo(self, vectors: np.ndarray) -> np.ndarray:
        """`vectors` with each half only centred, and both of one length."""
        halves = zip(np.hsplit(vectors, 2), self.matrices, strict=True)
        return np.hstack([unit(np.linalg.solve(matrix, half.T).T) for half, matrix in halves])
