"""A Hugging Face chat model, decoded a token at a time over a key/value cache."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from torch.nn.utils.rnn import pad_sequence

from nlp.chat.model import Decoding, Prompt, Score
from nlp.chat.picker import Picker
from nlp.chat.template import Template
from nlp.device import fast_dtype
from nlp.errors import OshaberiError

NO_REPEAT = 5


class HubChat:
    longest_reply = 2048

    def __init__(self, folder: Path, device: torch.device) -> None:
        local = {"local_files_only": True, "trust_remote_code": False}
        self._tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder, **local)
        if not self._tokenizer.chat_template:
            raise OshaberiError(f"{folder} has no chat template. Choose an instruct or chat model.")
        network: Any = transformers.AutoModelForCausalLM.from_pretrained(
            folder, dtype=fast_dtype(device), use_safetensors=True, **local
        )
        self._network, self._device = network.to(device).eval(), device
        self._template = Template(self._tokenizer)
        ends = network.generation_config.eos_token_id
        self._ends = list(
            {self._tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])} - {None}
        )

    @torch.inference_mode()
    def generate(self, prompt: Prompt, decoding: Decoding, attempt: int = 0) -> Iterator[str]:
        picker = Picker(decoding, no_repeat=NO_REPEAT, attempt=attempt)
        unread, cache = self._template.render(prompt, decoding.context_tokens), None
        while True:
            output = self._read(unread, cache)
            token = picker.pick(output.logits[0, -1], banned=() if picker.tokens else self._ends)
            unread, cache = [token], output.cache
            if token in self._ends:
                return
            yield self._tokenizer.decode(picker.tokens, skip_special_tokens=True)

    @torch.inference_mode()
    def score(self, prompt: Prompt, replies: Sequence[str]) -> list[Score]:
        *asked, last = self._template.render(prompt, Decoding().context_tokens)
        cache = self._read(asked, None).cache
        cache.batch_repeat_interleave(len(replies))
        rows = [[last, *self._template.encode(r), self._tokenizer.eos_token_id] for r in replies]
        # Padding on the right needs no mask: no token looks ahead.
        ids = pad_sequence([torch.tensor(row) for row in rows], batch_first=True).to(self._device)
        logits = self._network(ids[:, :-1], cache=cache).logits
        scores = []
        for row, row_ids, row_logits in zip(rows, ids, logits, strict=True):
            tokens = len(row) - 1
            predicted = row_logits[:tokens].float().log_softmax(-1)
            scores.append(
                Score(predicted.gather(-1, row_ids[1 : tokens + 1, None]).sum().item(), tokens)
            )
        return scores

    def _read(self, tokens: list[int], cache: Any) -> Any:
        ids = torch.tensor([tokens], device=self._device)
        return self._network(ids, cache=cache, use_cache=True, logits_to_keep=1)
