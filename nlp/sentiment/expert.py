"""What the parts of a classifier have in common: each reads a post its own way and gives logits."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from nlp.sentiment.cleaning import Post

Ids = Sequence[int] | np.ndarray


class Expert(nn.Module):
    """`forward` takes ids and a mask of the real ones, both (B, T), and gives (B, labels)."""

    ids_at_once: int

    def encode(self, posts: Sequence[Post]) -> Sequence[Ids]:
        raise NotImplementedError

    def logits(self, encoded: Sequence[Ids], rows: list[int]) -> Tensor:
        """For one of `buckets`."""
        lengths = np.array([len(encoded[row]) for row in rows])
        real = np.arange(padded_length(int(lengths[0]))) < lengths[:, None]
        ids = np.zeros(real.shape, np.int64)
        ids[real] = np.concatenate([encoded[row] for row in rows])
        device = next(self.parameters()).device
        logits: Tensor = self(torch.from_numpy(ids).to(device), torch.from_numpy(real).to(device))
        return logits

    @torch.no_grad()
    def judge(self, encoded: Sequence[Ids]) -> Tensor:
        """Logits on the CPU, for one post or more."""
        groups = list(buckets(encoded, range(len(encoded)), self.ids_at_once))
        logits = torch.cat([self.logits(encoded, rows) for rows in groups]).cpu()
        return logits[np.argsort(np.concatenate(groups))]


def buckets(encoded: Sequence[Ids], rows: Iterable[int], most_ids: int) -> Iterator[list[int]]:
    """Rows that pad to the same length.

    A text's padding follows from its own length and never from its neighbours', so even in bf16 it
    is computed alike in any batch. And there are few shapes to compile kernels for.
    """
    by_length = defaultdict(list)
    for row in rows:
        by_length[padded_length(len(encoded[row]))].append(row)
    for length, alike in by_length.items():
        size = max(1, most_ids // length)
        yield from (alike[start : start + size] for start in range(0, len(alike), size))


def padded_length(length: int) -> int:
    """4, 8, 12 and so on to 32, then four lengths to each doubling."""
    step = max(4, 1 << length.bit_length() >> 3)
    return max(4, -(-length // step) * step)
