"""Rotations that spread a vector's few huge entries over all of its places.

A language model's activations have entries hundreds of times the rest, and 8 bits that reach those
lose everything else. But x·w is the same after both are rotated, and a rotated vector looks like
Gaussian noise, which rounds well. The idea is QuaRot's (Ashkboos et al., 2024).
"""

import math

import scipy.linalg
import torch
from torch import Tensor

_BLOCK = 64


class Rotation:
    def __init__(self, width: int, device: torch.device) -> None:
        self._block = block = math.gcd(width, _BLOCK)
        # Without the signs, a vector of equal entries would be gathered into one.
        signs = torch.randint(2, (block, 1), generator=torch.Generator().manual_seed(0)) * 2 - 1
        hadamard = torch.from_numpy(scipy.linalg.hadamard(block)) * signs
        self._within = (hadamard / math.sqrt(block)).float().to(device)
        # Hartley's matrix is nearly as level as Hadamard's, and comes in every size.
        count = width // block
        places = torch.arange(count, dtype=torch.float64)
        angles = places.outer(places) * 2 * math.pi / count
        self._across = ((angles.cos() + angles.sin()) / math.sqrt(count)).float().to(device)

    def blocks(self, rows: Tensor) -> Tensor:
        """Each run of 64 entries by itself: cheap enough to do for every token in every layer."""
        return (rows.reshape(-1, self._block) @ self._within).view(rows.shape)

    def whole(self, rows: Tensor) -> Tensor:
        return (self._across @ self.blocks(rows).view(len(rows), -1, self._block)).flatten(1)
