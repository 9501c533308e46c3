"""Figures that match the page, as SVG to set into it."""

import hashlib
import io
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

import matplotlib.style
import numpy as np
from markupsafe import Markup, escape
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from autotune.report.units import printable

# page.css has a variable of each name, so that the charts follow its dark theme.
COLOURS = {
    "muted": "#5d6875",
    "line": "#e2e6eb",
    "card": "#fffffe",
    "dot": "#8496ab",
    "accent": "#2463c4",
    "good": "#12805c",
    "baseline": "#b8690a",
    "bad": "#cc3340",
}
MAX_SHAPES = 400
"""More dots than this are drawn as one image, which keeps the page quick."""
SLANTED_MARGIN = 0.72
"""The inches that the longest slanted label needs below a chart."""
_STYLE: dict[str, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "autotune",
    "text.parse_math": False,
    "font.size": 8.5,
    "text.color": COLOURS["muted"],
    "axes.labelcolor": COLOURS["muted"],
    "axes.edgecolor": COLOURS["line"],
    "axes.titlesize": 8.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": COLOURS["line"],
    "grid.linewidth": 0.6,
    "xtick.color": COLOURS["line"],
    "xtick.labelcolor": COLOURS["muted"],
    "ytick.labelcolor": COLOURS["muted"],
    "ytick.left": False,
    "lines.linewidth": 1.5,
    "lines.markersize": 4,
    "legend.frameon": False,
}

Spelling = Callable[[float], str]


@contextmanager
def styled() -> Iterator[None]:
    """Whatever a notebook has set in matplotlib is neither used nor changed."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # The browser sets the text, in fonts of its own.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def figure(width: float, height: float, left: float = 0.72, bottom: float = 0.45) -> Figure:
    """In inches. Fixed margins line the charts up, and take half the time of a layout engine."""
    made = Figure(figsize=(width, height))
    made.subplots_adjust(left / width, bottom / height, 1 - 0.2 / width, 1 - 0.18 / height)
    return made


def svg(drawn: Figure, description: str) -> Markup:
    text = io.StringIO()
    drawn.savefig(text, format="svg", transparent=True, dpi=160)
    whole = text.getvalue()
    box = re.search(r'viewBox="[^"]*"', whole)
    assert box
    body = re.sub(
        r"<metadata>.*?</style>", "<defs>", whole[whole.index("<metadata>") :], flags=re.S
    )
    # All the charts share one document, in which an id must be unique.
    prefix = "c" + hashlib.sha256((description + body).encode()).hexdigest()[:8]

    def adapt(tag: re.Match[str]) -> str:
        own = re.sub(r'( id="|href="#|url\(#)', rf"\1{prefix}-", tag[0])
        for name, colour in COLOURS.items():
            own = own.replace(f": {colour}", f": var(--{name})")
        return re.sub(r"font-family: [^;\"]*;? ?", "", own)

    label = escape(printable(description))
    return Markup(f'<svg {box[0]} role="img" aria-label="{label}">{re.sub("<[^>]*>", adapt, body)}')


def dots(axes: Axes, x: ArrayLike, y: ArrayLike) -> None:
    count = int(np.isfinite(np.asarray(y, dtype=np.float64)).sum())
    many = count > MAX_SHAPES
    size, alpha = (3.6, 0.55) if not many else (2.8, 0.45) if count < 3000 else (2.0, 0.3)
    axes.plot(x, y, "o", color=COLOURS["dot"], ms=size, mew=0, alpha=alpha, rasterized=many)


def scale(axis: Axis, values: ArrayLike, spelling: Spelling, ticks: int = 5) -> None:
    """Logarithmic where the values span more than a few times the smallest."""
    known = np.asarray(values, dtype=np.float64)
    known = known[np.isfinite(known)]
    ratio = known.max() / known.min() if len(known) and known.min() > 0 else 1
    if ratio > 5:
        axis.axes.set(**{"xscale" if axis is axis.axes.xaxis else "yscale": "log"})
        room = ticks / np.log10(ratio)  # for ticks in each decade
        choices = ((1, 2, 3, 5, 7), (1, 2, 5), (1, 3))
        steps = next((steps for steps in choices if len(steps) <= 1.3 * room), (1,))
        axis.set_major_locator(ticker.LogLocator(subs=steps, numticks=ticks + 2))
        axis.set_minor_locator(ticker.NullLocator())
    else:
        axis.set_major_locator(ticker.MaxNLocator(ticks, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: spelling(value)))


def name_levels(axes: Axes, places: Sequence[float], labels: Sequence[str]) -> None:
    """Leaves out some labels, or slants them, where they would run into each other."""
    short = [
        printable(label if len(label) <= 12 else f"{label[:6]}…{label[-5:]}") for label in labels
    ]
    room = 34 // (max(map(len, short)) + 1)
    slanted = len(short) > room and len(short) <= 10
    step = 1 if slanted else -(-len(short) // room)
    axes.set_xticks(places[::step], short[::step])
    if slanted:
        axes.tick_params("x", labelrotation=30, labelsize=7.5)
        drawn = cast("Figure", axes.figure)
        drawn.subplots_adjust(bottom=SLANTED_MARGIN / drawn.get_figheight())
        for label in axes.get_xticklabels():
            label.set(ha="right", rotation_mode="anchor")


def number_tick(value: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M")):
        if abs(value) >= size:
            return f"{value / size:.6g}{suffix}"
    return f"{value:,.6g}"


def time_tick(seconds: float) -> str:
    units = ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))
    size, unit = next((u for u in units if abs(seconds) >= u[0] * (1 - 1e-9)), units[-1])
    return f"{seconds / size:,.6g} {unit}" if seconds else "0"
