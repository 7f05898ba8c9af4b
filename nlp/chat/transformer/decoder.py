"""The network's decoder, rearranged to write the next piece of many replies in few operations.

Shapes are as in `network`, with L the layers.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from nlp.chat.attention import Span, together
from nlp.chat.kernels import Linear
from nlp.chat.slots import Slots
from nlp.chat.transformer.batch import padded
from nlp.chat.transformer.network import DecoderLayer, Memory, Transformer
from nlp.chat.transformer.vocabulary import PAD

Kernel = Callable[[Tensor], Linear]


class _Layer(NamedTuple):
    heads: Linear
    attended: Linear
    cross_query: Linear
    cross_attended: Linear
    widen: Linear
    narrow: Linear


class Decoder:
    @torch.no_grad()
    def __init__(self, network: Transformer, max_len: int, kernel: Kernel) -> None:
        self._network, self._heads = network, network.shape.heads
        self._size = network.shape.width // self._heads
        self._positions = network.positions(0, max_len + 1)
        layers = [layer for layer in network.decoder if isinstance(layer, DecoderLayer)]
        self._layers = [self._layer(layer, kernel) for layer in layers]
        self._output = _after(network.decoder_norm, kernel(network.embedding.weight.detach()))

    def slots(self) -> Slots:
        return Slots(
            len(self._layers),
            self._heads,
            self._size,
            self._network.device,
            torch.float32,
            fused=True,
        )

    def encode(self, prompts: Sequence[list[int]]) -> list[Tensor]:
        """For each prompt (S, 1 + 2L, W): its states, and each layer's keys and values."""
        memory = self._network.encode(padded(prompts, self._network.device))
        parts = [part.transpose(1, 2).flatten(2) for pair in memory.prompt for part in pair]
        stacked = torch.stack([memory.states, *parts], dim=2)
        return [row[: len(prompt)] for row, prompt in zip(stacked, prompts, strict=True)]

    def gather(self, prompts: Sequence[list[int]], encoded: list[Tensor]) -> Memory:
        """One memory for prompts that were encoded at different times."""
        ids = padded(prompts, self._network.device)
        states, *parts = pad_sequence(encoded, batch_first=True).unbind(2)
        by_head = [part.unflatten(2, (self._heads, -1)).transpose(1, 2) for part in parts]
        pairs = list(zip(by_head[::2], by_head[1::2], strict=True))
        return Memory(ids, states, (ids != PAD)[:, None, None], prompt=pairs, reply=[])

    def step(self, spans: Sequence[Span], slots: Slots, memory: Memory) -> Tensor:
        """Log-probabilities (B, V) of the piece after each slot's one new piece."""
        network, attend = self._network, together(slots, spans, group=1)
        pieces = torch.tensor([span.tokens[0] for span in spans], device=network.device)
        x = network.embed(pieces, self._positions[[span.start for span in spans]])
        for index, layer in enumerate(self._layers):
            x += layer.attended(attend(index, layer.heads(x).view(-1, self._heads, 3, self._size)))
            query = layer.cross_query(x).view(-1, self._heads, 1, self._size)
            read = functional.scaled_dot_product_attention(
                query, *memory.prompt[index], memory.visible
            )
            x += layer.cross_attended(read.flatten(1))
            x += layer.narrow(layer.widen(x).relu_())
        drawn = self._output(x).log_softmax(-1)
        if network.pointer is None:
            return drawn
        return network.with_copies(drawn[:, None], network.decoder_norm(x)[:, None], memory)[:, 0]

    def _layer(self, layer: DecoderLayer, kernel: Kernel) -> _Layer:
        own, cross = layer.attention, layer.cross_attention
        norm, widen, _, narrow = layer.feed_forward
        parts = [
            each.weight.view(self._heads, self._size, -1)
            for each in (own.query, own.key, own.value)
        ]
        return _Layer(
            _after(layer.norm, kernel(torch.cat(parts, dim=1).flatten(0, 1))),
            kernel(own.out.weight.detach()),
            _after(layer.cross_norm, kernel(cross.query.weight.detach())),
            kernel(cross.out.weight.detach()),
            _after(norm, kernel(widen.get_parameter("weight").detach())),
            kernel(narrow.get_parameter("weight").detach()),
        )


def _after(norm: nn.Module, linear: Linear) -> Linear:
    gains, bias = norm.get_parameter("weight"), norm.get_parameter("bias")
    return lambda x: linear(torch.layer_norm(x, gains.shape, gains, bias))
