"""All that the page of a study of several problems shows."""

from collections import Counter
from pathlib import Path

from autotune.model import Config
from autotune.report.problems import summary
from autotune.report.problems.map import letters, problem_map
from autotune.report.problems.overview import Overview
from autotune.store.portfolios import Entry

GOLDEN_ANGLE = 137.5
"""Hues that are this far apart stay distinct, however many there are."""


class ProblemsContents:
    def __init__(self, overview: Overview) -> None:
        self.findings, self.search = overview, overview.search
        self.title = Path(self.search.label).name
        self.sentence, self.line = summary.sentence(overview), summary.line_to_copy(overview)
        self.tried, self.between = summary.tried(overview), summary.checked_between(overview)
        self.map, self.letters = problem_map(overview), letters(overview)
        self.load = Counter(e.served.config for e in overview.portfolio.problems if e.served)

    def cell(self, entry: Entry | None) -> str:
        return summary.cell(self.findings, entry, with_time=False)

    def hue(self, config: Config) -> int:
        return round(160 + GOLDEN_ANGLE * list(self.letters).index(config)) % 360
