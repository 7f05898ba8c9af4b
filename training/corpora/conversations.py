"""What every format is read into, and what is done with it."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

from nlp.errors import OshaberiError

Conversation = tuple[str, ...]
"""At least two stripped turns. Every adjacent two are a prompt and its reply."""

Pair = tuple[str, str]


@dataclass(frozen=True)
class Corpus:
    conversations: list[Conversation]
    untrainable: int = 0
    """Rows of our own export that were skipped because they are not `trainable`."""
    exported: bool = False
    """Whether it is our own export, and so a copy of people's messages."""


def pairs_of(conversations: Iterable[Conversation]) -> list[Pair]:
    """Every prompt with its reply, in order."""
    return [pair for conversation in conversations for pair in pairwise(conversation)]


def from_turns(turns: Iterable[str]) -> Iterator[Conversation]:
    """Cut turns at each blank one: the turns on either side of it do not answer each other."""
    for spoken, group in groupby(map(str.strip, turns), key=bool):
        if spoken and len(run := tuple(group)) > 1:
            yield run


def from_pairs(pairs: Iterable[Pair]) -> list[Conversation]:
    """Chain pairs whose reply is the next prompt, so that a split keeps them on one side."""
    chains: list[list[str]] = []
    for pair in pairs:
        prompt, reply = map(str.strip, pair)
        if not (prompt and reply):
            continue
        if chains and chains[-1][-1] == prompt:
            chains[-1].append(reply)
        else:
            chains.append([prompt, reply])
    return [tuple(chain) for chain in chains]


def split_conversations(
    conversations: Iterable[Conversation], *, share: float, at_most: int, seed: int
) -> tuple[list[Conversation], list[Conversation]]:
    """Split into (train, held out), with at least one distinct conversation on each side.

    Copies fall on one side. They stay repeated in train, because that is how data is weighted.
    """
    everything = list(conversations)
    distinct = list(dict.fromkeys(everything))
    if len(distinct) < 2:
        raise OshaberiError(
            "Training needs at least two different conversations, one of them to validate on, "
            f"and the data has {len(distinct)}. Add more conversations."
        )
    count = max(1, min(round(share * len(distinct)), at_most, len(distinct) - 1))
    held_out = random.Random(seed).sample(distinct, count)
    withheld = set(held_out)
    return [each for each in everything if each not in withheld], held_out
