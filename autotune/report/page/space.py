"""Which trials belong to the study as it was last run. Its parameters may have changed before."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import compress

from autotune.formats.dataset import Dataset
from autotune.model import Config
from autotune.report.data import conditions_in, in_present_space
from autotune.report.findings import Findings
from autotune.study.conditional_rules import where_active
from autotune.study.constraint import from_expression


class PresentSpace:
    def __init__(self, findings: Findings, dataset: Dataset, kept: Collection[Config]) -> None:
        """The baseline and the finalists are `kept` in the charts even if they are not listed."""
        search, self.conditions = findings.search, conditions_in(findings)
        names, constants = list(search.parameters), findings.constants
        self.constraints = [
            where_active(from_expression(name, rule, names, constants), rule, self.conditions)
            for name, rule in findings.spec.constraints.items()
        ]
        self._listed = {name: set(values) for name, values in search.parameters.items()}
        fitting = in_present_space(dataset, findings)
        listed = {id: r.config for id, r in fitting.records.items() if self._is_listed(r.config)}
        inside = set(compress(listed, self._keep_constraints(list(listed.values()))))
        records = {id: r for id, r in fitting.records.items() if id in inside or r.config in kept}
        self.dataset = replace(fitting, records=records)
        self.tried, self.size = len(inside), max(search.space["valid"], len(inside))
        self.is_exact: bool = search.space["exact"]
        self.is_exhausted = self.is_exact and self.tried == self.size

    def allows(self, config: Config) -> bool:
        """Whether an untried configuration could be run. An exhausted space has no listed one."""
        is_known_invalid = self.is_exhausted and self._is_listed(config)
        return not is_known_invalid and self._keep_constraints([config])[0]

    def _is_listed(self, config: Config) -> bool:
        return all(config[name] in self._listed.get(name, ()) for name in config)

    def _keep_constraints(self, configs: Sequence[Config]) -> list[bool]:
        if not self.constraints:
            return [True] * len(configs)
        whole = list(map(self.conditions.completed, configs))
        truths = [
            rule.test({name: [one[name] for one in whole] for name in rule.parameters}, len(whole))
            for rule in self.constraints
        ]
        return list(map(all, zip(*truths, strict=True)))
