"""The fast path's running batch: new prompts are read first, and then all replies step together."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate

import torch
from torch import Tensor

from nlp.chat.attention import Span
from nlp.chat.batching import Row, RunningBatch
from nlp.chat.llama.network import Llama
from nlp.chat.llama.prefixes import MOST_BYTES, Prefixes
from nlp.chat.slots import Slots
from nlp.device import free_memory

MOST_ROWS = 32
# More at once is no faster, takes more memory, and delays a cancellation.
PASS_TOKENS = 256


class LlamaEngine(RunningBatch[Row]):
    def __init__(self, network: Llama) -> None:
        super().__init__(network.slots(), MOST_ROWS)
        self._network = network
        self.prefixes = Prefixes()

    def forget(self) -> None:
        self.prefixes.clear()

    @torch.inference_mode()
    def predict(self, prompt: list[int], replies: Sequence[list[int]]) -> Iterator[Tensor]:
        """For each reply, the logits (tokens, V) that its tokens were drawn from."""
        *asked, last = prompt
        slots = self._network.slots()
        slots.reserve(1, len(prompt) + max(map(len, replies)))
        self._read_all(asked, 0, slots)
        for reply in replies:  # each writes over the one before
            states = self._read_all([last, *reply[:-1]], len(asked), slots)
            yield self._network.predict(torch.cat(states))

    def _read_all(self, tokens: list[int], start: int, slots: Slots) -> list[Tensor]:
        return [
            self._network.read([Span(0, start + at, tokens[at : at + PASS_TOKENS])], slots)
            for at in range(0, len(tokens), PASS_TOKENS)
        ]

    def _advance(self, rows: list[Row]) -> None:
        prompts = self._prompts(rows)
        spans = prompts or [
            Span(slot, len(row.read), row.unread[:]) for slot, row in enumerate(rows)
        ]
        states = self._network.read(spans, self._slots, stepping=not prompts)
        ready = {}
        for span, end in zip(spans, accumulate(len(span.tokens) for span in spans), strict=True):
            row = rows[span.slot]
            row.advance(len(span.tokens))
            if not row.unread:
                ready[row] = end - 1
        if ready:
            logits = self._network.predict(states[[*ready.values()]]).cpu().numpy()
            for row, scores in zip(ready, logits, strict=True):
                row.pick(scores)

    def _prompts(self, rows: list[Row]) -> list[Span]:
        """One pass's worth of the prompts that have not been read."""
        spans, room = list[Span](), PASS_TOKENS
        for slot, row in enumerate(rows):
            if room and not row.picker.tokens:
                if not row.read:
                    length, cache = self.prefixes.longest(row.unread[:-1])
                    if length:
                        self._slots.restore(slot, cache, length)
                        row.advance(length)
                spans.append(Span(slot, len(row.read), row.unread[:room]))
                room -= len(spans[-1].tokens)
        return spans

    def _leave(self, slot: int, row: Row) -> None:
        network, length = self._network, len(row.read)
        if row.picker.tokens and free_memory(network.device) > 2 * MOST_BYTES:
            with suppress(MemoryError, RuntimeError):  # no room for a copy, which is only a help
                cache = self._slots.save(slot, length, network.head_dtype)
                self.prefixes.keep(row.read, length + 1 - len(row.picker.tokens), cache)
