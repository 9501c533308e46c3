"""All that the page's templates show, read from one consistent view of the database."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup

from autotune.model import Finalist, Status
from autotune.report import summary, units
from autotune.report.analysis import timeline
from autotune.report.analysis.cliffs import sweeps_of
from autotune.report.analysis.effects import Effect, effects_of
from autotune.report.analysis.finalists import entrants_of
from autotune.report.analysis.grid import Grid
from autotune.report.analysis.heatmap import HeatMap, heat_map
from autotune.report.analysis.rejections import label_of, rejections_of
from autotune.report.data import conditions_in, in_present_space, read_dataset
from autotune.report.findings import Findings
from autotune.report.front import spelled
from autotune.report.next_step import next_step
from autotune.report.page import canvas, charts, front_chart
from autotune.report.page.table import table_of
from autotune.study.fields import for_device
from autotune.tuning.confirm.statistics import failure_rate_bound

MAX_PANELS = 24
_SENSORS = {
    "clock_mhz": "Clock, MHz",
    "temperature_c": "Temperature, °C",
    "power_w": "Power, W",
    "load": "Load, 0 to 1",
    "throttled": "Share of the time throttled",
}


class Contents:
    def __init__(self, findings: Findings, study: str | None) -> None:
        self.findings = findings
        self.search, self.verdict, self.spec = findings.search, findings.verdict, findings.spec
        self.title = Path(self.search.label).name
        self.sentence = summary.sentence(findings)
        self.settings = summary.settings_in_sentence(findings)
        runs = self.verdict.checked_runs
        self.failure_rate = failure_rate_bound(runs) if runs else None
        self.line = summary.line_to_copy(findings)
        settled = findings.state == "done" and self.line and self.verdict.kind != "unconfirmed"
        self.next_step = next_step(findings, study) if study and not settled else None
        written = for_device(self.spec.baseline or {}, self.search.device.type)
        baseline = dict(conditions_in(findings).active(written))
        self._baseline_config = baseline
        with findings.queries() as stored:
            self.dataset = read_dataset(findings, stored)
            self.entrants = entrants_of(self.verdict, baseline, self.dataset, stored)
            self.runs, readings, telemetry = stored.runs(), stored.readings(), stored.telemetry()
            logs = stored.logs()
        records = self.dataset.records
        self.grid = Grid.of(in_present_space(self.dataset, findings))
        self.effects = effects_of(self.grid)
        self.rejections = rejections_of(
            self.grid, {records[id].number: log for id, log in logs.items() if id in records}
        )
        self.phases = timeline.phases(self.runs)
        self.devices = sorted({record.device for record in records.values()})
        events = [record.started_at for record in records.values()]
        events += [*(reading.at for reading in readings), *(at for at, _ in telemetry)]
        self._clock = timeline.Clock(self.runs, events)
        self._drift = timeline.drift(readings, self._clock)
        self._sensors = timeline.sensors(telemetry, self._clock)
        self._baseline = next(
            (r.objective for r in self.grid.records if r.config == baseline), None
        )
        objective = self.dataset.objective
        self._in_seconds = objective.endswith("_s") and objective in findings.goal.uses
        self._tick = canvas.time_tick if self._in_seconds else canvas.number_tick
        self.objective = "time" if objective == "time_s" else objective
        lost = (
            r for r in records.values() if r.objective is None and r.status is not Status.CUT_OFF
        )
        self.rejected = Counter(map(label_of, lost))
        self.any_timed = bool(self.grid.timed.any())
        self.resources = findings.target.resources
        used = findings.goal.uses - {"time_s", *self.resources}
        self.metrics = [*self.spec.metrics, *sorted(used)]

    def value(self, objective: float) -> str:
        return units.measured(objective) if self._in_seconds else units.figure(objective)

    def formula(self, finalist: Finalist) -> str:
        """The objective's value if it is a formula, and so is not among the `metrics`."""
        number = self.findings.goal.value(finalist.config, finalist.measurements)
        is_shown = self.objective in ("time", *self.metrics, *self.resources)
        return "" if is_shown or number is None else units.figure(number)

    def finalists_chart(self) -> Markup:
        return charts.finalists(self.entrants)

    def front_charts(self) -> list[Markup]:
        return front_chart.charts(self.findings, self.grid.records, self._baseline_config)

    def objectives(self, finalist: Finalist) -> dict[str, str]:
        return spelled(self.findings.goal, finalist)

    def progress_chart(self) -> Markup:
        """A recording is played back in no time, so its search is shown by trial."""
        records = self.grid.records
        timed = self.findings.target.capabilities(self.search.device).live
        at = np.array([record.number for record in records], dtype=np.float64)
        if timed:
            at = self._clock.elapsed_s(record.started_at for record in records)
        best = timeline.best_so_far(self.grid, at)
        return charts.progress(self.grid, at, best, self._baseline, self._tick, timed)

    def effect_charts(self) -> list[tuple[Effect, Markup]]:
        shown = self.effects.ranked[:MAX_PANELS]
        return [(effect, charts.effect(self.grid, effect, self._tick)) for effect in shown]

    def sweep_charts(self) -> list[tuple[str, Markup]]:
        sweeps = sweeps_of(self.grid)[:MAX_PANELS] if self.findings.target.shows_sweeps else []
        return [(sweep.axis.name, charts.sweep(sweep)) for sweep in sweeps]

    def heat_map(self) -> HeatMap | None:
        if not self.effects.pair:
            return None
        winner = self.verdict.best.config if self.verdict.best else {}
        constraints, constants = self.spec.constraints, self.findings.constants
        return heat_map(self.grid, self.effects.pair, winner, constraints, constants)

    def drift_chart(self) -> Markup | None:
        return charts.drift(self._drift) if self._drift else None

    def sensor_charts(self) -> list[tuple[str, Markup]]:
        named = {_SENSORS.get(n, n): s for n, s in self._sensors.items() if n != "max_clock_mhz"}
        return [(name, charts.sensor(name, series)) for name, series in named.items()]

    def table(self) -> list[dict[str, Any]]:
        extra = [*self.resources, *self.findings.target.report_columns]
        return table_of(self.dataset, list(dict.fromkeys([*self.metrics, *extra])))
