"""Pairs a second: our trainer's step beside plain `nn.Transformer` loops of the same size.

    python -m benchmarks.training_speed [CORPUS]

Each contender learns the same pairs in batches of 256. Without a corpus, the pairs are random
pieces with the lengths of English chat.
"""

import math
import random
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from torch import nn

from nlp.chat.transformer.batch import Batch, Pair
from nlp.chat.transformer.network import Transformer
from nlp.chat.transformer.vocabulary import END, PAD
from nlp.device import pick_device
from training.chat.batches import BUCKET_PIECES, plan_epoch
from training.chat.learner import Learner
from training.chat.material import Material, encode_pairs
from training.chat.options import Options
from training.chat.presets import PRESETS
from training.team import join_team

PRESET = PRESETS["default"]
BATCH, WARM_UP_SECONDS, TIMED_SECONDS = 256, 15, 20

Loop = Iterator[int]  # takes a step, and yields how many pairs were in it


def ours(pairs: list[Pair], device: torch.device) -> Loop:
    with join_team(device) as team:
        learner = Learner(Transformer(PRESET.shape, PRESET.vocabulary_size), PRESET, team)
        for epoch in range(sys.maxsize):
            for step in plan_epoch(pairs, BATCH, pieces=BUCKET_PIECES[device.type], seed=epoch):
                learner.learn(step, rate=1e-4)
                yield sum(map(len, step))


def plain(pairs: list[Pair], device: torch.device, *, bf16: bool) -> Loop:
    """Shuffled batches, each padded to its longest pair, and AdamW."""
    shape = PRESET.shape
    embedding = nn.Embedding(PRESET.vocabulary_size, shape.width, device=device)
    positions = nn.Embedding(Options.max_len + 1, shape.width, device=device)
    network = nn.Transformer(
        shape.width,
        shape.heads,
        shape.layers,
        shape.layers,
        shape.feed_forward,
        shape.dropout,
        batch_first=True,
        device=device,
    )
    nn.init.normal_(embedding.weight, std=shape.width**-0.5)
    optimiser = torch.optim.AdamW([embedding.weight, positions.weight, *network.parameters()], 1e-4)
    while True:
        prompts, inputs, targets = Batch.of(random.sample(pairs, BATCH), device)
        with torch.autocast(device.type, torch.bfloat16, enabled=bf16):
            states = network(
                embedding(prompts) + positions.weight[: prompts.size(1)],
                embedding(inputs) + positions.weight[: inputs.size(1)],
                tgt_mask=network.generate_square_subsequent_mask(inputs.size(1), device),
                src_key_padding_mask=prompts == PAD,
                memory_key_padding_mask=prompts == PAD,
            )
            logits = (states @ embedding.weight.T).flatten(0, 1)
            loss = nn.functional.cross_entropy(
                logits, targets.flatten(), ignore_index=PAD, label_smoothing=PRESET.label_smoothing
            )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        loss.item()  # waits for a GPU
        yield BATCH


def pairs_a_second(loop: Loop, seconds: float) -> float:
    began, pairs = time.perf_counter(), 0
    while time.perf_counter() - began < seconds:
        pairs += next(loop)
    return pairs / (time.perf_counter() - began)


def random_pairs() -> list[Pair]:
    def turn() -> list[int]:
        length = math.ceil(random.lognormvariate(math.log(12), 0.65))
        return random.choices(range(END + 1, PRESET.vocabulary_size), k=length)

    return [Pair.cut(turn(), turn(), Options.max_len) for _ in range(100_000)]


def corpus_pairs(path: Path) -> list[Pair]:
    options = Options((path,), out=Path())
    material = Material.gather(options)
    return encode_pairs(material.train, material.first_model(options))


def main() -> None:
    random.seed(0)
    pairs, device = (
        corpus_pairs(Path(sys.argv[1])) if sys.argv[1:] else random_pairs(),
        pick_device(),
    )
    loops: dict[str, Callable[[], Loop]] = {
        "nn.Transformer, float32": lambda: plain(pairs, device, bf16=False),
        "nn.Transformer, bf16 autocast": lambda: plain(pairs, device, bf16=True),
        "oshaberi": lambda: ours(pairs, device),
    }
    speeds = {}
    for name, start in loops.items():
        pairs_a_second(loop := start(), WARM_UP_SECONDS)
        speeds[name] = pairs_a_second(loop, TIMED_SECONDS)
        print(f"{name:30} {speeds[name]:7.0f} pairs/s on {device}", flush=True)
    print(f"{speeds.pop('oshaberi') / max(speeds.values()):.1f}x the faster plain loop")


if __name__ == "__main__":
    main()
