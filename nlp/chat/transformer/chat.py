"""Our Transformer as a chat model. It reads the last message alone, and has no persona."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import regex
import torch

from nlp.chat.model import Decoding, Prompt, Score
from nlp.chat.transformer.batch import Batch, Pair, prompt_ids
from nlp.chat.transformer.engine import TransformerEngine
from nlp.chat.transformer.folder import Trained
from nlp.chat.transformer.vocabulary import END, PAD
from nlp.text.language import detect

_ENGLISH_QUESTION = regex.compile(
    r"(^|[.!?] )(wh(at(?! an? )|ere|en|ich|o|y)|how|(do|did|are|have|can|would) you)\b[^.!?]*$",
    regex.IGNORECASE,
)


class TransformerChat:
    def __init__(self, trained: Trained) -> None:
        self._network, self._vocabulary = trained.network, trained.vocabulary
        self.longest_reply = trained.max_len
        self.engine = TransformerEngine(trained)

    @property
    def full(self) -> bool:
        return self.engine.full

    def forget(self) -> None:
        """Nothing outlives a reply."""

    def generate(
        self, prompt: Prompt, decoding: Decoding, attempt: int = 0
    ) -> Iterator[str | None]:
        pieces, text = list[int](), ""
        decoding = replace(decoding, max_tokens=min(decoding.max_tokens, self.longest_reply))
        for piece in self.engine.write(self._read(prompt.text), decoding, attempt):
            if piece is None:
                yield None
            else:
                pieces.append(piece)
                yield (text := _written_out(self._vocabulary.decode(pieces)))
        if mark := _missing_stop(text):
            yield text + mark

    @torch.inference_mode()
    def score(self, prompt: Prompt, replies: Sequence[str]) -> list[Score]:
        asked = self._read(prompt.text)
        pairs = [Pair(asked, [*self._vocabulary.encode(reply), END]) for reply in replies]
        prompts, inputs, targets = Batch.of(pairs, self._network.device)
        memory = self._network.encode(prompts)
        predicted = self._network.predict(self._network.decode(inputs, memory), memory)
        each = predicted.gather(-1, targets[..., None])[..., 0].masked_fill(targets == PAD, 0)
        totals = each.sum(-1).tolist()
        return [Score(total, len(pair.reply)) for total, pair in zip(totals, pairs, strict=True)]

    def _read(self, text: str) -> list[int]:
        return prompt_ids(self._vocabulary.encode(text), self.longest_reply)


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
