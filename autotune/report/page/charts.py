"""Draws the page's charts."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from autotune.model import spell
from autotune.report.analysis.cliffs import Sweep
from autotune.report.analysis.effects import Effect
from autotune.report.analysis.finalists import Entrant
from autotune.report.analysis.grid import Floats, Grid, Mask, thinned
from autotune.report.analysis.timeline import Series, best_so_far
from autotune.report.page import canvas
from autotune.report.page.canvas import COLOURS, Spelling, dots, number_tick, scale, time_tick
from autotune.report.units import printable

WIDE, PHONE, PANEL = 10.0, 3.9, 3.3
"""Widths in inches. A chart across the page is drawn a second time for a phone."""
MAX_DOTS = 1500
LEAST_STEP = 0.15
"""Values that lie closer than this share of their axis cannot each have a label."""
CLOSE = 1.25
"""Finalists within this ratio of the best get a panel of their own, if the others hide them."""


def finalists(entrants: Sequence[Entrant], width: float) -> Markup:
    times = [entrant.finalist.time_s for entrant in entrants]
    close = [time_s for time_s in times if times[0] / CLOSE <= time_s <= times[0] * CLOSE]
    zoomed = 1 < len(close) < len(times) and max(times) > 2 * min(times)
    rows, columns = (1, 1 + zoomed) if width == WIDE else (1 + zoomed, 1)
    drawn = canvas.figure(width, rows * (0.65 + 0.3 * len(entrants)), left=1.15, bottom=0.3)
    gaps = {"wspace": 0.08, "hspace": 0.6 / (0.2 + 0.3 * len(entrants))}
    panels = drawn.subplots(rows, columns, sharey=True, squeeze=False, gridspec_kw=gaps).ravel()
    ticks = 6 if width == WIDE else 3
    _race(panels[0], list(enumerate(entrants)), ticks)
    if zoomed:
        closest = [(row, one) for row, one in enumerate(entrants) if one.finalist.time_s in close]
        _race(panels[1], closest, ticks)
        panels[0].set_title("all finalists", pad=2)
        panels[1].set_title("the closest, enlarged", pad=2)
    labels = [f"#{e.number or '?'}{' baseline' * e.is_baseline}" for e in entrants]
    panels[0].set_yticks(range(len(entrants)), labels)
    panels[0].set_ylim(len(entrants) - 0.4, -0.6)
    return canvas.svg(drawn, "Each finalist's runs, with its time and the 95% interval")


def _race(axes: Axes, rows: Sequence[tuple[int, Entrant]], ticks: int) -> None:
    shown: list[float] = []
    for row, entrant in rows:
        times = np.array(entrant.times_s)
        times = times[thinned(np.arange(len(times)), canvas.MAX_SHAPES // 2)]
        dots(axes, times, row + _jitter(len(times), 0.3))
        own = {"best": "good", "behind": "muted"}.get(entrant.place, "accent")
        colour = COLOURS["baseline" if entrant.is_baseline and own != "good" else own]
        time_s, interval = entrant.finalist.time_s, entrant.finalist.interval_s
        shown += [*times, time_s]
        if interval:  # from very few rounds, it can be wider than any chart
            ends = np.clip(interval, time_s / 3, time_s * 3)
            axes.plot(ends, [row, row], "|-", color=colour, lw=2, ms=8, mew=1.5)
        axes.plot(time_s, row, "o", color=colour, ms=7, mec=COLOURS["card"])
    scale(axes.xaxis, shown, time_tick, ticks)
    axes.grid(axis="x")


def progress(
    grid: Grid, at: Floats, marked: Mapping[str, int], spelling: Spelling, timed: bool, width: float
) -> Markup:
    """`at` is each trial's seconds of tuning or, unless `timed`, its number.

    `marked` has the places of the baseline and the winner in the grid, by their labels.
    """
    drawn, best = canvas.figure(width, 3.0), best_so_far(grid, at)
    axes = drawn.subplots()
    size = _time_axis(axes, float(at.max())) if timed else 1.0
    if not timed:
        axes.set_xlabel("trial")
        axes.xaxis.set_major_locator(MaxNLocator(10 if width == WIDE else 4, integer=True))
        axes.xaxis.set_major_formatter(lambda value, _: number_tick(value))
    rows = thinned(np.flatnonzero(grid.timed), 10 * MAX_DOTS)
    dots(axes, at[rows] / size, grid.objective[rows])
    for label, row in marked.items():
        colour = COLOURS["baseline" if label == "baseline" else "good"]
        place, is_late = (at[row] / size, grid.objective[row]), at[row] > 0.7 * at.max()
        axes.plot(*place, "o", mec=colour, mfc="none", mew=1.5, ms=9, zorder=3)
        offset = (-7 if is_late else 7, 6 if (label == "baseline") != grid.maximize else -12)
        side = "right" if is_late else "left"
        axes.annotate(label, place, offset, textcoords="offset points", color=colour, ha=side)
        if label == "baseline":
            axes.axhline(grid.objective[row], color=colour, ls="--", lw=1.1)
    x, y = np.append(best.elapsed_s, at.max()) / size, np.append(best.values, best.values[-1])
    axes.step(x, y, where="post", color=COLOURS["good"], lw=1.8)
    axes.margins(y=0.09)
    _keep_noise_flat(axes, grid.objective)
    scale(axes.yaxis, grid.objective, spelling)
    _rug(axes, at / size, grid.rejected, "bad")
    _rug(axes, at / size, ~grid.rejected & ~grid.timed, "muted")
    return canvas.svg(drawn, "Each trial's result, and the best so far")


def _rug(axes: Axes, at: Floats, chosen: Mask, colour: str) -> None:
    places = at[thinned(np.flatnonzero(chosen), MAX_DOTS)]
    axes.plot(
        places,
        np.full(len(places), 1.02),
        "|",
        color=COLOURS[colour],
        ms=6,
        transform=axes.get_xaxis_transform(),
        clip_on=False,
        rasterized=len(places) > canvas.MAX_SHAPES,
    )


def effect(grid: Grid, shown: Effect, spelling: Spelling) -> Markup:
    """page.css lays a link over each level, and so depends on this chart's margins."""
    drawn = canvas.figure(PANEL, 2.1)
    axes, levels = drawn.subplots(), range(len(shown.axis.groups))
    rows = thinned(np.flatnonzero(grid.timed & shown.axis.active), MAX_DOTS)
    dots(axes, shown.axis.levels[rows] + _jitter(len(rows), 0.22), grid.objective[rows])
    joined = "-" if shown.axis.is_numeric else ""
    if shown.typical is not None:
        axes.plot(levels, shown.typical, f"s{joined}", color=COLOURS["accent"], ms=3.5)
    axes.plot(levels, shown.best, f"o{joined}", color=COLOURS["good"])
    # One scale for all the parameters, so that a flat line means a small effect.
    ends = [np.nanmin(grid.objective), np.nanmax(grid.objective)]
    axes.update_datalim([(0, end) for end in ends])
    _keep_noise_flat(axes, grid.objective)
    scale(axes.yaxis, ends, spelling, ticks=4)
    axes.set_xlim(-0.5, len(levels) - 0.5)
    canvas.name_levels(axes, levels, shown.axis.labels)
    crowded = len(levels) * (2 + len(str(shown.rejected.max()))) > 36
    for level in np.flatnonzero(shown.rejected).tolist():
        text = "×" if crowded else f"×{shown.rejected[level]}"
        where = axes.get_xaxis_transform()
        axes.text(level, 1.02, text, color=COLOURS["bad"], size=7, ha="center", transform=where)
    return canvas.svg(drawn, f"The result at each value of {shown.axis.name}")


