"""The trials that belong to the study as it was last run, and how much of its space they cover."""

from collections.abc import Collection
from dataclasses import replace

from autotune.formats.dataset import Dataset
from autotune.model import Config
from autotune.report.data import in_present_space
from autotune.report.findings import Findings


class PresentSpace:
    def __init__(self, findings: Findings, dataset: Dataset, kept: Collection[Config]) -> None:
        """The baseline and the finalists are `kept` in the charts even if they are not listed."""
        self.listing, space = findings.listing, findings.search.space
        fitting = in_present_space(dataset, findings)
        inside = self.listing.among([record.config for record in fitting.records.values()])
        shown = inside.union(kept)
        records = {id: record for id, record in fitting.records.items() if record.config in shown}
        self.dataset = replace(fitting, records=records)
        self.tried, self.size = len(inside), max(space["valid"], len(inside))
        self.is_exact: bool = space["exact"]
        self.is_exhausted = self.is_exact and self.tried == self.size

    def allows(self, config: Config) -> bool:
        """Whether an untried configuration could be run. An exhausted space has no listed one."""
        is_known_invalid = self.is_exhausted and self.listing.has_values_of(config)
        return not is_known_invalid and self.listing.keep_constraints([config])[0]
