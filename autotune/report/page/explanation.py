"""Why the winner wins, and whether more search would find a better one."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from autotune.model import Config, spell
from autotune.report.analysis.contributions import Contribution, Contributions, contributions_of
from autotune.report.analysis.effects import effects_of
from autotune.report.analysis.grid import Grid
from autotune.report.analysis.heatmap import ruled_out
from autotune.report.analysis.outlook import Outlook, outlook_of
from autotune.report.data import conditions_in
from autotune.report.findings import Findings
from autotune.report.next_step import comparing, searching_further
from autotune.report.units import printable
from autotune.store.records import Run
from autotune.study.constraint import from_expression

MAX_COMPARED = 12


class Explanation:
    def __init__(
        self, findings: Findings, study: str, grid: Grid, baseline: Config, runs: Sequence[Run]
    ) -> None:
        """`grid` has only the trials that fit the study's present parameters."""
        self._findings, self._study, self._grid, self._baseline = findings, study, grid, baseline
        search = findings.search
        self._valid = search.space["valid"]
        self._is_whole_space = search.space["exact"] and len(grid.records) >= self._valid
        strategies = [run.settings["strategy"] for run in runs if "strategy" in run.settings]
        self._is_guided = not strategies or strategies[-1] in ("auto", "tpe")
        self._constraints = [
            from_expression(name, rule, list(search.parameters), findings.constants)
            for name, rule in findings.spec.constraints.items()
            if rule.names <= {*search.parameters, *findings.constants}
        ]
        self.effects = effects_of(grid, self._is_whole_space)

    @cached_property
    def outlook(self) -> Outlook | None:
        """The advice has been tested only for a search with one objective."""
        findings, grid = self._findings, self._grid
        if findings.outdated or (findings.goal.has_front and not self._is_whole_space):
            return None
        known = np.where(grid.timed, np.exp(grid.log_costs), np.nan).tolist()
        costs = [None if np.isnan(cost) else cost for cost in known]
        tunable = sum(len(values) > 1 for values in findings.search.parameters.values())
        return outlook_of(costs, self._valid, tunable, self._is_guided)

    @property
    def searching_further(self) -> str | None:
        if not self.outlook or self.outlook.kind not in ("likely", "possible"):
            return None
        tried = sum(self._findings.counts.values())
        untried = self._valid - len(self._grid.records)
        return searching_further(self._findings, self._study, tried + min(max(tried, 20), untried))

    @cached_property
    def contributions(self) -> Contributions | None:
        verdict = self._findings.verdict
        if verdict.kind not in ("winner", "tie") or not (verdict.best and verdict.best.speedup):
            return None
        speedups = {f.config: f.speedup for f in (*verdict.finalists, verdict.best) if f.speedup}
        ends, conditions = (self._baseline, verdict.best.config), conditions_in(self._findings)
        return contributions_of(self._grid, *ends, speedups, conditions, self._is_valid)

    def change(self, contribution: Contribution) -> str:
        """The new value, with those of the parameters that it switches on."""
        best, name = self._findings.verdict.best, contribution.name
        assert best
        own = {n: v for n, v in best.config.items() if n == name or n not in contribution.undone}
        return " ".join(f"{n}={spell(value)}" for n, value in own.items())

    @property
    def measuring_steps(self) -> str | None:
        """A command that tries the winner with each change undone, where that was never tried."""
        if self._findings.spec.target_table.brings_parameters:  # It may not hold these steps.
            return None
        tried = {record.config for record in self._grid.records}
        undone = (one.undone for one in self.contributions.ranked) if self.contributions else ()
        missing = [config for config in undone if config not in tried and self._is_valid(config)]
        changes = [Config(self._findings.changes.of(config)) for config in missing[:MAX_COMPARED]]
        return comparing(self._findings, self._study, changes) if changes else None

    def heat_data(self) -> Mapping[str, Any]:
        axes = self._grid.axes
        return {
            "axes": [
                {
                    "name": axis.name,
                    "labels": list(map(printable, axis.labels)),
                    "groups": [[printable(spell(value)) for value in own] for own in axis.groups],
                }
                for axis in axes
            ],
            "pair": [axis.name for axis in self.effects.pair or axes[:2]],
            "ruledOut": [
                {"names": names, "cells": cells}
                for names, cells in ruled_out(axes, self._constraints).items()
            ],
            "maximize": self._grid.maximize,
        }

    def _is_valid(self, config: Config) -> bool:
        """Asked only of untried configurations, of which a whole space has no valid one."""
        rules = (rule for rule in self._constraints if {*rule.parameters} <= config.keys())
        return not self._is_whole_space and all(rule.holds(config) for rule in rules)
