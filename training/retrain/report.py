"""A trial as one HTML page that needs nothing else."""

import math
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import TYPE_CHECKING, NamedTuple

import jinja2

from training.retrain.verdict import checks

if TYPE_CHECKING:
    from training.retrain.trial import Trial

# The plot's edges, inside a picture of 460 by 240.
_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 448, 12, 206

Curve = Sequence[tuple[int, float]]


class _Chart(NamedTuple):
    lines: dict[str, list[tuple[float, float]]]
    steps: list[tuple[float, str]]  # the place of each tick, and its label
    values: list[tuple[float, str]]


def render(trial: "Trial", dropped_counts: Mapping[str, int], title: str) -> str:
    """The page quotes users' prompts and replies, so it must be erased whenever they are."""
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    page = files("training.retrain").joinpath("report.html").read_text(encoding="utf-8")
    return environment.from_string(page).render(
        title=title,
        trial=trial,
        figures=trial.figures,
        checks=checks(trial.figures),
        dropped=sorted(dropped_counts.items(), key=lambda item: -item[1]),
        losses=_chart({"training": trial.curves.training, "held-out": trial.curves.held_out}),
        drift=_chart({"anchors": trial.curves.drift}),
        left=_LEFT,
        right=_RIGHT,
        bottom=_BOTTOM,
    )


def _chart(curves: Mapping[str, Curve]) -> _Chart:
    finite = {name: [p for p in curve if math.isfinite(p[1])] for name, curve in curves.items()}
    points = [point for curve in finite.values() for point in curve]
    steps = _ticks(max([4, *(step for step, _ in points)]))
    values = _ticks(max([0.01, *(value for _, value in points)]))

    def x(step: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * step / steps[-1], 1)

    def y(value: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * value / values[-1], 1)

    return _Chart(
        {name: [(x(step), y(value)) for step, value in curve] for name, curve in finite.items()},
        [(x(step), f"{step:g}") for step in steps],
        [(y(value), f"{value:g}") for value in values],
    )


def _ticks(highest: float) -> list[float]:
    """Round numbers from zero to at least `highest`."""
    power = 10 ** math.floor(math.log10(highest / 7))
    gap = next(power * n for n in (1, 2, 5, 10) if power * n * 7 >= highest)
    return [gap * n for n in range(math.ceil(highest / gap) + 1)]
