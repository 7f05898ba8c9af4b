"""The picture of which labels are taken for which."""

from collections import Counter
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from nlp.vectors.lettering import letter
from training.curves import save_picture


def draw_confusion(path: Path, labels: list[str], pairs: list[tuple[str, str]]) -> None:
    """`pairs` are true labels, each with the label that was given."""
    seen = Counter(pairs)
    counts = np.array([[seen[true, given] for given in labels] for true in labels])
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    side = 3 + 0.5 * len(labels)
    figure = Figure(figsize=(side, side), layout="constrained")
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    axes.set(title="held-out texts", xlabel="given label", ylabel="true label")
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.6 else "black"
        axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour)
    lettered = letter(labels)
    for axis, rotation in ((axes.xaxis, 90 * (len(labels) > 3)), (axes.yaxis, 0)):
        axis.set_ticks(range(len(labels)), ["\n".join(label.lines) for label in lettered])
        for tick, label in zip(axis.get_ticklabels(), lettered, strict=True):
            tick.set(fontproperties=label.font, parse_math=False, rotation=rotation)
    save_picture(figure, path)
