"""Length bucketing.

Pairs of like length share a bucket, so that almost nothing is padding. One optimiser step then
takes several buckets at random, so that no step learns from short replies alone.
"""

import random
from collections.abc import Iterator, Sequence

from nlp.chat.transformer.batch import Pair

Bucket = list[Pair]
Step = list[Bucket]

# A bucket's activations should stay in a processor's cache; a GPU wants all that it can get.
BUCKET_PIECES = {"cpu": 2048, "cuda": 32_000}
# Buckets grow by this many pairs. The CPU compiles a kernel for each new matrix shape, and with
# buckets of every size, compiling takes a quarter of the time.
_ROWS = 16


def buckets_of(pairs: Sequence[Pair], *, pieces: int, most_pairs: int) -> Iterator[Bucket]:
    """Buckets whose padded prompts and replies come to about `pieces`."""

    def by_length(pair: Pair) -> tuple[int, int]:
        # Prompt lengths run up and then down again, so neighbours are always alike.
        band = len(pair.reply) // 2
        return band, len(pair.prompt) * (-1) ** band

    def padded(bucket: Bucket) -> int:
        return len(bucket) * sum(max(map(len, side)) for side in zip(*bucket, strict=True))

    ordered, stride = sorted(pairs, key=by_length), min(_ROWS, most_pairs)
    bucket = ordered[:stride]
    for start in range(stride, len(ordered), stride):
        more = ordered[start : start + stride]
        if len(bucket) + stride > most_pairs or padded(bucket + more) > pieces:
            yield bucket
            bucket = []
        bucket = bucket + more
    yield bucket


def plan_epoch(
    pairs: Sequence[Pair], batch_size: int, *, pieces: int, seed: int, shares: int = 4
) -> list[Step]:
    """Every pair once, in steps of about `batch_size` pairs and at least `shares` buckets."""
    chance = random.Random(seed)
    shuffled = chance.sample(pairs, len(pairs))
    buckets = list(buckets_of(shuffled, pieces=pieces, most_pairs=-(-batch_size // shares)))
    chance.shuffle(buckets)
    count = min(len(buckets), max(1, round(len(pairs) / batch_size)))
    return [buckets[start::count] for start in range(count)]
