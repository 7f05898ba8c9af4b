"""The key/value cache of a running batch, with a slot for each reply."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from nlp.device import free_memory

# Slots times their length, on a CPU: 335 MB for SmolLM2-360M. One reply alone may take more.
MOST_TOKENS = 4096
_STRIDE = 32
_TRIFLING_BYTES = 32 << 20


class Slots:
    """Keys and values by turns, layer after layer, each (slots, heads, length, size)."""

    def __init__(
        self,
        layers: int,
        heads: int,
        size: int,
        device: torch.device,
        dtype: torch.dtype,
        *,
        fused: bool,
    ) -> None:
        """Unless attention is `fused`, keys are stored transposed: see `attention`."""
        self.heads, self.size, self.device, self.dtype = heads, size, device, dtype
        self._token_bytes = 2 * layers * heads * size * dtype.itemsize
        self.fused, self._depth = fused, 2 * layers
        self.clear()

    def clear(self) -> None:
        self._count = self.length = 0
        self._parts = [self._blank(0, 0, transposed=False)] * self._depth

    def layer(self, index: int) -> Sequence[Tensor]:
        return self._parts[2 * index : 2 * index + 2]

    def can_hold(self, count: int, length: int) -> bool:
        tokens = count * whole(length)
        if self.device.type == "cpu" and tokens > MOST_TOKENS:
            return False
        return self._can_grow_to(tokens, share=0.5)

    def reserve(self, count: int, length: int) -> None:
        if count <= self._count and length <= self.length:
            return
        length = whole(length)
        if not self._can_grow_to(count * length, share=0.9):
            raise MemoryError  # the kernel would grant it, and then kill the process
        kept = slice(min(count, self._count)), slice(None), slice(min(length, self.length))
        for index, old in enumerate(self._parts):  # one at a time, so that it is never held twice
            self._parts[index] = self._blank(
                count, length, transposed=not (self.fused or index % 2)
            )
            self._parts[index][kept] = old[kept]
        self._count, self.length = count, length

    def move(self, source: int, target: int, length: int) -> None:
        if length and source != target:
            self.restore(target, [part[source] for part in self._parts], length)

    def save(self, slot: int, length: int, dtype: torch.dtype) -> list[Tensor]:
        return [part[slot, :, :length].to(dtype, copy=True) for part in self._parts]

    def restore(self, slot: int, saved: Sequence[Tensor], length: int) -> None:
        for part, source in zip(self._parts, saved, strict=True):
            part[slot, :, :length] = source[:, :length]

    def _can_grow_to(self, tokens: int, share: float) -> bool:
        more = (tokens - self._count * self.length) * self._token_bytes
        return more < _TRIFLING_BYTES or more < share * free_memory(self.device)

    def _blank(self, count: int, length: int, *, transposed: bool) -> Tensor:
        inner = (self.size, length) if transposed else (length, self.size)
        blank = torch.zeros(count, self.heads, *inner, device=self.device, dtype=self.dtype)
        return blank.mT if transposed else blank


def whole(length: int) -> int:
    """Attention reads only such lengths. Its sums then round alike whoever else is in the batch."""
    return math.ceil(length / _STRIDE) * _STRIDE
