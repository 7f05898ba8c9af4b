"""The sentence encoder: texts that mean the same, in any language, get nearby vectors."""

import hashlib
import json
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from tokenizers import Encoding, Tokenizer

from nlp.device import fast_dtype, pick_device
from nlp.errors import OshaberiError, first_line
from nlp.fetch import model_folder
from nlp.stored_rows import StoredRows
from nlp.text.clean import clean

_LONGEST_TOKENS = 128
_TOKENS_AT_ONCE = 1024
_TEXTS_AT_ONCE = 8192


class Framed(NamedTuple):
    """A word or phrase, and the text that is read before and after it."""

    before: str
    word: str
    after: str = ""


class Reading(NamedTuple):
    """What the encoder made of a batch. Each array is (len(rows), dimensions)."""

    rows: list[int]
    sentences: np.ndarray
    words: np.ndarray


class Encoder:
    """Safe to share between threads. The weights are loaded when they are first needed."""

    def __init__(self, name: str, device: str = "auto") -> None:
        self.name = name
        self._device = pick_device(device)
        self._folder = model_folder(name)
        self._weights = sorted(self._folder.glob("*.safetensors"))
        if not self._weights or not (self._folder / "tokenizer.json").is_file():
            raise OshaberiError(
                f"{name} needs safetensors weights and a tokenizer.json to be the encoder. "
                "Set OSHABERI_ENCODER_MODEL to a sentence-transformers model that has them."
            )
        self._lock = threading.Lock()

    @cached_property
    def identity(self) -> str:
        """The same wherever these weights are kept, and another when they change."""
        digests = "".join(map(_sha256, self._weights))
        return hashlib.sha256(digests.encode()).hexdigest()[:16]

    @property
    def dimensions(self) -> int:
        return self._loaded().dimensions

    @property
    def network(self) -> Any:
        """The transformers model, less its token table. It is shared, so change nothing."""
        return self._loaded().network

    def token_ids(self, texts: Sequence[str]) -> list[list[int]]:
        """The first 128 tokens of each clean text."""
        return [each.ids for each in self._loaded().tokenizer.encode_batch_fast(list(texts))]

    def look_up(self, ids: torch.Tensor) -> torch.Tensor:
        """The `inputs_embeds` that `network` takes for these tokens."""
        return self._loaded().look_up(ids)

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """A unit vector for each text, of which the first 128 tokens are read."""
        vectors = np.empty((len(texts), self.dimensions), np.float32)
        for rows, sentences, _ in self.read([Framed("", clean(text)) for text in texts]):
            vectors[rows] = sentences / np.linalg.norm(sentences, axis=1, keepdims=True)
        return vectors

    def read(self, texts: Sequence[Framed], depth: float = 1.0) -> Iterator[Reading]:
        """Each clean text as a whole, and its word alone as it stands `depth` of the way up."""
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            some = texts[start : start + _TEXTS_AT_ONCE]
            model = self._loaded()
            encodings = model.tokenizer.encode_batch(["".join(text) for text in some])
            for rows in _batches(encodings):
                own = [_own_tokens(some[row], encodings[row]) for row in rows]
                with self._lock:  # held for a batch, so that a long job lets short ones through
                    sentences, words = model.read([encodings[row].ids for row in rows], own, depth)
                yield Reading([start + row for row in rows], sentences, words)

    def _loaded(self) -> "_Model":
        with self._lock:
            return self._model

    @cached_property
    def _model(self) -> "_Model":
        try:
            return _Model(self._folder, self._device)
        except Exception as error:  # tokenizers and safetensors raise classes of their own
            raise OshaberiError(
                f"The encoder {self.name} could not be loaded ({first_line(error)}). "
                "Download it again, or set OSHABERI_ENCODER_MODEL to another."
            ) from error


class _Model:
    def __init__(self, folder: Path, device: torch.device) -> None:
        import transformers

        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(_LONGEST_TOKENS)
        network: Any = transformers.AutoModel.from_pretrained(
            folder,
            dtype="auto",
            attn_implementation="eager",  # a third faster than the fused kernel on a few tokens
            use_safetensors=True,
            local_files_only=True,
            trust_remote_code=False,
        )
        # A multilingual encoder is mostly its token table, so that is left on disk.
        shape = network.get_input_embeddings().weight.shape
        self._table = StoredRows(folder.glob("*.safetensors"), shape)
        network.set_input_embeddings(torch.nn.Embedding(1, shape[1]))
        self._device, self._dtype = device, fast_dtype(device)
        self.network = network.to(device, self._dtype).eval().requires_grad_(False)
        self._pools_first_token = _pools_first_token(folder)
        self.dimensions: int = network.config.hidden_size

    def look_up(self, ids: torch.Tensor) -> torch.Tensor:
        return self._table[ids.cpu()].to(self._device, self._dtype)

    @torch.inference_mode()
    def read(
        self, ids: list[list[int]], own: list[list[bool]], depth: float
    ) -> tuple[np.ndarray, np.ndarray]:
        inputs = self.look_up(torch.tensor(ids))
        layers = self.network(inputs_embeds=inputs, output_hidden_states=True).hidden_states
        last, inner = layers[-1].float(), layers[round(depth * (len(layers) - 1))].float()
        sentences = last[:, 0] if self._pools_first_token else last.mean(dim=1)
        mask = torch.tensor(own, device=self._device)[..., None]
        words = (inner * mask).sum(dim=1) / mask.sum(dim=1).clamp(min=1)
        return sentences.cpu().numpy(), words.cpu().numpy()


def _batches(encodings: list[Encoding]) -> Iterator[list[int]]:
    """Rows of equal length: no work goes on padding, and few shapes need a kernel compiled."""
    by_length = defaultdict(list)
    for row, encoding in enumerate(encodings):
        by_length[len(encoding)].append(row)
    for length, rows in by_length.items():
        size = _TOKENS_AT_ONCE // length
        yield from (rows[start : start + size] for start in range(0, len(rows), size))


def _own_tokens(text: Framed, encoding: Encoding) -> list[bool]:
    first, last = len(text.before), len(text.before) + len(text.word)
    # SentencePiece sets a bare word-start mark before most Chinese and Japanese.
    return [
        start < last and end > first and token != "▁"
        for token, (start, end) in zip(encoding.tokens, encoding.offsets, strict=True)
    ]


def _pools_first_token(folder: Path) -> bool:
    pooling = folder / "1_Pooling" / "config.json"
    settings = json.loads(pooling.read_bytes()) if pooling.is_file() else {}
    return bool(settings.get("pooling_mode_cls_token") or settings.get("pooling_mode") == "cls")


def _sha256(path: Path) -> str:
    stored = path.resolve()
    if stored.parent.name == "blobs" and len(stored.name) == 64:
        return stored.name  # the hub's cache names a large file by this very hash
    with stored.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
