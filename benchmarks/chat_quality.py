"""What the fast path's rounding costs: its predictions beside transformers' in float32.

    python -m benchmarks.chat_quality CORPUS [--tokens N] [--model M]

Both read the opening turns of the corpus's first conversations, in the model's chat template. Only
the tokens that people wrote are counted, since the template's own are easy.
"""

import argparse
import math
from pathlib import Path
from typing import Any

import torch
import transformers

from bot.config import DEFAULT_CHAT_MODELS
from nlp.chat import sources
from nlp.chat.context import ROLES
from nlp.chat.hub import HubChat
from training.corpora import read_corpus

TURNS = 10


def written(tokenizer: Any, turns: list[str]) -> tuple[list[int], torch.Tensor]:
    """A conversation's tokens, and which of them lie in its turns."""
    said = [{"role": ROLES[n % 2], "content": turn} for n, turn in enumerate(turns)]
    text = tokenizer.apply_chat_template(said, tokenize=False)
    inside, end = torch.zeros(len(text), dtype=torch.bool), len(text)
    for turn in reversed(turns):
        start = text.rindex(turn, 0, end)
        inside[start : start + len(turn)], end = True, start
    encoded = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
    return encoded.input_ids, inside[[start for start, _ in encoded.offset_mapping]]


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--tokens", type=int, default=1200)
    parser.add_argument("--model", default=DEFAULT_CHAT_MODELS["en"])
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    model = sources.load(options.model, "en", options.device)
    if not isinstance(model, HubChat):
        parser.error(f"{options.model} is not a hub model")
    folder = sources.locate(options.model, "en")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    exact: Any = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    count, same, lost = 0, 0, 0.0
    for conversation in read_corpus(options.corpus).conversations:
        ids, counted = written(tokenizer, list(conversation[:TURNS]))
        plain = exact(torch.tensor([ids[:-1]])).logits[0][counted[1:]].log_softmax(-1)
        fast = next(model.engine.predict(ids[:2], [ids[2:]])).cpu()[counted[2:]].log_softmax(-1)
        actual = torch.tensor(ids)[counted]
        count += len(actual)
        same += int((plain.argmax(-1) == fast.argmax(-1)).sum())
        lost += float((plain - fast).gather(1, actual[:, None]).sum())
        if count >= options.tokens:
            break
    print(
        f"{type(model.engine).__name__}, {torch.backends.cpu.get_cpu_capability()}, {count} tokens"
    )
    print(f"perplexity x{math.exp(lost / count):.3f}, same next token {same / count:.1%}")


if __name__ == "__main__":
    main()
