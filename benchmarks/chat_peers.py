"""The engines that an operator could pick instead, each ready to be timed on the same model.

CTranslate2 and the GGUF writer are the `peers` extra. llama.cpp is conda-forge's CPU build.
"""

import json
import shutil
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import torch
import transformers

from nlp.chat.checkpoint import Checkpoint
from nlp.threads import dismiss_team

NEW_TOKENS = 32

Prompts = list[list[int]]
Contender = Callable[[Prompts], float]  # answers them all at once, and gives the seconds

_installed: list[Contender] = []  # in a peer's process


def stopwatch(work: Callable[[Prompts], object]) -> Contender:
    def timed(prompts: Prompts) -> float:
        began = time.perf_counter()
        work(prompts)
        seconds = time.perf_counter() - began
        dismiss_team()  # or it would slow whoever is next
        return seconds

    return timed


def isolated(make: Callable[[], Contender], stack: ExitStack) -> Contender:
    """In a process of its own: engines that share an OpenMP library slow one another."""
    process = stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
    process.submit(_install, make).result()
    return lambda prompts: process.submit(_answer, prompts).result()


def _install(make: Callable[[], Contender]) -> None:
    _installed.append(make())
    dismiss_team()


def _answer(prompts: Prompts) -> float:
    return _installed[0](prompts)


def generate(folder: Path, dtype: torch.dtype, device: torch.device) -> Contender:
    network: Any = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=dtype)
    network.to(device)

    def answer(prompts: Prompts) -> object:
        ids = torch.tensor(prompts, device=device)
        exactly = {"min_new_tokens": NEW_TOKENS, "max_new_tokens": NEW_TOKENS}
        mask = torch.ones_like(ids)
        return network.generate(ids, attention_mask=mask, do_sample=False, **exactly).tolist()

    return stopwatch(answer)


def ctranslate(folder: Path, work: Path) -> Contender:
    import ctranslate2

    if not (converted := work / "ctranslate2").exists():
        converter = ctranslate2.converters.TransformersConverter(str(folder))
        converter.convert(str(converted), quantization="int8")
    engine = ctranslate2.Generator(
        str(converted), compute_type="int8", intra_threads=torch.get_num_threads()
    )
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder)
    return stopwatch(
        lambda prompts: engine.generate_batch(
            [tokenizer.convert_ids_to_tokens(prompt) for prompt in prompts],
            min_length=NEW_TOKENS,
            max_length=NEW_TOKENS,
            include_prompt_in_result=False,
        )
    )


def llama_cpp(folder: Path, work: Path, programs: str | None) -> Contender:
    """By its own benchmark and its own clock, which leave out loading and choosing tokens."""
    if not (program := shutil.which("llama-batched-bench", path=programs)):
        raise FileNotFoundError("no llama-batched-bench on PATH or in --llama-cpp")
    if not (converted := work / "q8_0.gguf").exists():
        write_gguf(folder, converted)

    def answer(prompts: Prompts) -> float:
        options = {"-m": converted, "-t": torch.get_num_threads(), "-c": 4096, "-ntg": NEW_TOKENS}
        options |= {"-npp": len(prompts[0]), "-npl": len(prompts), "--output-format": "jsonl"}
        command = [program, *(str(part) for option in options.items() for part in option)]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        return float(json.loads(printed[printed.index("{") :].splitlines()[0])["t"])

    return answer


def write_gguf(folder: Path, path: Path) -> None:
    """A Llama with SmolLM's tokenizer, in Q8_0. conda-forge's llama.cpp has no converter."""
    import gguf

    config: Any = transformers.AutoConfig.from_pretrained(folder)
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder)
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokenizer.convert_ids_to_tokens(list(range(len(tokenizer)))))
    writer.add_token_merges((folder / "merges.txt").read_text("utf-8").splitlines()[1:])
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_chat_template(tokenizer.chat_template)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    checkpoint, q8 = Checkpoint(folder), gguf.GGMLQuantizationType.Q8_0
    for name in checkpoint.shapes:
        weight, theirs = checkpoint.read(name), str(names.get_name(name, try_suffixes=[".weight"]))
        if name.endswith(("q_proj.weight", "k_proj.weight")):  # it turns neighbouring pairs
            weight = (
                weight.unflatten(0, (-1, 2, config.head_dim // 2)).transpose(1, 2).flatten(0, 2)
            )
        if weight.ndim == 1:
            writer.add_tensor(theirs, weight.numpy())
        else:
            writer.add_tensor(theirs, gguf.quantize(weight.numpy(), q8), raw_dtype=q8)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
