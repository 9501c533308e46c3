"""Why the winner wins, and whether more search would find a better one."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from autotune.model import Config, spell
from autotune.report.analysis.contributions import (
    NORMAL_95,
    Contribution,
    Contributions,
    Raced,
    contributions_of,
)
from autotune.report.analysis.effects import effects_of
from autotune.report.analysis.finalists import Entrant, run_noise
from autotune.report.analysis.grid import Grid
from autotune.report.analysis.heatmap import ruled_out
from autotune.report.analysis.outlook import Outlook, outlook_of
from autotune.report.commands import Invocation, comparing, searching_further
from autotune.report.findings import Findings
from autotune.report.page.space import PresentSpace
from autotune.report.units import printable
from autotune.store.records import Run
from autotune.strategies import learns

MAX_COMPARED = 12
FEWEST_MORE = 20
"""The command that searches further doubles the trials, and adds at least this many."""


class Explanation:
    def __init__(
        self,
        findings: Findings,
        study: Invocation,
        grid: Grid,
        space: PresentSpace,
        runs: Sequence[Run],
    ) -> None:
        """`grid` has the trials of `space`."""
        # A comparison may have run since the search, and it has no strategy to go on with.
        searches = [run for run in runs if "strategy" in run.settings]
        self._findings = replace(findings, last_run=searches[-1]) if searches else findings
        self._study, self._grid, self._space = study, grid, space
        self.effects = effects_of(grid, space.is_exhausted)

    @cached_property
    def outlook(self) -> Outlook | None:
        """The advice has been tested only for a search with one objective."""
        findings, grid, space = self._findings, self._grid, self._space
        if findings.outdated or findings.widened or not grid.records:
            return None
        if findings.goal.has_front and not space.is_exhausted:
            return None
        known = (1 / grid.objective if grid.maximize else grid.objective).tolist()
        costs = [None if math.isnan(cost) else cost for cost in known]
        tunable = sum(len(values) > 1 for values in findings.search.parameters.values())
        settings = findings.last_run.settings
        guided = learns(settings.get("strategy", "auto"), space.size, settings.get("trials"))
        return outlook_of(costs, len(costs) + space.size - space.tried, tunable, guided)

    @property
    def searching_further(self) -> str | None:
        if not self.outlook or self.outlook.kind not in ("likely", "possible"):
            return None
        spent, space = sum(self._findings.counts.values()), self._space
        more = min(max(space.tried, FEWEST_MORE), space.size - space.tried)
        return searching_further(self._findings, self._study, spent + more)

    def contributions(self, entrants: Sequence[Entrant]) -> Contributions | None:
        verdict, space = self._findings.verdict, self._space
        if verdict.kind not in ("winner", "tie") or not (verdict.best and verdict.best.speedup):
            return None
        speedups = {f.config: f.speedup for f in (*verdict.finalists, verdict.best) if f.speedup}
        ends = Config(self._findings.changes.baseline), verdict.best.config
        low, high = verdict.best.speedup_interval or (1.0, 1.0)
        run_error = run_noise(entrants) if self._findings.goal.is_time else 0.0
        raced = Raced(speedups, math.log(high / low) / (2 * NORMAL_95), run_error)
        return contributions_of(self._grid, *ends, raced, space.listing.conditions, space.allows)

    def change(self, contribution: Contribution) -> str:
        """The new value, with those of the parameters that it switches on."""
        best, name = self._findings.verdict.best, contribution.name
        assert best
        own = {n: v for n, v in best.config.items() if n == name or n not in contribution.undone}
        return " ".join(f"{n}={spell(value)}" for n, value in own.items())

    def measuring_steps(self, contributions: Contributions) -> str | None:
        """A command that tries the winner with each change undone, where that was never tried."""
        if self._findings.spec.target_table.brings_parameters:  # It may not hold these steps.
            return None
        tried = {record.config for record in self._grid.records}
        undone = (one.undone for one in contributions.ranked)
        missing = [
            config for config in undone if config not in tried and self._space.allows(config)
        ]
        if not (missing and (best := self._findings.verdict.best)):
            return None
        # Without the winner, the comparison would announce the best of the others as one.
        entrants = best.config, *missing[:MAX_COMPARED]
        changes = [Config(self._findings.changes.of(config)) for config in entrants]
        return comparing(self._findings, self._study, changes)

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
                for names, cells in ruled_out(axes, self._space.listing.constraints).items()
            ],
            "maximize": self._grid.maximize,
        }
