"""The linear expert: hashed n-grams, which know slang, typos and words that were cut wrongly."""

import zlib
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from nlp.sentiment.cleaning import Post
from nlp.sentiment.expert import Expert

_BITS = 19
_CHARACTERS, _WORDS = 3, 2  # the longest n-gram of each
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing: the top bits of a product mix well


class Grams(Expert):
    ids_at_once = 65536

    def __init__(self, labels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(1 << _BITS, labels))
        self.bias = nn.Parameter(torch.zeros(labels))

    def encode(self, posts: Sequence[Post]) -> list[np.ndarray]:
        return [_slots(post) for post in posts]

    def forward(self, ids: Tensor, real: Tensor) -> Tensor:
        shares = nn.functional.normalize(real.float())
        weights = self.weight.index_select(0, ids.flatten()).view(*ids.shape, -1)
        return (shares[..., None] * weights).sum(1) + self.bias


def _slots(post: Post) -> np.ndarray:
    characters = np.frombuffer(f" {post.text} ".encode("utf-32-le"), "<u4").astype(np.uint64)
    words = np.array([zlib.crc32(word.encode()) for word in post.words], np.uint64)
    hashes = []
    for units, longest in ((characters, _CHARACTERS), (words, _WORDS)):
        hashes.append(units * _MIXER)
        for before in range(1, longest):
            hashes.append((hashes[-1][:-1] + units[before:]) * _MIXER)
    return np.unique((np.concatenate(hashes) >> np.uint64(64 - _BITS)).astype(np.int32))
