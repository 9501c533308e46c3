"""All that the page of a study of several problems shows."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from autotune.formats.dataset import Dataset, Record
from autotune.model import Config, Value, spell
from autotune.report.commands import Invocation
from autotune.report.data import read_dataset, without_drift
from autotune.report.page.standing import Standing
from autotune.report.page.table import packed
from autotune.report.page.trials import Trials
from autotune.report.problems import summary
from autotune.report.problems.columns import each_search
from autotune.report.problems.map import letters, problem_map
from autotune.report.problems.outlook import advice_on
from autotune.report.problems.overview import Overview
from autotune.report.units import plural
from autotune.store.portfolios import Entry

GOLDEN_ANGLE = 137.5
"""Hues that are this far apart stay distinct, however many there are."""


class ProblemsContents:
    def __init__(self, overview: Overview, study: Invocation) -> None:
        self.findings, self.search = overview, overview.search
        self.title, self.settings = Path(self.search.label).name, ""
        self.between = summary.checked_between(overview)
        self.map, self.letters = problem_map(overview), letters(overview)
        self.load = Counter(e.served.config for e in overview.portfolio.problems if e.served)
        datasets, logs = dict[Config, Dataset](), dict[int, str]()
        for own, stored in each_search(overview):
            datasets[Config(own.search.problem)] = without_drift(read_dataset(own, stored), own)
            logs |= stored.logs()
        self.counts = {problem: len(dataset.records) for problem, dataset in datasets.items()}
        """How many trials each problem has."""
        self.trials = self._joined(datasets, logs)
        self.advice = advice_on(overview, datasets, study)
        self.problems = plural(len(overview.portfolio.problems), "problem")
        so_far = f"{plural(self.trials.tally.tried, 'trial')} on {self.problems}"
        self.standing = Standing(overview, study, so_far)

    def cell(self, entry: Entry | None) -> str:
        return summary.cell(self.findings, entry, with_time=False)

    def hue(self, config: Config) -> int:
        return round(160 + GOLDEN_ANGLE * list(self.letters).index(config)) % 360

    def filter(self, entry: Entry) -> str:
        """What finds a problem's trials in the table."""
        return " ".join(f"{name}={spell(entry.problem[name])}" for name in self.findings.names)

    def data(self) -> str:
        overview, baseline = self.findings, Config(self.findings.changes.baseline)
        entries = overview.portfolio.problems
        served = {
            self._placed(finalist.config, entry.problem): finalist
            for entry in entries
            if (finalist := overview.served(entry))
        }
        best = self.standing.best_label
        marks = {
            best: [] if self.standing.has_only_baseline else list(served),
            "baseline": [self._placed(baseline, entry.problem) for entry in entries if baseline],
        }
        confirmed_s = {config: one.time_s for config, one in served.items() if one.rounds}
        kept: dict[str, list[int]] = {letter: [] for letter in self.letters.values()}
        for row, record in enumerate(self.trials.records):
            own = Config({n: v for n, v in record.config.items() if n not in overview.names})
            if own in self.letters:
                kept[self.letters[own]].append(row)
        return packed(self.trials.data(confirmed_s, marks) | {"best": best, "kept": kept})

    def _placed(self, config: Config, problem: Mapping[str, Value]) -> Config:
        """The table and the rules treat the values that tell the problems apart as parameters."""
        return Config({**{name: problem[name] for name in self.findings.names}, **config})

    def _joined(self, datasets: Mapping[Config, Dataset], logs: Mapping[int, str]) -> Trials:
        overview = self.findings
        records: dict[int, Record] = {}
        values: dict[str, dict[str, Value]] = {name: {} for name in overview.names}
        for problem, dataset in datasets.items():
            for id, record in dataset.records.items():
                records[id] = replace(record, config=self._placed(record.config, problem))
            columns = {name: [problem[name]] for name in overview.names} | dict(dataset.parameters)
            for name, listed in columns.items():
                values.setdefault(name, {}).update({repr(value): value for value in listed})
        parameters = {name: list(known.values()) for name, known in values.items()}
        goal = overview.goal.objective
        whole = Dataset("", "", parameters, goal.expression.text, goal.maximize, records)
        shared = {n: v for n, v in self.search.problem.items() if n not in overview.names}
        return Trials(overview, whole, logs, [*overview.names, *self.search.parameters], shared)
