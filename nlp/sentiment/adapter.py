"""The expert that knows language: the sentence encoder, with a low-rank adapter on each matrix.

It runs the shared encoder's layers itself, so that nobody else's vectors change. It stops short of
the top, whose layers serve paraphrase and tell less about feeling than those below.
"""

import unicodedata
from collections.abc import Sequence
from typing import Any

import regex
import torch
from torch import Tensor, nn
from torch.nn import functional

from nlp.encoder import Encoder
from nlp.errors import OshaberiError
from nlp.sentiment.cleaning import Post
from nlp.sentiment.expert import Expert

_RANK = 16
_DEPTH = 2 / 3
_FAMILIES = ("bert", "roberta", "xlm-roberta")
_EMOJI = regex.compile(r"\p{Extended_Pictographic}")
_REPEATS = regex.compile(r"(\D|\[\w{1,8}\])\1{2,}")


class Adapted(Expert):
    ids_at_once = 1536

    def __init__(self, encoder: Encoder, labels: int) -> None:
        super().__init__()
        network = encoder.network
        if network.config.model_type not in _FAMILIES:
            raise OshaberiError(
                f"Sentiment cannot adapt {encoder.name}, which is not a BERT or a RoBERTa. "
                "Set OSHABERI_ENCODER_MODEL to one that is."
            )
        self._encoder = encoder
        self._embed = network.embeddings.forward
        frozen = network.encoder.layer
        self.layers = nn.ModuleList(map(_Layer, frozen[: round(_DEPTH * len(frozen))]))
        self.head = nn.Sequential(nn.Dropout(0.1), nn.Linear(encoder.dimensions, labels))

    def encode(self, posts: Sequence[Post]) -> list[list[int]]:
        # The encoder has no token for many emoji, but it understands their names.
        texts = [_EMOJI.sub(_name, _REPEATS.sub(r"\1\1", post.text)) for post in posts]
        return self._encoder.token_ids(texts)

    def forward(self, ids: Tensor, real: Tensor) -> Tensor:
        with torch.no_grad():
            states = self._embed(inputs_embeds=self._encoder.look_up(ids))  # (B, T, D)
        mask = real.to(states.dtype).log()[:, None, None]
        for layer in self.layers:
            states = layer(states, mask)
        shares = functional.normalize(real.float(), p=1)
        logits: Tensor = self.head((states.float() * shares[..., None]).sum(1))
        return logits

    def fuse(self) -> None:
        """Fold the adapter into this expert's own matrices. It is then faster, and cannot learn."""
        for module in self.modules():
            if isinstance(module, _LowRank):
                module.fuse()


class _LowRank(nn.Module):
    """Frozen linear layers side by side, plus a learnt correction."""

    def __init__(self, *frozen: nn.Linear) -> None:
        super().__init__()
        self._weight = torch.cat([each.weight.detach() for each in frozen])
        self._bias = torch.cat([each.bias.detach() for each in frozen])
        self._fused = False
        outputs, inputs = self._weight.shape
        self.down = nn.Parameter(torch.randn(_RANK, inputs) / inputs**0.5)
        self.up = nn.Parameter(torch.zeros(outputs, _RANK))

    def forward(self, states: Tensor) -> Tensor:
        flat = states.flatten(0, 1)
        result = functional.linear(flat, self._weight, self._bias)
        if not self._fused:
            result.addmm_(flat @ self.down.to(flat.dtype).T, self.up.to(flat.dtype).T)
        return result.view(*states.shape[:2], -1)

    @torch.no_grad()
    def fuse(self) -> None:
        self._weight += self.up @ self.down
        self._fused = True


class _Layer(nn.Module):
    def __init__(self, frozen: Any) -> None:
        super().__init__()
        attention, mixing = frozen.attention.self, frozen.attention.output
        self._heads = attention.num_attention_heads
        self.attend = _LowRank(attention.query, attention.key, attention.value)
        self.mix = _LowRank(mixing.dense)
        self.widen = _LowRank(frozen.intermediate.dense)
        self.narrow = _LowRank(frozen.output.dense)
        self._activate = frozen.intermediate.intermediate_act_fn.forward
        self._norms = mixing.LayerNorm, frozen.output.LayerNorm

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        # On a CPU, this is faster than the fused kernel, and five times so on the way back.
        triple = self.attend(states).unflatten(2, (3, self._heads, -1)).permute(2, 0, 3, 1, 4)
        query, key, value = triple.contiguous()  # each (B, heads, T, D / heads)
        scores = (query @ key.mT).mul_(key.shape[-1] ** -0.5).add_(mask)
        heard = (scores.softmax(-1) @ value).transpose(1, 2).flatten(2)
        states = self._norms[0](states + self.mix(heard))
        output: Tensor = self._norms[1](states + self.narrow(self._activate(self.widen(states))))
        return output


def _name(emoji: regex.Match[str]) -> str:
    return f" [{unicodedata.name(emoji[0], 'emoji').lower()}] "
