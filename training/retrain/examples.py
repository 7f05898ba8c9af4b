"""Which examples are fit to learn from, and which of them are held out to judge by."""

import hashlib
import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import regex

from nlp.text.abuse import WordFilter
from nlp.text.clean import clean
from nlp.text.language import to_simplified
from training.retrain.masking import mask_prompt, mask_reply

FEWEST_EXAMPLES = 50
FEWEST_HELD_OUT = 6  # prompts; with fewer, no result could be told from luck
# Never raise this: what an earlier version trained on would be held out to judge it by.
HELD_OUT_SHARE = 0.2
AUTHOR_SHARE = 0.25


@dataclass(frozen=True)
class Example:
    key: str  # opaque, and the same in every run
    author: str | None  # None is the operator
    prompt: str
    reply: str


class Sifted(NamedTuple):
    kept: list[Example]  # masked
    dropped: list[tuple[Example, str]]  # as given, each with the reason


class Split(NamedTuple):
    train: list[Example]
    held_out: list[Example]  # one for each prompt


def sift(examples: Iterable[Example], words: WordFilter | None = None) -> Sifted:
    """Mask what is private, and drop what would teach the model nothing or the wrong thing."""
    words = words or WordFilter()
    sound: dict[tuple[str, str], tuple[Example, Example]] = {}
    dropped = []
    for given in examples:
        masked = replace(
            given, prompt=mask_prompt(clean(given.prompt)), reply=mask_reply(clean(given.reply))
        )
        prompt, reply = normalised(masked.prompt), normalised(masked.reply)
        if words.finds(given.prompt) or words.finds(given.reply):
            dropped.append((given, "abusive"))
        elif not (normalised(given.prompt) and normalised(given.reply)):
            dropped.append((given, "no words"))
        elif not (prompt and reply):
            dropped.append((given, "nothing left once masked"))
        elif prompt == reply:
            dropped.append((given, "repeats its prompt"))
        elif (prompt, reply) in sound:
            dropped.append((given, "duplicate"))
        else:
            sound[prompt, reply] = given, masked

    excess = _excess([masked for _, masked in sound.values()])
    dropped += [(given, "over its author's share") for given, it in sound.values() if it in excess]
    return Sifted([masked for _, masked in sound.values() if masked not in excess], dropped)


def split(examples: Iterable[Example]) -> Split:
    """A prompt's side follows from the prompt alone, so it is the same in every run."""
    train, held_out = list[Example](), dict[str, Example]()
    for example in sorted(examples, key=lambda it: (lot(normalised(it.prompt)), it.reply)):
        if lot(prompt := normalised(example.prompt)) < HELD_OUT_SHARE:
            held_out.setdefault(prompt, example)
        else:
            train.append(example)
    return Split(train, list(held_out.values()))


def shortfall(examples: Sequence[Example]) -> str | None:
    """How much more is needed to retrain on these sifted examples; None if they are enough."""
    if (missing := FEWEST_EXAMPLES - len(examples)) > 0:
        return (
            f"Retraining needs {FEWEST_EXAMPLES} examples and has {len(examples)}. "
            f"Collect {missing} more."
        )
    return too_few_to_judge(split(examples))


def too_few_to_judge(sides: Split) -> str | None:
    missing = max(
        (FEWEST_HELD_OUT - len(sides.held_out)) / HELD_OUT_SHARE,
        FEWEST_HELD_OUT - len(sides.train),
    )
    if missing <= 0:
        return None
    return (
        f"Retraining needs {FEWEST_HELD_OUT} prompts to learn from and {FEWEST_HELD_OUT} to judge "
        f"by, and has {len(sides.train)} and {len(sides.held_out)}. "
        f"Collect about {math.ceil(missing)} more examples with new prompts."
    )


def normalised(text: str) -> str:
    """What is left without case, width, spaces, punctuation or the choice of Chinese script."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    letters = "".join(regex.findall(r"[\p{L}\p{N}\p{Extended_Pictographic}]", folded))
    return letters if letters.isascii() else to_simplified(letters)


def lot(text: str) -> float:
    """A number in [0, 1) that looks random, and never changes."""
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:6]) / 2**48


def _excess(examples: list[Example]) -> set[Example]:
    """What must go so that nobody but the operator is over their share of what stays."""
    counts = Counter(example.author for example in examples)
    # Among few voices each must be loud: two may have 75% each, and six or more a quarter.
    share = max(AUTHOR_SHARE, 1.5 / max(1, len(counts)))
    operator = counts.pop(None, 0)

    def staying(cap: int) -> int:
        return operator + sum(min(count, cap) for count in counts.values())

    cap = max(counts.values(), default=0)
    while cap > FEWEST_EXAMPLES and cap > share * staying(cap):
        cap = max(FEWEST_EXAMPLES, int(share * staying(cap)))

    excess, seen = set(), Counter[str]()
    for example in sorted(examples, key=lambda it: lot(it.key)):
        if example.author is not None:
            seen[example.author] += 1
            if seen[example.author] > cap:
                excess.add(example)
    return excess
