"""A Hugging Face chat model: its text and tokens here, and its arithmetic in one of two engines."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers

from nlp.chat.batching import Row
from nlp.chat.check import SAMPLES
from nlp.chat.checkpoint import Checkpoint
from nlp.chat.llama import opening
from nlp.chat.llama.engine import LlamaEngine
from nlp.chat.model import Decoding, NoRoomError, Prompt, Score
from nlp.chat.picker import Picker
from nlp.chat.plain import PlainEngine
from nlp.chat.template import Template
from nlp.device import fast_dtype, free_memory
from nlp.errors import OshaberiError
from nlp.text.language import Language

log = logging.getLogger(__name__)

NO_REPEAT = 5
_WORKING_BYTES = 300 << 20  # beside the weights: for loading them, and then for a few replies
_LOCAL: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}


class HubChat:
    longest_reply = 2048

    def __init__(
        self,
        name: str,
        checkpoint: Checkpoint,
        device: torch.device,
        languages: Sequence[Language],
        cache: Path | None,
    ) -> None:
        """The fast path is checked on text in `languages`, once if there is a `cache` folder."""
        folder = checkpoint.folder
        self._tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder, **_LOCAL)
        if not self._tokenizer.chat_template:
            raise OshaberiError(f"{name} has no chat template. Choose an instruct or chat model.")
        self._template = Template(self._tokenizer)
        config = transformers.AutoConfig.from_pretrained(folder, **_LOCAL)
        ends = {self._tokenizer.eos_token_id, *_ends(folder, config)}
        self._ends = [end for end in ends if end is not None]
        self.engine: LlamaEngine | PlainEngine
        try:
            outline = opening.outline_of(checkpoint, config)
            _check_fit(name, checkpoint.size * opening.bytes_a_weight(device), device)
            samples = [self._sample(language) for language in languages]
            self.engine = opening.build_checked(checkpoint, outline, device, samples, cache)
        except opening.UnsuitedError as reason:
            log.warning("%s takes the plain, slower path: %s.", name, reason)
            _check_fit(name, checkpoint.size * fast_dtype(device).itemsize, device)
            self.engine = PlainEngine(checkpoint, device)

    @property
    def full(self) -> bool:
        return self.engine.full

    def forget(self) -> None:
        self.engine.forget()

    def generate(
        self, prompt: Prompt, decoding: Decoding, attempt: int = 0
    ) -> Iterator[str | None]:
        asked, said = self._template.render(prompt, decoding.context_tokens), list[int]()
        picker = Picker(decoding, no_repeat=NO_REPEAT, attempt=attempt)
        for token in self.engine.tokens(Row(asked, picker, self._ends, decoding.max_tokens)):
            if token is None:
                yield None
            else:
                said.append(token)
                yield self._tokenizer.decode(said, skip_special_tokens=True)

    def score(self, prompt: Prompt, replies: Sequence[str]) -> list[Score]:
        asked = self._template.render(prompt, Decoding.context_tokens)
        rows = [[*self._template.encode(reply), self._tokenizer.eos_token_id] for reply in replies]
        return [
            Score(logits.log_softmax(-1)[range(len(row)), row].sum().item(), len(row))
            for row, logits in zip(rows, self.engine.predict(asked, rows), strict=True)
        ]

    def _sample(self, language: Language) -> opening.Sample:
        turn = SAMPLES[language]
        prompt = self._template.render(Prompt(turn.prompt, language), Decoding.context_tokens)
        return prompt, self._template.encode(turn.reply)


def _ends(folder: Path, config: Any) -> list[int | None]:
    if (folder / "generation_config.json").exists():
        config = transformers.GenerationConfig.from_pretrained(folder, local_files_only=True)
    ends = getattr(config, "eos_token_id", None)
    return ends if isinstance(ends, list) else [ends]


def _check_fit(name: str, weight_bytes: int, device: torch.device) -> None:
    needed, free = weight_bytes + _WORKING_BYTES, free_memory(device)
    if needed > free:
        raise NoRoomError(
            f"{name} needs {needed / 1e9:.1f} GB of memory and {free / 1e9:.1f} GB is free. "
            "Choose a smaller model."
        )
