"""Our Transformer as a chat model. It reads the last message alone, and has no persona."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count

import regex
import torch
from torch import Tensor

from nlp.chat.model import Decoding, Prompt, Score
from nlp.chat.picker import Picker
from nlp.chat.transformer.batch import Batch, Pair, prompt_ids
from nlp.chat.transformer.folder import Trained
from nlp.chat.transformer.network import Memory
from nlp.chat.transformer.vocabulary import END, PAD, START, UNKNOWN
from nlp.text.language import detect

# The likeliest reply to anything is "I don't know". So the opening pieces are chosen, among those
# nearly as likely as the best, by how much likelier this prompt makes them than no prompt does.
OPENING_PIECES = 5
GENERIC_PENALTY = 1.5
PLAUSIBLE = math.log(0.15)
NO_REPEAT = 3

_ENGLISH_QUESTION = regex.compile(
    r"(^|[.!?] )(wh(at(?! an? )|ere|en|ich|o|y)|how|(do|did|are|have|can|would) you)\b[^.!?]*$",
    regex.IGNORECASE,
)


class TransformerChat:
    def __init__(self, trained: Trained) -> None:
        self._network, self._vocabulary = trained.network, trained.vocabulary
        self.longest_reply = trained.max_len

    def generate(self, prompt: Prompt, decoding: Decoding, attempt: int = 0) -> Iterator[str]:
        pieces, text = list[int](), ""
        for piece in self.pieces(prompt.text, decoding, attempt):
            pieces.append(piece)
            yield (text := _written_out(self._vocabulary.decode(pieces)))
        if mark := _missing_stop(text):
            yield text + mark

    @torch.inference_mode()
    def pieces(self, text: str, decoding: Decoding, attempt: int = 0) -> Iterator[int]:
        memory, blank = self._read(text), self._read("")
        picker, piece = Picker(decoding, no_repeat=NO_REPEAT, attempt=attempt), START
        for position in count():
            scores = self._next(piece, memory)
            banned = [PAD, UNKNOWN, START] if position else [PAD, UNKNOWN, START, END]
            if position < OPENING_PIECES:
                piece = picker.pick(scores, banned, partial(_particular, self._next(piece, blank)))
            else:
                piece = picker.pick(scores, banned)
            if piece == END:
                return
            yield piece

    @torch.inference_mode()
    def score(self, prompt: Prompt, replies: Sequence[str]) -> list[Score]:
        asked = prompt_ids(self._vocabulary.encode(prompt.text), self.longest_reply)
        pairs = [Pair(asked, [*self._vocabulary.encode(reply), END]) for reply in replies]
        prompts, inputs, targets = Batch.of(pairs, self._network.device)
        memory = self._network.encode(prompts)
        predicted = self._network.predict(self._network.decode(inputs, memory), memory)
        each = predicted.gather(-1, targets[..., None])[..., 0].masked_fill(targets == PAD, 0)
        totals = each.sum(-1).tolist()
        return [Score(total, len(pair.reply)) for total, pair in zip(totals, pairs, strict=True)]

    def _read(self, text: str) -> Memory:
        ids = prompt_ids(self._vocabulary.encode(text), self.longest_reply)
        return self._network.encode(torch.tensor([ids], device=self._network.device))

    def _next(self, piece: int, memory: Memory) -> Tensor:
        states = self._network.decode(torch.tensor([[piece]], device=self._network.device), memory)
        return self._network.predict(states, memory)[0, 0]


def _particular(generic: Tensor, scores: Tensor) -> Tensor:
    best = scores.max()
    penalty = GENERIC_PENALTY * (1 - best.exp()) ** 2  # a model that is sure is left alone
    return (scores - penalty * generic.cpu()).masked_fill(scores < best + PLAUSIBLE, -math.inf)


def _written_out(text: str) -> str:
    """Mend the habits of chat corpora: "i do . you ?" becomes "I do. You?"."""
    text = regex.sub(r" +(?=[,.!?;:](?![\w)(]))", "", text)
    return regex.sub(r"(?<=^|(?<!\.)[.!?] )[a-z]|\bi\b(?!\.e)", lambda m: m[0].upper(), text)


def _missing_stop(text: str) -> str:
    """People in chat corpora often leave off the last full stop or question mark."""
    if not text[-1:].isalnum():
        return ""
    if detect(text) == "en":
        return "?" if _ENGLISH_QUESTION.search(text) else "."
    return "？" if text.endswith(("吗", "么", "か")) else "。"
