"""The picture of a run's losses."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from nlp.atomic import replacing

Curve = Sequence[tuple[int, float]]


def draw_losses(path: Path, training: Curve, validation: Curve) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(*zip(*training, strict=True), label="training", linewidth=1, alpha=0.7)
    axes.plot(*zip(*validation, strict=True), label="validation", marker="o")
    axes.set(xlabel="step", ylabel="loss (nats a piece)")
    axes.grid(alpha=0.3)
    axes.legend()
    with replacing(path) as scratch:
        figure.savefig(scratch, format="png", dpi=130)
