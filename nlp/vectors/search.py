"""Exact nearest neighbours by cosine, at the price of approximate ones.

A search is bound by how many bytes it reads. So it scans a sketch, the unit vectors rounded to a
byte a number, which with the known rounding error puts a ceiling on the scores in each group of
rows. Only groups whose ceiling could win are then scored in full precision.
"""

import warnings
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

GROUP_ROWS = 16
_BLOCK_ROWS = 4096
_QUERIES_AT_ONCE = 128
_FLOAT_ERROR = 1e-5


def unit(vectors: np.ndarray) -> np.ndarray:
    """Each vector at length one. A zero vector stays zero, and so is like nothing."""
    scaled: np.ndarray = vectors / _lengths(vectors)[..., None]
    return scaled


class Sketch(NamedTuple):
    codes: np.ndarray  # (rows, dimensions) of int8, padded to whole groups
    grain: np.ndarray  # (groups, 2): what one step of a code is worth, and the worst row's error

    @classmethod
    def of(cls, vectors: np.ndarray, group_rows: int = GROUP_ROWS) -> "Sketch":
        padded = np.pad(unit(vectors), [(0, -len(vectors) % group_rows), (0, 0)])
        groups = padded.reshape(-1, group_rows, padded.shape[1])
        steps = np.abs(groups).max(axis=(1, 2), keepdims=True, initial=1e-9) / 127
        codes = np.rint(groups / steps)
        errors = np.linalg.norm(groups - codes * steps, axis=2).max(axis=1)
        grain = np.column_stack([steps.ravel(), errors]).astype("<f4")
        return cls(codes.astype(np.int8).reshape(padded.shape), grain)


class Search:
    def __init__(self, vectors: np.ndarray, sketch: Sketch, device: torch.device) -> None:
        self._vectors = vectors
        self._sketch = sketch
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
            for query, ceilings in zip(batch, self._ceilings(batch, among), strict=True):
                # The n likeliest groups set a score to beat, which rules out nearly all the others.
                likeliest = np.argpartition(ceilings, -min(n, len(ceilings)))[-n:]
                _, to_beat = self._best(query, likeliest, n, among)[-1]
                hopeful = np.flatnonzero(ceilings >= to_beat - _FLOAT_ERROR)
                found.append(self._best(query, hopeful, n, among))
        return found

    @cached_property
    def _tensors(self) -> list[torch.Tensor]:
        with warnings.catch_warnings():
            # They are never written to, and a writable mapping would count against the RAM.
            warnings.filterwarnings("ignore", "The given NumPy array is not writable")
            return [torch.from_numpy(part).to(self._device) for part in self._sketch]

    def _ceilings(self, queries: np.ndarray, among: int) -> np.ndarray:
        """A cosine that no row of the group exceeds: (queries, groups)."""
        groups = -(-among // GROUP_ROWS)
        codes, grain = self._tensors
        asked, asked_grain = (torch.from_numpy(a).to(self._device) for a in Sketch.of(queries, 1))
        ceilings = _peaks(codes[: groups * GROUP_ROWS], asked)
        steps, errors = grain[:groups].T.contiguous()
        asked_steps, asked_errors = asked_grain.split(1, dim=1)
        ceilings.mul_(steps).mul_(asked_steps).addcmul_(errors, 1 + asked_errors).add_(asked_errors)
        return ceilings.cpu().numpy()

    def _best(
        self, query: np.ndarray, groups: np.ndarray, n: int, among: int
    ) -> list[tuple[int, float]]:
        rows = (groups[:, None] * GROUP_ROWS + np.arange(GROUP_ROWS)).ravel()
        rows = rows[rows < among]
        blocks = (
            self._vectors[rows[i : i + _BLOCK_ROWS]] for i in range(0, len(rows), _BLOCK_ROWS)
        )
        scores = np.concatenate([block @ query / _lengths(block) for block in blocks]).clip(-1, 1)
        best = np.argsort(-scores, kind="stable")[:n]
        return list(zip(rows[best].tolist(), scores[best].tolist(), strict=True))


def _lengths(vectors: np.ndarray) -> np.ndarray:
    """The length of each vector, but one for a zero vector, so that it can be divided by."""
    lengths = np.sqrt(np.vecdot(vectors, vectors))
    return np.where(lengths > 0, lengths, 1)


def _peaks(rows: torch.Tensor, queries: torch.Tensor) -> torch.Tensor:
    """The greatest product of codes in each group of rows: (queries, groups)."""
    # Without VNNI, torch multiplies bytes in a plain loop, and floats are several times faster.
    in_bytes = rows.is_cpu and torch.cpu._is_vnni_supported()
    # A block's products should fit the processor's cache, so a lone query can take more rows.
    size = _BLOCK_ROWS * (max(1, 16 // len(queries)) if in_bytes else 1)
    # Every block reuses these: fresh memory costs more in page faults than the arithmetic does.
    peaks = rows.new_empty(len(queries), len(rows) // GROUP_ROWS, dtype=torch.float32)
    products = rows.new_empty(size, len(queries), dtype=torch.int32 if in_bytes else torch.float32)
    floats = peaks.new_empty(0 if in_bytes else size, rows.shape[1])
    for block, into in zip(rows.split(size), peaks.split(size // GROUP_ROWS, dim=1), strict=True):
        out = products[: len(block)]
        if in_bytes:
            torch._int_mm(block, queries.T, out=out)
        else:
            torch.mm(floats[: len(block)].copy_(block), queries.float().T, out=out)
        into.copy_(out.view(-1, GROUP_ROWS, len(queries)).amax(1).T)
    return peaks
