"""The trials as both kinds of page show them: counted, grouped by rejection, and in a table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from autotune.formats.dataset import Dataset, Record
from autotune.model import Config, Value
from autotune.report.analysis.grid import Grid
from autotune.report.analysis.outcomes import Tally, label_of
from autotune.report.analysis.rejections import rejections_of
from autotune.report.findings import Findings
from autotune.report.page.table import reason_of, trials_data


class Trials:
    def __init__(
        self,
        findings: Findings,
        dataset: Dataset,
        logs: Mapping[int, str],
        names: Sequence[str],
        problem: Mapping[str, Value],
    ) -> None:
        """A rule may use the parameters in `names`. `problem` is what all the trials share."""
        self._findings, self._problem = findings, problem
        self.dataset = dataset
        self.records = list(dataset.records.values())
        self.tally = Tally.of(self.records)
        self.grid = Grid.of(replace(dataset, parameters={n: dataset.parameters[n] for n in names}))
        own_logs = {row: logs[id] for row, id in enumerate(dataset.records) if id in logs}
        sizes = {name: size for name, size in problem.items() if type(size) is int and size > 1}
        self.rejections = rejections_of(self.grid, own_logs, sizes)
        self.has_drift = any(record.slowdown != 1 for record in self.records)
        self.resources = findings.target.resources
        used = findings.goal.uses - {"time_s", *self.resources}
        self.metrics = [*findings.spec.metrics, *sorted(used)]

    @cached_property
    def rows(self) -> dict[Config, int]:
        return {record.config: row for row, record in enumerate(self.records)}

    def find(self, config: Config) -> Record | None:
        return self.records[self.rows[config]] if config in self.rows else None

    def label(self, record: Record) -> str:
        return label_of(record)

    def reason(self, record: Record) -> str:
        return reason_of(record)

    def data(
        self, confirmed_s: Mapping[Config, float], marks: Mapping[str, Sequence[Config]]
    ) -> dict[str, Any]:
        target, rows = self._findings.target, self.rows
        return trials_data(
            self.dataset,
            list(dict.fromkeys([*self.metrics, *self.resources, *target.report_columns])),
            {rows[config]: time_s for config, time_s in confirmed_s.items() if config in rows},
            {name: [rows[c] for c in own if c in rows] for name, own in marks.items()},
            self.rejections.causes,
            {**self._problem, **self._findings.search.device.scope},
        )
