"""The network: a pre-norm encoder-decoder Transformer with tied embeddings.

With `copy`, the next piece is either drawn from the vocabulary or copied from the prompt. That
lets a small model stay on a topic that it has hardly seen in training.

Shapes: B batch, S prompt pieces, T reply pieces, W width, H heads, V vocabulary.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from nlp.chat.transformer.vocabulary import END, PAD

KeysValues = tuple[Tensor, Tensor]  # each (B, H, length, W / H)

_NEVER = -1e9  # a finite log of zero, which keeps gradients free of NaN


@dataclass(frozen=True)
class Shape:
    layers: int  # in the encoder, and as many again in the decoder
    width: int
    heads: int
    feed_forward: int
    dropout: float
    copy: bool


@dataclass
class Memory:
    """What the decoder needs of a prompt, and the cache of the reply so far."""

    ids: Tensor  # (B, S)
    states: Tensor  # (B, S, W)
    visible: Tensor  # (B, 1, 1, S), false at padding
    prompt: list[KeysValues]  # by layer
    reply: list[KeysValues | None]  # by layer
    length: int = 0


class Attention(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.query = nn.Linear(shape.width, shape.width, bias=False)
        self.key = nn.Linear(shape.width, shape.width, bias=False)
        self.value = nn.Linear(shape.width, shape.width, bias=False)
        self.out = nn.Linear(shape.width, shape.width, bias=False)

    def keys_values(self, x: Tensor) -> KeysValues:
        return self._by_head(self.key(x)), self._by_head(self.value(x))

    def forward(self, x: Tensor, keys_values: KeysValues, visible: Tensor) -> Tensor:
        query = self._by_head(self.query(x))
        mixed = functional.scaled_dot_product_attention(query, *keys_values, attn_mask=visible)
        result: Tensor = self.out(mixed.transpose(1, 2).to(x.dtype).flatten(2))
        return result

    def _by_head(self, x: Tensor) -> Tensor:
        if x.is_cpu:  # on short texts, bf16 attention takes as long as all the matrices together
            x = x.float()
        return x.view(*x.shape[:2], self.heads, -1).transpose(1, 2)


class EncoderLayer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(shape.width)
        self.attention = Attention(shape)
        self.feed_forward = _feed_forward(shape)
        self.dropout = nn.Dropout(shape.dropout)

    def forward(self, x: Tensor, visible: Tensor) -> Tensor:
        normed = self.norm(x)
        x = x + self.dropout(self.attention(normed, self.attention.keys_values(normed), visible))
        return torch.add(x, self.dropout(self.feed_forward(x)))


class DecoderLayer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(shape.width)
        self.attention = Attention(shape)
        self.cross_norm = nn.LayerNorm(shape.width)
        self.cross_attention = Attention(shape)
        self.feed_forward = _feed_forward(shape)
        self.dropout = nn.Dropout(shape.dropout)

    def forward(self, x: Tensor, look_ahead: Tensor, memory: Memory, index: int) -> Tensor:
        normed = self.norm(x)
        keys, values = self.attention.keys_values(normed)
        if past := memory.reply[index]:
            keys, values = torch.cat([past[0], keys], 2), torch.cat([past[1], values], 2)
        memory.reply[index] = keys, values
        x = x + self.dropout(self.attention(normed, (keys, values), look_ahead))
        read = self.cross_attention(self.cross_norm(x), memory.prompt[index], memory.visible)
        x = x + self.dropout(read)
        return torch.add(x, self.dropout(self.feed_forward(x)))


class Transformer(nn.Module):
    def __init__(self, shape: Shape, vocabulary_size: int) -> None:
        super().__init__()
        self.shape = shape
        self.embedding = nn.Embedding(vocabulary_size, shape.width)
        self.dropout = nn.Dropout(shape.dropout)
        self.encoder = nn.ModuleList(EncoderLayer(shape) for _ in range(shape.layers))
        self.encoder_norm = nn.LayerNorm(shape.width)
        self.decoder = nn.ModuleList(DecoderLayer(shape) for _ in range(shape.layers))
        self.decoder_norm = nn.LayerNorm(shape.width)
        self.pointer = nn.Linear(shape.width, shape.width, bias=False) if shape.copy else None
        # Half the usual scale, or the tied output starts out sure that each piece repeats.
        nn.init.normal_(self.embedding.weight, std=0.5 * shape.width**-0.5)

    @property
    def device(self) -> torch.device:
        return self.embedding.weight.device

    def encode(self, prompts: Tensor) -> Memory:
        """Read prompts (B, S), each ending in END and then padding."""
        visible = (prompts != PAD)[:, None, None, :]
        x = self.dropout(self.embed(prompts, self.positions(0, prompts.size(1))))
        for layer in self.encoder:
            x = layer(x, visible)
        x = self.encoder_norm(x)
        layers = [layer for layer in self.decoder if isinstance(layer, DecoderLayer)]
        read = [layer.cross_attention.keys_values(x) for layer in layers]
        return Memory(prompts, x, visible, prompt=read, reply=[None] * len(layers))

    def decode(self, pieces: Tensor, memory: Memory) -> Tensor:
        """States (B, T, W) for the next T pieces of the reply, which join the cache."""
        start, end = memory.length, memory.length + pieces.size(1)
        look_ahead = torch.ones(end - start, end, dtype=torch.bool, device=self.device).tril(start)
        x = self.dropout(self.embed(pieces, self.positions(start, end)))
        for index, layer in enumerate(self.decoder):
            x = layer(x, look_ahead, memory, index)
        memory.length = end
        states: Tensor = self.decoder_norm(x)
        return states

    def predict(self, states: Tensor, memory: Memory) -> Tensor:
        """Log-probabilities (B, T, V) of the piece after each state."""
        drawn = functional.linear(states, self.embedding.weight).float().log_softmax(-1)
        return self.with_copies(drawn, states, memory)

    def with_copies(self, drawn: Tensor, states: Tensor, memory: Memory) -> Tensor:
        """`predict`, given the vocabulary's own log-probabilities."""
        if self.pointer is None:
            return drawn
        draw, copy = self._point(states, memory)
        places = memory.ids[:, None, :].expand_as(copy)
        return (drawn + draw[..., None]).exp().scatter_add(-1, places, copy.exp()).log()

    def mix_in_copies(
        self, drawn: Tensor, pieces: Tensor, states: Tensor, memory: Memory
    ) -> Tensor:
        """`predict` for known `pieces` (B, T) alone, given their vocabulary log-probabilities."""
        if self.pointer is None:
            return drawn
        draw, copy = self._point(states, memory)
        copied = copy.masked_fill(memory.ids[:, None, :] != pieces[..., None], _NEVER).logsumexp(-1)
        return torch.logaddexp(drawn + draw, copied)

    def _point(self, states: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        """Log-probabilities of drawing from the vocabulary (B, T) and of each copy (B, T, S).

        Pointing at the prompt's END means drawing, so one softmax decides both.
        """
        assert self.pointer is not None
        scores = (self.pointer(states) @ memory.states.mT).float() * self.shape.width**-0.5
        places = scores.masked_fill(~memory.visible[:, 0], _NEVER).log_softmax(-1)
        at_end = (memory.ids == END)[:, None, :]
        return (places * at_end).sum(-1), places.masked_fill(at_end, _NEVER)

    def positions(self, start: int, end: int) -> Tensor:
        """The sinusoids (end - start, W) that mark these places in a text."""
        width = self.shape.width
        rates = torch.exp(torch.arange(0, width, 2, device=self.device) * -math.log(10_000) / width)
        angles = torch.arange(start, end, device=self.device)[:, None] * rates
        return torch.cat([angles.sin(), angles.cos()], -1)

    def embed(self, pieces: Tensor, positions: Tensor) -> Tensor:
        x: Tensor = self.embedding(pieces) * math.sqrt(self.shape.width)
        return x + positions.to(x.dtype)


def _feed_forward(shape: Shape) -> nn.Sequential:
    return nn.Sequential(
        nn.LayerNorm(shape.width),
        nn.Linear(shape.width, shape.feed_forward, bias=False),
        nn.ReLU(inplace=True),
        nn.Linear(shape.feed_forward, shape.width, bias=False),
    )
