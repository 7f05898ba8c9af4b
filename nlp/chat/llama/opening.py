"""Putting a model on the fast path, if it is of the right kind and gives the right answers."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from nlp.chat import check, kernels
from nlp.chat.checkpoint import Checkpoint
from nlp.chat.llama.engine import LlamaEngine
from nlp.chat.llama.network import EMBEDDING, Llama, output_matrix
from nlp.device import fast_dtype
from nlp.memory import release_freed_memory

_ARITHMETIC = 3  # raised with any change to it, so that every model is checked again
_FIXED_ROTARY = {"default", "linear", "llama3", "yarn"}  # the others change with a text's length

Sample = tuple[list[int], list[int]]  # a prompt and its reply


class UnsuitedError(Exception):
    """Why a model stays on the plain path."""


def outline_of(checkpoint: Checkpoint, config: Any) -> Any:
    """Transformers' own network, with no weights in it."""
    if config.model_type not in {"llama", "qwen2"}:
        raise UnsuitedError(f"its architecture is {config.model_type}")
    if (
        config.hidden_act != "silu"
        or config.rope_parameters["rope_type"] not in _FIXED_ROTARY
        or getattr(config, "sliding_window", None)
        or getattr(config, "quantization_config", None)
    ):
        raise UnsuitedError(f"it is an uncommon kind of {config.model_type}")
    with torch.device("meta"):
        outline = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.float32)
    outline.model.rotary_emb = type(outline.model.rotary_emb)(config)
    shapes = {name: list(weight.shape) for name, weight in outline.named_parameters()}
    if any(checkpoint.shapes.get(name) != shape for name, shape in shapes.items()):
        raise UnsuitedError("its weights are not laid out as usual")
    if checkpoint.adapter:
        checkpoint.adapter.check(shapes)
    return outline.eval()


def bytes_a_weight(device: torch.device) -> int:
    return 1 if kernels.has_integer_kernel(device) else fast_dtype(device).itemsize


def build(checkpoint: Checkpoint, outline: Any, device: torch.device) -> LlamaEngine:
    dtype = fast_dtype(device)

    def kernel(weight: Tensor, bias: Tensor | None, bound: float) -> kernels.Linear:
        if kernels.has_integer_kernel(device):
            return kernels.in_integers(weight, bias, bound)
        return kernels.in_floats(weight, bias, device, dtype)

    return LlamaEngine(Llama(checkpoint, outline, kernel, device))


def build_checked(
    checkpoint: Checkpoint,
    outline: Any,
    device: torch.device,
    samples: Sequence[Sample],
    cache: Path | None,
) -> LlamaEngine:
    """The check takes some seconds, so its verdict is kept in `cache`."""
    machine = torch.__version__, torch.backends.cpu.get_cpu_capability(), str(device)
    key = hashlib.sha256(repr([_ARITHMETIC, checkpoint.identity, machine, samples]).encode())
    note = cache / "checked" / key.hexdigest() if cache else None
    verdict = note.read_bytes() if note and note.exists() else None
    if verdict == b"same":
        return build(checkpoint, outline, device)
    if verdict != b"different":
        expected = _plain_logits(checkpoint, outline, samples)
        engine = build(checkpoint, outline, device)
        same = all(
            check.agree(plain, next(engine.predict(prompt, [reply])))
            for plain, (prompt, reply) in zip(expected, samples, strict=True)
        )
        if note:
            with suppress(OSError):  # a full or read-only disk costs only another check
                note.parent.mkdir(parents=True, exist_ok=True)
                note.write_bytes(b"same" if same else b"different")
        if same:
            return engine
        del engine  # or the error's traceback would hold it while the plain model loads
    raise UnsuitedError("rounding its weights changes its answers too much")


@torch.no_grad()
def _plain_logits(checkpoint: Checkpoint, outline: Any, samples: Sequence[Sample]) -> list[Tensor]:
    """What transformers predicts for each reply in float32, holding one layer at a time."""

    def fill(name: str, module: nn.Module, _: object) -> None:
        weights = {key: checkpoint.read(f"{name}.{key}") for key in module.state_dict()}
        module.load_state_dict(weights, assign=True)

    def empty(module: nn.Module, *_: object) -> None:
        module.to("meta")
        release_freed_memory()

    layers = {f"model.layers.{n}": layer for n, layer in enumerate(outline.model.layers)}
    for name, module in (layers | {"model.norm": outline.model.norm}).items():
        module.register_forward_pre_hook(partial(fill, name))
        module.register_forward_hook(empty)
    # Padding on the right needs no mask: no token looks ahead.
    texts = [torch.tensor(prompt + reply) for prompt, reply in samples]
    inputs = checkpoint.mapped(EMBEDDING)[nn.utils.rnn.pad_sequence(texts, batch_first=True)]
    states = outline.model(inputs_embeds=inputs.float(), use_cache=False).last_hidden_state
    wanted = [row[len(p) - 1 :][: len(r)] for row, (p, r) in zip(states, samples, strict=True)]
    blocks = checkpoint.blocks(output_matrix(checkpoint))
    logits = torch.cat([torch.cat(wanted) @ block.T for block in blocks], dim=1)
    return list(logits.split([len(each) for each in wanted]))