def sweep(shown: Sweep) -> Markup:
    drawn = canvas.figure(PANEL, 3.2)
    upper, lower = drawn.subplots(2, sharex=True, gridspec_kw={"hspace": 0.28})
    rows = thinned(np.flatnonzero(shown.axis.active), MAX_DOTS)
    x = shown.axis.numbers[rows]
    for axes, values, colour, title in (
        (upper, shown.time_s, "accent", "time"),
        (lower, shown.switches, "baseline", "context switches"),
    ):
        dots(axes, x, values[rows])
        axes.plot(*shown.medians(values), color=COLOURS[colour])
        axes.set_title(title, pad=3, color=COLOURS[colour])
    upper.plot(x, shown.stopped_s[rows], "^", color=COLOURS["bad"], mew=0, alpha=0.7)
    _keep_noise_flat(upper, shown.time_s)
    scale(upper.yaxis, [shown.time_s, shown.stopped_s], time_tick, ticks=3)
    scale(lower.yaxis, shown.switches, number_tick, ticks=3)
    if lower.get_yscale() == "linear":  # from zero, or noise would look like a cliff
        lower.set_ylim(0, lower.get_ylim()[1] * 1.1)
    scale(lower.xaxis, x, number_tick, ticks=4)
    places = np.unique(shown.axis.numbers[shown.axis.active])
    along = lower.xaxis.get_transform().transform(places)
    if len(shown.axis.values) <= 6 and (np.diff(along) >= LEAST_STEP * np.ptp(along)).all():
        labels = list(map(spell, shown.axis.values))[: len(places)]
        canvas.name_levels(lower, places.tolist(), labels)
    return canvas.svg(drawn, f"Time and context switches against {shown.axis.name}")


