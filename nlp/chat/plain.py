"""The plain path: any model that transformers can run, each reply over a cache of its own."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
import transformers
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from nlp.chat.batching import Row
from nlp.chat.checkpoint import Checkpoint
from nlp.device import fast_dtype

REPLIES_AT_ONCE = 4  # each holds a cache in memory


class PlainEngine:
    def __init__(self, checkpoint: Checkpoint, device: torch.device) -> None:
        network: Any = transformers.AutoModelForCausalLM.from_pretrained(
            checkpoint.folder,
            dtype=fast_dtype(device),
            use_safetensors=True,
            local_files_only=True,
            trust_remote_code=False,
        )
        if adapter := checkpoint.adapter:
            weights = network.state_dict()
            adapter.check(weights)
            for name in adapter.changed:
                weights[name] += adapter.change(name)
        self._network, self._device = network.to(device).eval(), device
        self._writing = 0
        # A model that cannot be decoded like this must fail now, when `builtin` can stand in.
        self._read([0], self._read([0], None).cache)

    @property
    def full(self) -> bool:
        return self._writing >= REPLIES_AT_ONCE

    def forget(self) -> None:
        """Nothing outlives a reply."""

    def tokens(self, row: Row) -> Iterator[int | None]:
        self._writing += 1
        try:
            cache = None
            while not row.done:
                output = self._read(row.unread, cache)
                row.advance(len(row.unread))
                row.pick(output.logits[0, -1].float().cpu().numpy())
                cache = output.cache
                if row.unread[0] not in row.ends:
                    yield row.unread[0]
        finally:
            self._writing -= 1

    @torch.inference_mode()
    def predict(self, prompt: list[int], replies: Sequence[list[int]]) -> Iterator[Tensor]:
        *asked, last = prompt
        cache = self._read(asked, None).cache
        cache.batch_repeat_interleave(len(replies))
        # Padding on the right needs no mask: no token looks ahead.
        ids = pad_sequence(
            [torch.tensor([last, *reply[:-1]]) for reply in replies], batch_first=True
        )
        logits = self._network(ids.to(self._device), cache=cache).logits
        for reply, own in zip(replies, logits, strict=True):
            yield own[: len(reply)].float()

    @torch.inference_mode()
    def _read(self, tokens: list[int], cache: Any) -> Any:
        ids = torch.tensor([tokens], device=self._device)
        return self._network(ids, cache=cache, use_cache=True, logits_to_keep=1)
