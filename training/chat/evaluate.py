"""How well a chat model answers conversations that it has not seen."""

import logging
import math
import random
import time
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import regex
import torch

from nlp.chat.model import ChatModel, Decoding, Prompt, Turn
from nlp.chat.reply import reply
from nlp.errors import OshaberiError
from nlp.progress import progress
from nlp.text.language import Language
from training.corpora import Conversation

log = logging.getLogger(__name__)

BLOCK = 10


@dataclass(frozen=True)
class Figures:
    pairs: int
    perplexity: float  # a token of the model's own vocabulary
    hits_at_1_of_10: float
    top_reply_share: float
    loop_share: float
    empty_share: float


def sample_blocks(conversations: list[Conversation], limit: int, seed: int) -> list[list[Turn]]:
    """At most `limit` pairs at random, in blocks of ten from ten different conversations."""
    pairs = [(n, Turn(*pair)) for n, turns in enumerate(conversations) for pair in pairwise(turns)]
    random.Random(seed).shuffle(pairs)
    blocks: list[list[Turn]] = []
    filling: list[dict[int, Turn]] = []
    for source, pair in pairs:
        block = next((block for block in filling if source not in block), None)
        if block is None:
            filling.append(block := {})
        block[source] = pair
        if len(block) == BLOCK:
            filling.remove(block)
            blocks.append(list(block.values()))
            if len(blocks) >= limit // BLOCK:
                break
    if not blocks:
        raise OshaberiError(
            f"Evaluation needs {BLOCK} conversations or more, and there are {len(conversations)}."
        )
    return blocks


def evaluate(model: ChatModel, blocks: list[list[Turn]], language: Language) -> Figures:
    hits, log_likelihood, tokens, replies = 0, 0.0, 0, list[str]()
    began = time.monotonic()
    with progress() as report:
        for done, block in enumerate(blocks, 1):
            prompts = [Prompt(pair.prompt, language) for pair in block]
            table = [model.score(prompt, [pair.reply for pair in block]) for prompt in prompts]
            hits += count_hits([[score.log_likelihood for score in row] for row in table])
            log_likelihood += sum(table[i][i].log_likelihood for i in range(BLOCK))
            tokens += sum(table[i][i].tokens for i in range(BLOCK))
            replies += [reply(model, prompt, Decoding()) for prompt in prompts]
            report(done / len(blocks), time.monotonic() - began, f"{len(replies)} pairs")
    return Figures(
        pairs=len(replies),
        perplexity=math.exp(-log_likelihood / tokens),
        hits_at_1_of_10=hits / len(replies),
        top_reply_share=max(Counter(replies).values()) / len(replies),
        loop_share=sum(map(repeats_itself, replies)) / len(replies),
        empty_share=replies.count("") / len(replies),
    )


def count_hits(log_likelihoods: list[list[float]]) -> int:
    """How many prompts (rows) put their own reply (the diagonal) first.

    Each reply is divided by its mean likelihood over the prompts, or the shortest would always win.
    """
    table = torch.tensor(log_likelihoods, dtype=torch.float64)
    relative = table - table.logsumexp(0)
    return int((relative.argmax(1) == torch.arange(len(table))).sum())


def repeats_itself(text: str) -> bool:
    """Four words or six characters twice anywhere, or anything shorter three times running.

    The decoder stops at most of these by a test of its own. This counts what it lets through.
    """
    words = regex.findall(r"[\p{Han}\p{Hiragana}\p{Katakana}]|[\p{Latin}\d'’]+", text.casefold())
    size, shortest = (4, 1) if "".join(words).isascii() else (6, 2)
    spans = [tuple(words[start : start + size]) for start in range(len(words) - size + 1)]
    return len(set(spans)) < len(spans) or any(
        words[start : start + 3 * length] == words[start : start + length] * 3
        for length in range(shortest, size)
        for start in range(len(words))
    )
