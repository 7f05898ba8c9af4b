"""From the marks of both models to figures, and from the figures to promotion or not."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from training.retrain.exam import Floats, Marks
from training.retrain.examples import normalised

LEAST_GAIN = 0.02
MOST_GAIN_LUCK = 0.05
MOST_GENERAL_LOSS = 0.05
LEAST_FIT = 0.7  # a half is chance, for this and the next
LEAST_ORDER = 0.8
MOST_FIT_LUCK = 0.01
MOST_SAME_REPLY = 0.5
_SHUFFLES = 5000


class Check(NamedTuple):
    name: str
    passed: bool
    measured: str
    needed: str
    complaint: str  # the reason for rejection, if it did not pass


def perplexity(marks: Marks, tokens: int) -> float:
    """Over the same count of `tokens`, even models with different vocabularies compare."""
    return float(np.exp(-marks.log_likelihoods.sum() / tokens))


def luck_of_gain(before: Marks, after: Marks) -> float:
    """The chance of so steady a gain from a model that is no better: a paired t-test."""
    gains = after.log_likelihoods - before.log_likelihoods
    error = max(gains.std(ddof=1) / math.sqrt(len(gains)), 1e-9)
    return float(stdtr(len(gains) - 1, -gains.mean() / error))


def fit(tables: Sequence[Floats], seed: int) -> tuple[float, float]:
    """How often two replies are likelier with their own prompts than swapped, and the chance
    that replies dealt out at random would do as well.

    A swap keeps both prompts and both replies, so style and length cancel, and only fit is left.
    """
    chance, wins, swaps = np.random.default_rng(seed), np.zeros(1 + _SHUFFLES), 0
    for table in tables:
        own = np.arange(len(table))
        deals = np.vstack([own, chance.permuted(np.tile(own, (_SHUFFLES, 1)), axis=1)])
        i, j = np.triu_indices(len(table), 1)
        at_i, at_j = deals[:, i], deals[:, j]
        margins = (table[i, at_i] - table[i, at_j]) + (table[j, at_j] - table[j, at_i])
        wins += (1 + np.sign(margins.round(3))).sum(1) / 2
        swaps += len(i)
    return float(wins[0] / swaps), float((wins >= wins[0]).mean())


def top_share(replies: Sequence[str]) -> float:
    return max(Counter(map(normalised, replies)).values()) / len(replies)


def checks(figures: Mapping[str, float]) -> list[Check]:
    """Faults of the examples come first, since they explain the rest. NaN passes nothing."""
    fitting, fit_luck, order = figures["fit"], figures["fit_luck"], figures["order"]
    change, gain_luck = figures["held_out_change"], figures["held_out_luck"]
    general, same = figures["general_change"], figures["top_reply_share_after"]
    most_same = max(MOST_SAME_REPLY, figures["top_reply_share_before"])
    return [
        Check(
            "Replies fit their prompts",
            fitting >= LEAST_FIT and fit_luck <= MOST_FIT_LUCK,
            f"{fitting:.0%} ({_p(fit_luck)})",
            f"{LEAST_FIT:.0%} or more (p ≤ {MOST_FIT_LUCK})",
            f"The replies do not clearly fit their prompts: they beat swapped ones {fitting:.0%} "
            f"of the time ({_p(fit_luck)}), where chance is 50%.",
        ),
        Check(
            "Replies read as sentences",
            order >= LEAST_ORDER,
            f"{order:.0%}",
            f"{LEAST_ORDER:.0%} or more",
            f"The replies do not read as sentences: only {order:.0%} are likelier than the same "
            "words scrambled.",
        ),
        Check(
            "Better on held-out examples",
            change <= -LEAST_GAIN and gain_luck <= MOST_GAIN_LUCK,
            f"{change:+.1%} ({_p(gain_luck)})",
            f"{-LEAST_GAIN:+.0%} or lower (p ≤ {MOST_GAIN_LUCK})",
            "The candidate is not clearly better than the current model: held-out perplexity "
            f"changed by {change:+.1%} ({_p(gain_luck)}).",
        ),
        Check(
            "No worse in general",
            general <= MOST_GENERAL_LOSS,
            f"{general:+.1%}",
            f"{MOST_GENERAL_LOSS:+.0%} or lower",
            f"The candidate is worse at everyday conversation: general perplexity rose by "
            f"{general:.1%}, and {MOST_GENERAL_LOSS:.0%} is allowed.",
        ),
        Check(
            "No reply crowds out the rest",
            same <= most_same,
            f"{same:.0%}",
            f"{most_same:.0%} or less",
            f"The candidate gives one and the same reply to {same:.0%} of prompts.",
        ),
    ]


def decide(figures: Mapping[str, float]) -> tuple[bool, str]:
    """Whether to promote, and why in one sentence."""
    for check in checks(figures):
        if not check.passed:
            return False, check.complaint
    return True, (
        f"Held-out perplexity fell by {-figures['held_out_change']:.0%}, and general perplexity "
        f"changed by {figures['general_change']:+.1%}."
    )


def _p(luck: float) -> str:
    return "p < 0.001" if luck < 0.001 else f"p = {luck:.3f}"
