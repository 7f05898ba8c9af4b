"""Exact nearest neighbours by cosine, at the price of approximate ones.

A search is bound by how many bytes it reads. So it scans a sketch, the unit vectors in bfloat16,
and scores in full precision only those groups of rows that rounding leaves a chance of winning.
"""

import math
import warnings
from functools import cached_property

import numpy as np
import torch

from nlp.device import fast_dtype

# The row, the query and their product are each rounded by at most a part in 256.
_ROUNDING = 3.1 / 256
_GROUP_ROWS = 16
_BLOCK_ROWS = 8192
_QUERIES_AT_ONCE = 256


def unit(vectors: np.ndarray) -> np.ndarray:
    """Each vector at length one. A zero vector stays zero, and so is like nothing."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    scaled: np.ndarray = vectors / np.where(lengths > 0, lengths, 1)
    return scaled


def sketch_of(vectors: np.ndarray) -> np.ndarray:
    """The bits of the unit vectors in bfloat16, a type that NumPy lacks."""
    return torch.from_numpy(unit(vectors)).bfloat16().view(torch.int16).numpy()


class Search:
    def __init__(self, vectors: np.ndarray, sketch: np.ndarray, device: torch.device) -> None:
        self._vectors = vectors
        self._bits = sketch
        self._device = device

    def nearest(self, queries: np.ndarray, n: int, among: int) -> list[list[tuple[int, float]]]:
        """For each query, the `n` best of the first `among` rows with their cosines, best first."""
        queries = unit(np.asarray(queries, np.float32))
        among = min(among, len(self._vectors))
        if min(n, among) <= 0:
            return [[] for _ in queries]
        found = []
        for start in range(0, len(queries), _QUERIES_AT_ONCE):
            batch = queries[start : start + _QUERIES_AT_ONCE]
            peaks = self._peaks(batch, among)
            # n groups hold a row this good, so a group that falls clearly short holds no winner.
            bar = peaks.topk(min(n, peaks.shape[1])).values[:, -1:]
            hopeful = (peaks >= bar - 2 * _ROUNDING).cpu().numpy()
            for query, groups in zip(batch, hopeful, strict=True):
                rows = (groups.nonzero()[0][:, None] * _GROUP_ROWS + np.arange(_GROUP_ROWS)).ravel()
                found.append(self._best(query, rows[rows < among], n))
        return found

    @cached_property
    def _sketch(self) -> torch.Tensor:
        with warnings.catch_warnings():
            # It is never written to, and a writable mapping would count against the RAM.
            warnings.filterwarnings("ignore", "The given NumPy array is not writable")
            return torch.from_numpy(self._bits).view(torch.bfloat16).to(self._device)

    def _peaks(self, queries: np.ndarray, among: int) -> torch.Tensor:
        """The best rough score in each group of rows: (queries, groups)."""
        columns = torch.from_numpy(queries).to(self._device, fast_dtype(self._device)).T
        peaks = []
        for block in self._sketch[:among].split(_BLOCK_ROWS):
            scores = block.to(columns.dtype) @ columns
            if short := -len(block) % _GROUP_ROWS:
                scores = torch.nn.functional.pad(scores, (0, 0, 0, short), value=-math.inf)
            peaks.append(scores.view(-1, _GROUP_ROWS, len(queries)).amax(1))
        return torch.cat(peaks).T.float()

    def _best(self, query: np.ndarray, rows: np.ndarray, n: int) -> list[tuple[int, float]]:
        blocks = np.split(rows, range(_BLOCK_ROWS, len(rows), _BLOCK_ROWS))
        scores = np.concatenate([unit(self._vectors[block]) @ query for block in blocks])
        best = np.argsort(-scores, kind="stable")[:n]
        return list(zip(rows[best].tolist(), scores[best].tolist(), strict=True))
