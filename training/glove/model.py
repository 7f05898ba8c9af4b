"""GloVe's weighted least squares, minimised by AdaGrad.

    loss = ½ Σ f(Xij) (wi·wj + bi + bj − log Xij)²    over the pairs that occur
         + ½ Σ gi gj (wi·wj)²                         over all pairs

The first sum is the paper's, with two changes that learn more from millions of words. The counts
are symmetric, so a word has one vector, not two. A bias is held at its word's log frequency:
learnt, it absorbs what little is known of a rare word.

The second sum, gravity, lets the pairs that never occur say that their words are unrelated. It
factors through a dim × dim matrix, so time and memory still follow the non-zero counts.

Words are dealt into shards like cards, which gives each shard its share of common words. A step
moves one shard against another, and so gathers vectors but never scatters them.
"""

import warnings
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import embedding_bag

SHARDS = 4
FULL_WEIGHT_COUNT, WEIGHT_POWER = 100, 0.75  # the paper's x_max and alpha
GRAVITY, GRAVITY_POWER = 4, 0.75  # all pairs together weigh four times those that occur
STEP_LENGTH = 1.0  # of a vector's first step, whatever its dimension
START_LENGTH = 0.7


@dataclass(frozen=True)
class Tile:
    """The pairs that occur between the words of two shards."""

    targets: Tensor  # sparse CSR: log Xij − bi − bj
    weights: Tensor  # f(Xij), in the order of the targets


class Glove:
    def __init__(
        self, counts: csr_array, dim: int, random: np.random.Generator, device: torch.device
    ) -> None:
        words = counts.shape[0]
        self.random, self.device = random, device
        self.shards = [slice(first, None, SHARDS) for first in range(min(SHARDS, words))]
        totals = counts.sum(axis=1)
        # A word that is always alone on its line has no pairs, and its bias is never read.
        biases = np.log(np.where(totals > 0, totals, 1) / np.sqrt(totals.sum()))
        self.tiles: list[list[Tile]] = []
        mass = np.zeros(words)
        for rows in self.shards:
            band = counts[rows]
            mass[rows] = _weigh(band).sum(axis=1)
            self.tiles.append(
                [self._tile(band[:, each], biases[rows], biases[each]) for each in self.shards]
            )
        self.total_weight = float(mass.sum())
        gravity = mass**GRAVITY_POWER
        gravity *= np.sqrt(GRAVITY * self.total_weight) / gravity.sum()
        self.gravity = self._deal(gravity[:, None])
        self.vectors = self._deal(random.normal(0, START_LENGTH / dim**0.5, (words, dim)))
        # AdaGrad's sums of squared gradients: one a word, since no axis means more than another.
        self.squares = self._deal(np.full((words, 1), 1e-12))

    def epoch(self) -> float:
        """Step on every tile, and give the weighted mean squared error of the pairs that occur."""
        error = torch.zeros((), device=self.device)
        for column in self.random.permutation(len(self.shards)).tolist():
            gram = self.gram(column)
            # The column's own shard moves last, so that one Gram matrix serves them all.
            for row in [*range(column + 1, len(self.shards)), *range(column + 1)]:
                error += self.step(row, column, gram)
        return error.item() / self.total_weight

    def gram(self, shard: int) -> Tensor:
        """Σ gj wj wjᵀ: all that gravity needs to know of a shard."""
        return self.vectors[shard].T @ (self.gravity[shard] * self.vectors[shard])

    def step(self, row: int, column: int, gram: Tensor) -> Tensor:
        """Move the vectors of shard `row`, and give the tile's weighted squared error."""
        tile, vectors, contexts = self.tiles[row][column], self.vectors[row], self.vectors[column]
        errors = torch.sparse.sampled_addmm(tile.targets, vectors, contexts.T, beta=-1).values()
        weighted = errors * tile.weights
        # A sparse matrix product, for which this is torch's fastest kernel on a CPU.
        gradient = embedding_bag(
            tile.targets.col_indices(),
            contexts,
            tile.targets.crow_indices(),
            mode="sum",
            per_sample_weights=weighted,
            include_last_offset=True,
        )
        gradient.addcmul_(self.gravity[row], vectors @ gram)
        self.squares[row] += gradient.norm(dim=1, keepdim=True).square()
        vectors.addcmul_(gradient, self.squares[row].rsqrt(), value=-STEP_LENGTH)
        return torch.dot(errors, weighted)

    def table(self) -> NDArray[np.float32]:
        """The vectors, in the order of the vocabulary."""
        table = np.empty((sum(map(len, self.vectors)), self.vectors[0].shape[1]), np.float32)
        for shard, vectors in zip(self.shards, self.vectors, strict=True):
            table[shard] = vectors.cpu().numpy()
        return table

    def _tile(
        self, counts: csr_array, row_biases: NDArray[np.float32], column_biases: NDArray[np.float32]
    ) -> Tile:
        biases = np.repeat(row_biases, np.diff(counts.indptr)) + column_biases[counts.indices]
        starts, columns = torch.from_numpy(counts.indptr), torch.from_numpy(counts.indices)
        values = torch.from_numpy(np.log(counts.data) - biases)
        with warnings.catch_warnings(action="ignore"):  # that sparse tensors are in beta
            targets = torch.sparse_csr_tensor(starts, columns, values, counts.shape).to(self.device)
        return Tile(targets, torch.from_numpy(_weigh(counts).data).to(self.device))

    def _deal(self, table: NDArray[np.float64]) -> list[Tensor]:
        shards = (np.ascontiguousarray(table[shard], np.float32) for shard in self.shards)
        return [torch.from_numpy(shard).to(self.device) for shard in shards]


def _weigh(counts: csr_array) -> csr_array:
    weights = np.minimum(counts.data / FULL_WEIGHT_COUNT, 1) ** WEIGHT_POWER
    return csr_array((weights, counts.indices, counts.indptr), shape=counts.shape)