def drift(units: Mapping[str, Series], width: float) -> Markup:
    drawn = canvas.figure(width, 2.2)
    axes = drawn.subplots()
    size = _time_axis(axes, max(float(series.elapsed_s.max()) for series in units.values()))
    colours = cycle(COLOURS[name] for name in ("accent", "baseline", "good", "bad"))
    for (unit, series), colour in zip(units.items(), colours, strict=False):
        style = "o-" if len(series.values) < 100 else "-"
        axes.plot(
            series.elapsed_s / size, series.values, style, color=colour, label=printable(unit)
        )
    axes.axhline(1, color=COLOURS["muted"], lw=0.8, ls="--")
    axes.update_datalim([(0, 0.95), (0, 1.05)])  # a steady machine should look steady
    axes.autoscale_view()
    scale(axes.yaxis, [], lambda value: f"{value - 1:+.0%}" if round(value, 6) != 1 else "0%")
    if len(units) > 1:
        axes.legend(ncols=4 if width == WIDE else 1)
    return canvas.svg(drawn, "A known configuration's time over the study")


def sensor(name: str, series: Series) -> Markup:
    drawn = canvas.figure(PANEL, 1.8)
    axes = drawn.subplots()
    size = _time_axis(axes, float(series.elapsed_s.max()))
    style = "o-" if len(series.values) < 30 else "-"
    axes.plot(series.elapsed_s / size, series.values, style, color=COLOURS["accent"], lw=1.1, ms=3)
    scale(axes.yaxis, [], number_tick, ticks=4)
    return canvas.svg(drawn, f"{name} over the study")


def _keep_noise_flat(axes: Axes, values: Floats) -> None:
    """Spans at least a tenth of the values' size, or their noise alone would fill the chart."""
    middle = float(np.nanmedian(values))
    axes.update_datalim([(0, 0.95 * middle), (0, 1.05 * middle)], updatex=False)
    axes.autoscale_view()


def _time_axis(axes: Axes, longest_s: float) -> float:
    """Labels the axis, and returns the seconds in its unit."""
    units = ((3600.0, "hours"), (60.0, "minutes"))
    size, name = next((unit for unit in units if longest_s >= 3 * unit[0]), (1.0, "seconds"))
    axes.set_xlabel(f"{name} of tuning")
    return size


def _jitter(count: int, reach: float) -> Floats:
    return np.random.default_rng(0).uniform(-reach, reach, count)
