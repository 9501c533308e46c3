"""Draws the front: each further objective against the first, over all the trials."""

from collections.abc import Mapping, Sequence

import numpy as np
from markupsafe import Markup

from autotune.formats.dataset import Record
from autotune.model import Config, Value
from autotune.report.analysis.grid import thinned
from autotune.report.findings import Findings
from autotune.report.page import canvas
from autotune.report.page.canvas import COLOURS
from autotune.report.page.charts import MAX_DOTS, WIDE
from autotune.report.units import printable
from autotune.study.goal import DURATIONS


def charts(
    findings: Findings, records: Sequence[Record], baseline: Mapping[str, Value], width: float
) -> list[Markup]:
    goal, verdict = findings.goal, findings.verdict
    names = [objective.expression.text for objective in goal.objectives]

    def table(measured: Sequence[tuple[Mapping[str, Value], Mapping[str, float]]]) -> np.ndarray:
        rows = [list(goal.values(Config(config), own).values()) for config, own in measured]
        return np.array(rows).reshape(-1, len(names))

    passed = [record for record in records if record.objective is not None]
    shown = [passed[row] for row in thinned(np.arange(len(passed)), MAX_DOTS)]
    trials = table([(record.config, record.measurements) for record in shown])
    front = table([(p.finalist.config, p.finalist.measurements) for p in verdict.front])
    before = table([(f.config, f.measurements) for f in verdict.finalists if f.config == baseline])
    drawings, ticks = [], 5 if width == WIDE else 3
    for column, name in enumerate(names[1:], start=1):
        drawn = canvas.figure(width, 3.4, left=1.0)
        axes = drawn.subplots()
        canvas.dots(axes, trials[:, 0], trials[:, column])
        if len(names) == 2:  # With more, a point may owe its place to an objective not shown.
            axes.step(front[:, 0], front[:, 1], where="post", color=COLOURS["good"], lw=1.1)
        axes.plot(
            front[:, 0], front[:, column], "o", color=COLOURS["good"], ms=7, mec=COLOURS["card"]
        )
        axes.plot(before[:, 0], before[:, column], "o", mec=COLOURS["baseline"], mfc="none", ms=11)
        for number, point in enumerate(front, start=1):
            place = point[0], point[column]
            axes.annotate(str(number), place, xytext=(5, 5), textcoords="offset points")
        for axis, own in ((axes.xaxis, 0), (axes.yaxis, column)):
            tick = canvas.time_tick if names[own] in DURATIONS else canvas.number_tick
            canvas.scale(axis, np.concatenate([trials[:, own], front[:, own]]), tick, ticks)
            axis.set_label_text(printable(names[own]))
        drawings.append(canvas.svg(drawn, f"The front of {name} against {names[0]}"))
    return drawings
