"""How often words occur near each other, as a sparse matrix."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from training.glove.tokens import LINE_END, Tokens

COMMON_SHARE = 1e-4
COMMON_AT_LEAST = 100  # or every word of a small corpus would count as common
PAIRS_AT_ONCE = 8_000_000


def thin_out(tokens: Tokens, random: np.random.Generator) -> NDArray[np.int32]:
    """The stream without most uses of its commonest words, so that windows hold telling ones."""
    common = max(COMMON_SHARE * tokens.frequencies.sum(), COMMON_AT_LEAST)
    chance = np.sqrt(common / tokens.frequencies, dtype=np.float32)
    kept = random.random(len(tokens.stream), np.float32) < chance[tokens.stream]
    return tokens.stream.compress(kept | (tokens.stream == LINE_END))


def cooccurrence(stream: NDArray[np.int32], words: int, window: int) -> csr_array:
    """Symmetric counts within lines: 1 for neighbours, falling evenly to 1/window at the edge."""
    half = csr_array((words, words), dtype=np.float32)
    start = 0
    while start < len(stream):
        # Each addition copies the total, so the pieces grow with it.
        length = max(PAIRS_AT_ONCE, half.nnz // 2) // window + 1
        half += _count(stream[start : start + length + window], length, words, window)
        start += length
    return half + half.T


def _count(piece: NDArray[np.int32], length: int, words: int, window: int) -> csr_array:
    """The upper triangle, for the pairs that begin in the first `length` places."""
    lines = np.cumsum(piece == LINE_END, dtype=np.int32)
    rows, columns, weights = [], [], []
    for distance in range(1, min(window, len(piece)) + 1):
        right = piece[distance:][:length]
        left = piece[: len(right)]
        paired = (lines[: len(right)] == lines[distance:][:length]) & (left != LINE_END)
        rows.append(np.minimum(left, right)[paired])
        columns.append(np.maximum(left, right)[paired])
        weights.append(np.full(paired.sum(), 1 - (distance - 1) / window, np.float32))
    cells = np.concatenate(rows), np.concatenate(columns)
    return csr_array((np.concatenate(weights), cells), shape=(words, words))
