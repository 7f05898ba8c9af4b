"""The picture for /stats."""

from collections.abc import Sequence
from io import BytesIO
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator

from bot.storage.usage import DAYS, ModelUse
from nlp.vectors.lettering import CJK_FONT
from nlp.vectors.sheet import COLOURS

_NAME_CHARACTERS = 24


class Titles(NamedTuple):
    daily: str
    days_ago: str
    latency: str
    ratings: str


def usage_chart(uses: Sequence[ModelUse], titles: Titles) -> bytes:
    """Each model has one colour, and its name is beside its bars."""
    figure = Figure((7.5, 4 + 0.4 * len(uses)), dpi=150, layout="constrained")
    panels = figure.subplot_mosaic("dd;lr", height_ratios=(3, 0.6 + 0.45 * len(uses)))
    daily, latency, ratings = (panels[name] for name in "dlr")

    below = np.zeros(DAYS)
    for use, colour in zip(uses, COLOURS, strict=False):
        daily.bar(range(DAYS - 1, -1, -1), use.daily, bottom=below, color=colour)
        below += use.daily
    daily.set(xlim=(DAYS - 0.3, -0.7), ylim=(0, below.max() * 1.05), xlabel=titles.days_ago)
    daily.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    daily.spines[["top", "right"]].set_visible(False)

    seconds = [use.latency_ms / 1000 for use in uses]
    _bars(latency, seconds, [f"{each:.1f}" for each in seconds], max(*seconds, 0.1))
    latency.set_yticks(range(len(uses)), [use.name[:_NAME_CHARACTERS] for use in uses])
    shares = [use.up / max(use.up + use.down, 1) for use in uses]
    _bars(ratings, shares, [f"{use.up} / {use.up + use.down}" for use in uses], 1)

    for panel, title in (
        (daily, titles.daily),
        (latency, titles.latency),
        (ratings, titles.ratings),
    ):
        panel.set_title(title, loc="left")
    for text in figure.findobj(Text):
        text.set(fontproperties=FontProperties(fname=CJK_FONT, size=11), parse_math=False)
    file = BytesIO()
    figure.savefig(file, format="png")
    return file.getvalue()


def _bars(panel: Axes, lengths: list[float], labels: list[str], longest: float) -> None:
    bars = panel.barh(range(len(lengths)), lengths, color=COLOURS[: len(lengths)])
    panel.bar_label(bars, labels, padding=4)
    panel.set(xlim=(0, longest * 1.35), ylim=(len(lengths) - 0.4, -0.6), xticks=[], yticks=[])
    panel.spines[["top", "right", "bottom"]].set_visible(False)
