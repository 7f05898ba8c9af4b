"""The whole bot's peak resident memory, loading included. Runs on Linux.

    python -m benchmarks.chat_memory [LANGUAGES]

Drives `oshaberi chat` in a new home folder, so the model's check and the first build of the word
vectors are both counted. LANGUAGES is `en` by default. With `en,zh,ja`, the other languages'
vectors are built too, and a model of Qwen2.5-0.5B's shape, with random weights, answers in Chinese.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from itertools import takewhile
from pathlib import Path
from typing import Any

import regex
import safetensors.torch
import torch
import transformers
import wordfreq

from bot.config import DEFAULT_CHAT_MODELS, PREFIX
from nlp.chat import sources

LONG_MESSAGES, LONG_WORDS = 8, 400  # enough to fill the cache of conversations
QWEN_SHAPE = {
    "vocab_size": 151_936,
    "hidden_size": 896,
    "intermediate_size": 4864,
    "num_hidden_layers": 24,
    "num_attention_heads": 14,
    "num_key_value_heads": 2,
    "tie_word_embeddings": True,
}


def write_stand_in(folder: Path) -> None:
    """With the English model's tokenizer, which is smaller than Qwen's own."""
    config = transformers.AutoConfig.for_model("qwen2", **QWEN_SHAPE)
    with torch.device("meta"):
        outline: Any = transformers.AutoModelForCausalLM.from_config(config)
    weights = {
        name: (torch.randn(weight.shape) * 0.02 + ("norm" in name)).bfloat16()
        for name, weight in outline.named_parameters()
    }
    config.save_pretrained(folder)
    safetensors.torch.save_file(weights, folder / "model.safetensors", {"format": "pt"})
    english = sources.locate(DEFAULT_CHAT_MODELS["en"], "en")
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(english)
    tokenizer.save_pretrained(folder)


def main() -> None:
    random.seed(0)
    languages = sys.argv[1] if sys.argv[1:] else "en"
    words = wordfreq.top_n_list("en", 1000)
    long = [" ".join(random.choices(words, k=LONG_WORDS)) for _ in range(LONG_MESSAGES)]
    stages = {
        "English chat": ["Hello! How are you today?"],
        "with its cache full": long,
        "and sentiment": ["/sentiment What a lovely day"],
        "and word vectors": ["/similar coffee"],
    }
    with tempfile.TemporaryDirectory() as scratch:
        settings = {name: value for name, value in os.environ.items() if PREFIX not in name}
        settings |= {f"{PREFIX}HOME": scratch, f"{PREFIX}LANGUAGES": languages}
        if "zh" in languages:
            write_stand_in(stand_in := Path(scratch, "qwen"))
            settings[f"{PREFIX}CHAT_MODEL_ZH"] = str(stand_in)
            stages["and a second model"] = ["你好，今天过得怎么样？"]
        with subprocess.Popen(
            [sys.executable, "-m", "bot", "chat", "--json", "--no-history"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            env=settings,
        ) as bot:
            assert bot.stdin and bot.stdout
            for stage, lines in stages.items():
                # Slow commands send a notice first, so the list of commands marks the end.
                print(*lines, "/help", sep="\n", file=bot.stdin, flush=True)
                replies = (json.loads(line)["reply"] for line in bot.stdout)
                *_, said = takewhile(lambda reply: "/reset" not in reply, replies)
                status = Path(f"/proc/{bot.pid}/status").read_text()
                peak, now = (
                    int(kb) * 1024 / 1e9 for kb in regex.findall(r"Vm(?:HWM|RSS):\s*(\d+)", status)
                )
                print(f"{stage:20} {now:.2f} GB, peak {peak:.2f} GB  {said[:40]!r}", flush=True)


if __name__ == "__main__":
    main()
