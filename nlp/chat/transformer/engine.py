"""The running batch of our Transformer."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from nlp.chat import check, kernels
from nlp.chat.attention import Span
from nlp.chat.batching import Row, RunningBatch
from nlp.chat.model import Decoding
from nlp.chat.picker import Picker, Scores
from nlp.chat.transformer.batch import prompt_ids
from nlp.chat.transformer.decoder import Decoder
from nlp.chat.transformer.folder import Trained
from nlp.chat.transformer.network import Memory
from nlp.chat.transformer.vocabulary import END, PAD, START, UNKNOWN
from nlp.memory import use_huge_pages

log = logging.getLogger(__name__)

# The likeliest reply to anything is "I don't know". So the opening pieces are chosen, among those
# nearly as likely as the best, by how much likelier this prompt makes them than no prompt does.
OPENING_PIECES = 5
GENERIC_PENALTY = 1.5
PLAUSIBLE = math.log(0.15)
NO_REPEAT = 3

MOST_ROWS = 64
# A smaller network stays in the processor's cache as float32, and rounding it would gain little.
ROUNDED_FROM_WEIGHTS = 12_000_000


@dataclass(eq=False, kw_only=True)
class _Row(Row):
    prompt: list[int]
    encoded: Tensor | None = None
    shadow: "_Row | None" = None  # the same opening, after no prompt
    picks: bool = True


class TransformerEngine(RunningBatch[_Row]):
    def __init__(self, trained: Trained) -> None:
        self._decoder = _best_decoder(trained)
        super().__init__(self._decoder.slots(), MOST_ROWS)
        self._gathered: tuple[list[_Row], Memory] | None = None
        with torch.inference_mode():
            [self._no_prompt] = self._decoder.encode([[END]])

    def write(self, prompt: list[int], decoding: Decoding, attempt: int) -> Iterator[int | None]:
        picker = Picker(decoding, no_repeat=NO_REPEAT, attempt=attempt)
        new = partial(_Row, picker=picker, ends=[END], limit=decoding.max_tokens)
        shadow = new([START], prompt=[END], encoded=self._no_prompt, picks=False)
        return self.tokens(new([START], prompt=prompt, shadow=shadow), shadow)

    def _advance(self, rows: list[_Row]) -> None:
        spans = [Span(slot, len(row.read), row.unread) for slot, row in enumerate(rows)]
        predicted = self._decoder.step(spans, self._slots, self._memory(rows)).cpu().numpy()
        scores = dict(zip(rows, predicted, strict=True))
        for row in rows:
            row.advance(1)
        for row in rows:
            if row.picks:
                opening = len(row.picker.tokens) < OPENING_PIECES
                shadow = row.shadow if opening else None
                rerank = partial(_particular, scores[shadow]) if shadow else None
                row.pick(scores[row], [PAD, UNKNOWN, START], rerank)
                if row.shadow:
                    row.shadow.unread = row.unread[:]
                    row.shadow.done = row.done or len(row.picker.tokens) >= OPENING_PIECES

    def _leave(self, slot: int, row: _Row) -> None:
        self._gathered = None

    def _memory(self, rows: list[_Row]) -> Memory:
        if not self._gathered or self._gathered[0] != rows:
            if new := [row for row in rows if row.encoded is None]:
                for row, encoded in zip(
                    new, self._decoder.encode([r.prompt for r in new]), strict=True
                ):
                    row.encoded = encoded
            every = [row.encoded for row in rows if row.encoded is not None]
            self._gathered = rows[:], self._decoder.gather([row.prompt for row in rows], every)
        return self._gathered[1]


def _particular(generic: Scores, scores: Scores) -> Scores:
    best = scores.max()
    penalty = GENERIC_PENALTY * (1 - math.exp(best)) ** 2  # a model that is sure is left alone
    return np.where(scores < best + PLAUSIBLE, -math.inf, scores - penalty * generic)


def _best_decoder(trained: Trained) -> Decoder:
    network, shape = trained.network, trained.network.shape
    large = sum(weight.numel() for weight in network.parameters()) >= ROUNDED_FROM_WEIGHTS
    if large and network.device.type == "cpu" and not (shape.width % 16 or shape.feed_forward % 16):
        rounded = Decoder(network, trained.max_len, kernels.in_byte_weights)
        if _is_faithful(rounded, trained):
            use_huge_pages()
            return rounded
        log.info("Rounding this model's weights changes its answers, so it runs in float32")
    exact = partial(kernels.in_floats, bias=None, device=network.device, dtype=torch.float32)
    return Decoder(network, trained.max_len, exact)


@torch.inference_mode()
def _is_faithful(decoder: Decoder, trained: Trained) -> bool:
    network, vocabulary = trained.network, trained.vocabulary
    sample = check.SAMPLES[vocabulary.language]
    prompt = prompt_ids(vocabulary.encode(sample.prompt), trained.max_len)
    reply = [START, *vocabulary.encode(sample.reply)][: trained.max_len]
    memory = network.encode(torch.tensor([prompt]))
    slots = decoder.slots()
    slots.reserve(1, len(reply))
    fast = [decoder.step([Span(0, n, [piece])], slots, memory) for n, piece in enumerate(reply)]
    plain = network.predict(network.decode(torch.tensor([reply]), memory), memory)[0]
    return check.agree(plain, torch.cat(fast))
