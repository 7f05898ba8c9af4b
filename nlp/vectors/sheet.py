"""A page to draw on, measured in ems from its top left corner.

Layouts work in the size of the text, so what is clear of its neighbours stays clear at any
resolution. Nothing here touches pyplot or rcParams, which all threads share.
"""

from collections.abc import Sequence
from io import BytesIO
from typing import Literal

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_pdf import FigureCanvasPdf
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

from nlp.vectors.lettering import LINE_HEIGHT, Label

Form = Literal["png", "pdf"]

_MARGIN = 1.2
_EM_POINTS = 12
_EM_PIXELS = 40
# Telegram refuses a photo over 10 MB, 10,000 pixels of width plus height, or 20 to 1.
_MOST_PIXELS = 6_000_000
_MOST_SIDES_PIXELS = 9_900
_MOST_RATIO = 10

_INK = "#1d2330"
_NO_GROUP = "#9aa1ad"
# Okabe and Ito's colours, which the colour-blind can tell apart, with Tol's indigo for the yellow
# that vanishes on white. Shapes say the same again; 7 by 8 makes 56 pairs before one repeats.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#332288")
_SHAPES = (("o", 7), ("s", 6.4), ("^", 7.5), ("D", 5.8), ("v", 7.5), ("P", 8), ("*", 10), ("X", 8))


class Sheet:
    def __init__(self, width: float, height: float) -> None:
        across = max(width, height / _MOST_RATIO) + 2 * _MARGIN
        down = max(height, width / _MOST_RATIO) + 2 * _MARGIN
        pixels = min(
            _EM_PIXELS, _MOST_SIDES_PIXELS / (across + down), (_MOST_PIXELS / across / down) ** 0.5
        )
        inches = _EM_POINTS / 72
        self.figure = Figure((across * inches, down * inches), pixels / inches, facecolor="white")
        centred = Affine2D().scale(1, -1).translate((across - width) / 2, (down + height) / 2)
        self._ems = centred.scale(inches) + self.figure.dpi_scale_trans

    def write(self, label: Label, left: float, middle: float) -> None:
        font = FontProperties(fname=label.font, size=_EM_POINTS)
        baseline = middle - (label.height - LINE_HEIGHT) / 2 + 0.35
        for number, line in enumerate(label.lines):
            text = Text(left, baseline + number * LINE_HEIGHT, line, fontproperties=font)
            text.set(color=_INK, parse_math=False, usetex=False, transform=self._ems)
            self.figure.add_artist(text)

    def mark(self, x: float, y: float, group: int, scale: float = 1) -> None:
        shape, points = _SHAPES[group % len(_SHAPES)]
        mark = Line2D([x], [y], marker=shape, markersize=points * scale, markeredgewidth=0)
        mark.set(color=_colour(group), transform=self._ems)
        self.figure.add_artist(mark)

    def line(self, xs: Sequence[float], ys: Sequence[float], group: int | None) -> None:
        line = Line2D(xs, ys, linewidth=1.5, solid_capstyle="round", solid_joinstyle="round")
        line.set(color=_colour(group), zorder=0 if group is None else 1, transform=self._ems)
        self.figure.add_artist(line)

    def box(
        self, left: float, top: float, size: tuple[float, float], group: int, tint: float
    ) -> None:
        """A rounded box, from white at a `tint` of 0 to the group's colour at 1."""
        colour = [1 - tint * (1 - channel) for channel in to_rgb(_colour(group))]
        box = FancyBboxPatch((left, top), *size, boxstyle="round,pad=0,rounding_size=0.55")
        box.set(facecolor=colour, linewidth=0, transform=self._ems)
        self.figure.add_artist(box)

    def save(self, form: Form) -> bytes:
        # Straight to the canvas: savefig would crop and rescale as a matplotlibrc told it to.
        file = BytesIO()
        if form == "pdf":
            FigureCanvasPdf(self.figure).print_pdf(file, metadata={"CreationDate": None})  # type: ignore[no-untyped-call]
        else:
            FigureCanvasAgg(self.figure).print_png(file)  # type: ignore[no-untyped-call]
        return file.getvalue()


def _colour(group: int | None) -> str:
    return _NO_GROUP if group is None else COLOURS[group % len(COLOURS)]
