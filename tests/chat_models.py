"""Tiny hub models with random weights, and a way to write several replies at once."""

from functools import cache
from itertools import chain, repeat, zip_longest

import pytest
import torch
import transformers

from nlp.chat import sources

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif("not torch.cuda.is_available()"))]


@cache
def hub_tokenizer():
    folder = sources.locate("HuggingFaceTB/SmolLM2-135M-Instruct", "en")
    return transformers.AutoTokenizer.from_pretrained(folder)


def tiny_hub_model(folder, kind, **options):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        kind,
        vocab_size=len(hub_tokenizer()),
        hidden_size=48,
        intermediate_size=80,
        num_hidden_layers=2,
        num_attention_heads=6,
        num_key_value_heads=2,
        initializer_range=0.2,
        **options,
    )
    network = transformers.AutoModelForCausalLM.from_config(config)
    for weight in network.parameters():
        if weight.ndim == 1:  # gains start as ones and biases as zeros, which would hide a mistake
            weight.data += 0.2 * torch.randn_like(weight)
    network.save_pretrained(folder)
    hub_tokenizer().save_pretrained(folder)
    return folder


def interleaved(replies, every=0):
    """Each reply's tokens, when they take turns and one more joins `every` so many steps."""
    late = [chain(repeat(None, n * every), tokens) for n, tokens in enumerate(replies)]
    steps = zip(*zip_longest(*late), strict=True)
    return [[token for token in tokens if token is not None] for tokens in steps]
