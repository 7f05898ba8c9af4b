"""The picture of a run's losses."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from nlp.atomic import replacing

Curve = Sequence[tuple[int, float]]


def draw_losses(path: Path, training: Curve, validation: Curve) -> None:
    draw_runs(path, {"": (training, validation)}, unit="nats a piece")


def draw_runs(path: Path, runs: Mapping[str, tuple[Curve, Curve]], unit: str) -> None:
    """Training and validation losses, in a panel for each title."""
    figure = Figure(figsize=(4 + 3 * len(runs), 4), layout="constrained")
    panels = figure.subplots(ncols=len(runs), sharey=True, squeeze=False)[0]
    for axes, (title, (training, validation)) in zip(panels, runs.items(), strict=True):
        axes.plot(*zip(*training, strict=True), label="training", linewidth=1, alpha=0.7)
        axes.plot(*zip(*validation, strict=True), label="validation", marker="o")
        axes.set(title=title, xlabel="step")
        axes.grid(alpha=0.3)
    panels[0].set(ylabel=f"loss ({unit})")
    panels[0].legend()
    save_picture(figure, path)


def save_picture(figure: Figure, path: Path) -> None:
    with replacing(path) as scratch:
        figure.savefig(scratch, format="png", dpi=130)
