"""All that the page's templates show, read from one consistent view of the database."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from markupsafe import Markup

from autotune.model import Config, Finalist
from autotune.report import summary, units
from autotune.report.analysis import timeline
from autotune.report.analysis.cliffs import sweeps_of
from autotune.report.analysis.effects import Effect
from autotune.report.analysis.finalists import entrants_of
from autotune.report.analysis.grid import Grid
from autotune.report.commands import Invocation
from autotune.report.data import read_dataset, without_drift
from autotune.report.findings import Findings
from autotune.report.front import spelled
from autotune.report.objective import quantity
from autotune.report.page import canvas, charts, front_chart
from autotune.report.page.explanation import Explanation
from autotune.report.page.rival import rival_of
from autotune.report.page.space import PresentSpace
from autotune.report.page.standing import Standing
from autotune.report.page.table import packed
from autotune.report.page.trials import Trials
from autotune.study.goal import DURATIONS
from autotune.tuning.confirm.statistics import failure_rate_bound

MAX_PANELS = 24
_SENSORS = {
    "clock_mhz": "Clock, MHz",
    "temperature_c": "Temperature, °C",
    "power_w": "Power, W",
    "load": "Load, 0 to 1",
    "throttled": "Share of the time throttled",
}

TwoWidths = tuple[Markup, Markup]


class Contents:
    def __init__(self, findings: Findings, study: Invocation) -> None:
        self.findings = findings
        self.search, self.verdict, self.spec = findings.search, findings.verdict, findings.spec
        self.title = Path(self.search.label).name
        self.settings = summary.settings_in_sentence(findings)
        runs = self.verdict.checked_runs
        self.failure_rate = failure_rate_bound(runs) if runs else None
        self.baseline = Config(findings.changes.baseline)
        with findings.queries() as stored:
            dataset = without_drift(read_dataset(findings, stored), findings)
            self.entrants = entrants_of(
                self.verdict, findings.undecided, self.baseline, dataset, stored
            )
            self.runs, readings, telemetry = stored.runs(), stored.readings(), stored.telemetry()
            logs = stored.logs()
        names, problem = list(self.search.parameters), self.search.problem
        self.trials = Trials(findings, dataset, logs, names, problem)
        kept = {self.baseline, *(finalist.config for finalist in self.verdict.finalists)}
        self.space = space = PresentSpace(findings, dataset, kept)
        self.older = len(dataset.records) - len(space.dataset.records)
        """How many trials the study no longer allows. The charts leave them out."""
        self.grid = Grid.of(space.dataset) if self.older else self.trials.grid
        self.explanation = Explanation(findings, study, self.grid, space, self.runs)
        self.rival = rival_of(findings, study, dataset, space.dataset, self.runs)
        size = "about " * (not space.is_exact) + units.plural(space.size, "configuration")
        self.coverage = f"{space.tried:,} of {size}"
        self.standing = Standing(findings, study, self.coverage)
        self.gain_word = "speed-up" if findings.goal.is_time else "gain"
        self.phases = timeline.phases(self.runs)
        self.devices = sorted({record.device for record in self.trials.records})
        events = [record.started_at for record in self.trials.records]
        events += [*(reading.at for reading in readings), *(at for at, _ in telemetry)]
        self._clock = timeline.Clock(self.runs, events)
        self._drift = timeline.drift(readings, self._clock)
        self._sensors = timeline.sensors(telemetry, self._clock)
        self._tick = canvas.time_tick if dataset.objective in DURATIONS else canvas.number_tick
        self.objective = "time" if dataset.objective == "time_s" else dataset.objective
        self.any_timed = bool(self.grid.timed.any())
        self.best_label = self.standing.best_label

    def formula(self, finalist: Finalist) -> str:
        """The objective's value if it is a formula, and so is not among the `metrics`."""
        number = self.findings.goal.value(finalist.config, finalist.measurements)
        is_shown = self.objective in ("time", *self.trials.metrics, *self.trials.resources)
        return "" if is_shown or number is None else quantity(self.objective, number)

    def finalists_chart(self) -> TwoWidths:
        return _two_widths(partial(charts.finalists, self.entrants))

    def front_charts(self) -> list[TwoWidths]:
        drawn = partial(front_chart.charts, self.findings, self.grid.records, self.baseline)
        return list(zip(drawn(charts.WIDE), drawn(charts.PHONE), strict=True))

    def objectives(self, finalist: Finalist) -> dict[str, str]:
        return spelled(self.findings.goal, finalist)

    def progress_chart(self) -> TwoWidths:
        """A recording is played back in no time, so its search is shown by trial."""
        records, marks = self.grid.records, self._marks()
        timed = self.findings.target.capabilities(self.search.device).live
        at = np.array([record.number for record in records], dtype=np.float64)
        if timed:
            at = self._clock.elapsed_s(record.started_at for record in records)
        labels = {c: label for label in (self.best_label, "baseline") for c in marks[label]}
        marked = {
            labels[record.config]: row
            for row, record in enumerate(records)
            if record.config in labels and record.objective
        }
        return _two_widths(partial(charts.progress, self.grid, at, marked, self._tick, timed))

    def effect_charts(self) -> list[tuple[Effect, Markup]]:
        shown = self.explanation.effects.ranked[:MAX_PANELS]
        return [(effect, charts.effect(self.grid, effect, self._tick)) for effect in shown]

    def sweep_charts(self) -> list[tuple[str, Markup]]:
        sweeps = sweeps_of(self.grid)[:MAX_PANELS] if self.findings.target.shows_sweeps else []
        return [(sweep.axis.name, charts.sweep(sweep)) for sweep in sweeps]

    def drift_chart(self) -> TwoWidths | None:
        return _two_widths(partial(charts.drift, self._drift)) if self._drift else None

    def sensor_charts(self) -> list[tuple[str, Markup]]:
        named = {_SENSORS.get(n, n): s for n, s in self._sensors.items() if n != "max_clock_mhz"}
        return [(name, charts.sensor(name, series)) for name, series in named.items()]

    def data(self) -> str:
        raced = [finalist for finalist in self.verdict.finalists if finalist.rounds]
        data = self.trials.data({one.config: one.time_s for one in raced}, self._marks())
        heat = {**self.explanation.heat_data(), "objective": self.objective}
        return packed(data | {"heat": heat, "best": self.best_label})

    def _marks(self) -> dict[str, list[Config]]:
        verdict, records = self.verdict, self.trials.dataset.records
        present, undecided = self.space.dataset.records, self.findings.undecided
        has_best = verdict.best and not self.standing.has_only_baseline
        return {
            self.best_label: [verdict.best.config] if verdict.best and has_best else [],
            "baseline": [self.baseline] if self.baseline else [],
            "tied": [config for config in verdict.tied if config not in undecided],
            "undecided": undecided,
            "front": [point.finalist.config for point in verdict.front],
            "finalist": [finalist.config for finalist in verdict.finalists],
            "behind": [one.finalist.config for one in self.entrants if one.place == "behind"],
            "excluded": [record.config for id, record in records.items() if id not in present],
        }


def _two_widths(draw: Callable[[float], Markup]) -> TwoWidths:
    return draw(charts.WIDE), draw(charts.PHONE)
