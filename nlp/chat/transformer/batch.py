"""Prompts and replies as padded tensors."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor

from nlp.chat.transformer.vocabulary import END, PAD, START


class Pair(NamedTuple):
    prompt: list[int]
    reply: list[int]

    @classmethod
    def cut(cls, prompt: list[int], reply: list[int], max_len: int) -> Self:
        """Keep the prompt's end and the reply's start. A cut reply has no END: it did not end."""
        return cls(prompt_ids(prompt, max_len), [*reply, END][: max_len + 1])


class Batch(NamedTuple):
    prompts: Tensor  # (B, S)
    inputs: Tensor  # (B, T), the targets moved one place on
    targets: Tensor  # (B, T)

    @classmethod
    def of(cls, pairs: Sequence[Pair], device: torch.device) -> Self:
        return cls(
            padded([pair.prompt for pair in pairs], device),
            padded([[START, *pair.reply[:-1]] for pair in pairs], device),
            padded([pair.reply for pair in pairs], device),
        )


def prompt_ids(pieces: list[int], max_len: int) -> list[int]:
    return [*pieces[-max_len:], END]


def padded(rows: Sequence[list[int]], device: torch.device) -> Tensor:
    width = max(map(len, rows))
    return torch.tensor([row + [PAD] * (width - len(row)) for row in rows], device=device)
