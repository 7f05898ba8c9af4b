"""Model sizes, each with the optimiser settings that suit it."""

from dataclasses import dataclass
from typing import Literal

from nlp.chat.transformer.network import Shape


@dataclass(frozen=True)
class Preset:
    shape: Shape
    # "muon": Muon on the matrices and AdamW on the rest, level and then falling to zero.
    # "adam": Adam (0.9, 0.98), falling with the inverse square root of the step.
    optimiser: Literal["muon", "adam"]
    peak_rate: float
    warm_up_steps: int
    label_smoothing: float
    vocabulary_size: int


def _classic(layers: int, width: int, feed_forward: int) -> Preset:
    return Preset(
        Shape(layers, width, heads=8, feed_forward=feed_forward, dropout=0.1, copy=False),
        optimiser="adam",
        peak_rate=(width * 4000) ** -0.5,
        warm_up_steps=4000,
        label_smoothing=0.1,
        vocabulary_size=8000,
    )


def _tuned(layers: int, width: int, vocabulary_size: int) -> Preset:
    return Preset(
        Shape(layers, width, heads=4, feed_forward=4 * width, dropout=0.0, copy=True),
        optimiser="muon",
        peak_rate=3e-3,
        warm_up_steps=40,
        label_smoothing=0.01,
        vocabulary_size=vocabulary_size,
    )


PRESETS = {
    "default": _tuned(layers=3, width=256, vocabulary_size=6000),
    "tiny": _tuned(layers=1, width=64, vocabulary_size=1000),
    "classic": _classic(layers=3, width=512, feed_forward=2048),
    "classic-small": _classic(layers=2, width=256, feed_forward=512),
}
