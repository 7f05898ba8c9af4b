"""Llama's and Qwen2's network, rearranged for few operations and for 8-bit arithmetic.

Rounding apart, it is the same function as transformers' own:
- The residual stream is kept rotated. The matrices that read and write it are rotated at loading,
  with each norm's gains folded in, so a norm is one division and its result needs no measuring.
- Values, and the inputs of the last matrix in a layer, are rotated too.
- Queries, keys and values are one matrix, and so are the gate and its input.
- The halves of a query or key are interleaved, so that rotary positions are one complex product.

Shapes are as in `attention`, with W the width and V the vocabulary.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from nlp.chat.attention import Span, apart, together
from nlp.chat.checkpoint import Checkpoint
from nlp.chat.kernels import Linear
from nlp.chat.llama.rotation import Rotation
from nlp.chat.slots import Slots
from nlp.device import fast_dtype
from nlp.memory import release_freed_memory

EMBEDDING = "model.embed_tokens.weight"
# A rotated vector's entries are Gaussian, and 8 bits lose the least of those when cut off here.
_DEVIATIONS = 4.2

Kernel = Callable[[Tensor, Tensor | None, float], Linear]  # a weight, a bias, the inputs' bound


class _Writer(NamedTuple):
    """A matrix whose result joins the residual stream."""

    linear: Linear
    bias: Tensor | None

    def add_to(self, stream: Tensor, x: Tensor) -> None:
        largest = x.abs().amax(1, keepdim=True).clamp_(min=1e-30)
        stream.addcmul_(self.linear(x.div_(largest)), largest)
        if self.bias is not None:
            stream += self.bias


class _Layer(NamedTuple):
    heads: Linear
    attended: _Writer
    gated: Linear
    down: _Writer


def output_matrix(checkpoint: Checkpoint) -> str:
    return "lm_head.weight" if "lm_head.weight" in checkpoint.shapes else EMBEDDING


class Llama:
    def __init__(
        self, checkpoint: Checkpoint, outline: Any, kernel: Kernel, device: torch.device
    ) -> None:
        """`outline` is transformers' model without its weights."""
        config, rotary = outline.config, outline.model.rotary_emb
        self._checkpoint, self._kernel, self.device = checkpoint, kernel, device
        # Rounded as they are made, keys and values lose nothing more when kept at half the size.
        self.head_dtype = torch.float16 if device.type == "cpu" else fast_dtype(device)
        self._groups = config.num_key_value_heads
        self._size = outline.model.layers[0].self_attn.head_dim
        self._rates, self._stretch = rotary.inv_freq.to(device), rotary.attention_scaling
        self._group_size = config.num_attention_heads // self._groups + 2
        self._width = width = config.hidden_size
        self._epsilon = torch.tensor(math.sqrt(config.rms_norm_eps * width), device=device)
        self._rotation = Rotation(width, device)
        self._of_values = Rotation(self._size, device).blocks
        self._of_hidden = Rotation(config.intermediate_size, device).blocks
        self._embedding = checkpoint.mapped(EMBEDDING)
        self._layers = [self._layer(f"model.layers.{n}") for n in range(config.num_hidden_layers)]
        self._output = [
            self._reader(block.to(device), None, "model.norm")
            for block in checkpoint.blocks(output_matrix(checkpoint))
        ]

    def slots(self) -> Slots:
        fused = self.device.type != "cpu"
        dtype = self.head_dtype if fused else torch.float32
        return Slots(len(self._layers), self._groups, self._size, self.device, dtype, fused=fused)

    def read(self, spans: Sequence[Span], slots: Slots, *, stepping: bool = False) -> Tensor:
        """States (T, W) for the spans' tokens. `stepping` is one token in each slot, in order."""
        tokens = [token for span in spans for token in span.tokens]
        turns = self._turns([span.start + n for span in spans for n in range(len(span.tokens))])
        attend = (together if stepping else apart)(slots, spans, self._group_size - 2)
        stream = self._rotation.whole(self._embedding[tokens].to(self.device, torch.float32))
        for index, layer in enumerate(self._layers):
            heads = layer.heads(self._normed(stream))
            heads = heads.view(-1, self._groups, self._group_size, self._size)
            heads.view(torch.complex64).mul_(turns)
            layer.attended.add_to(stream, attend(index, heads.to(self.head_dtype)).float())
            gate, up = layer.gated(self._normed(stream)).chunk(2, dim=1)
            layer.down.add_to(stream, self._of_hidden(functional.silu(gate).mul_(up)))
        return self._normed(stream)

    def predict(self, states: Tensor) -> Tensor:
        """Logits (T, V) of the token after each state."""
        return torch.cat([block(states) for block in self._output], dim=1)

    def _normed(self, stream: Tensor) -> Tensor:
        """RMS norm, less the constant factor and the gains."""
        length = torch.linalg.vector_norm(stream, dim=1, keepdim=True).hypot_(self._epsilon)
        normed: Tensor = stream / length
        return normed

    def _turns(self, positions: list[int]) -> Tensor:
        """What each pair of entries is multiplied by, (T, 1, G + 2, D / 2). Values stay put."""
        angles = torch.tensor(positions, device=self.device)[:, None] * self._rates
        turn = torch.polar(torch.full_like(angles, self._stretch), angles)
        return torch.stack([*[turn] * (self._group_size - 1), torch.ones_like(turn)], 1)[:, None]

    def _layer(self, name: str) -> _Layer:
        attention, mlp = f"{name}.self_attn", f"{name}.mlp"
        return _Layer(
            self._reader(
                *self._joined(attention, "qkv", self._by_group), f"{name}.input_layernorm"
            ),
            self._writer(f"{attention}.o_proj", self._of_values),
            self._reader(
                *self._joined(mlp, ("gate", "up"), torch.cat), f"{name}.post_attention_layernorm"
            ),
            self._writer(f"{mlp}.down_proj", self._of_hidden),
        )

    def _joined(
        self, module: str, parts: Sequence[str], join: Callable[[list[Tensor]], Tensor]
    ) -> tuple[Tensor, Tensor | None]:
        def joined(kind: str) -> Tensor:
            return join([self._get(f"{module}.{part}_proj.{kind}") for part in parts])

        biased = f"{module}.{parts[0]}_proj.bias" in self._checkpoint.shapes
        return joined("weight"), joined("bias") if biased else None

    def _by_group(self, parts: list[Tensor]) -> Tensor:
        """The rows for queries, keys and values, in the order (H, G + 2, D)."""
        rest = parts[0].shape[1:]
        *turned, values = (part.view(self._groups, -1, self._size, *rest) for part in parts)
        paired = [torch.stack(part.chunk(2, dim=2), dim=3).flatten(2, 3) for part in turned]
        values = self._of_values(values.movedim(2, -1)).movedim(-1, 2)
        return torch.cat([*paired, values], dim=1).flatten(0, 2)

    def _reader(self, weight: Tensor, bias: Tensor | None, norm: str) -> Linear:
        release_freed_memory()  # what is kept pins the freed floats around it in the heap
        root = math.sqrt(self._width)
        weight = self._rotation.whole(weight.mul_(self._get(f"{norm}.weight") * root))
        return self._kernel(weight, bias, _DEVIATIONS / root)

    def _writer(self, module: str, rotate: Callable[[Tensor], Tensor]) -> _Writer:
        weight, bias = self._get(f"{module}.weight"), None
        if f"{module}.bias" in self._checkpoint.shapes:
            bias = self._rotation.whole(self._get(f"{module}.bias")[None])
        weight = self._rotation.whole(rotate(weight).T).T.contiguous()
        return _Writer(self._kernel(weight, None, 1.0), bias)

    def _get(self, name: str) -> Tensor:
        return self._checkpoint.read(name).to(self.device)
