"""What a study wants: its objectives, the limits that a winner must keep, and derived metrics."""

import math
from collections.abc import Mapping
from contextlib import suppress

from autotune.errors import StudyError, located
from autotune.model import Config, Value
from autotune.study.expression import Expression, UndefinedError
from autotune.study.inactive import InactiveError, value_if_any
from autotune.study.schema import Objective, Spec
from autotune.study.target_table import TIMES

DURATIONS = TIMES | {"wall_s", "cpu_s"}
"""The measurements that grow in proportion when the machine slows down."""
SMALLEST = 1e-12
"""This stands in for a measured zero, which has no ratio to anything."""


class Goal:
    def __init__(self, spec: Spec, constants: Mapping[str, Value]) -> None:
        self._spec = spec
        self._constants = constants
        self.objectives = spec.search.objective
        self.objective = self.objectives[0]
        """The one by which trials are ranked, and the best is named."""
        self.has_front = len(self.objectives) > 1
        self.margin = spec.search.margin
        minimized = "" if self.objective.maximize else self.objective.expression.text
        self.is_time = minimized == "time_s"
        self.follows_time = minimized in ("time_s", "wall_s", "p95_s", "max_s")
        self.slow_is_worse = self.follows_time and not self.has_front
        """Whether a run that takes far longer than another is sure to be worse."""
        self.uses = self._uses(*spec.search.formulas, *spec.limits.values())
        """The measurements that the objectives and the limits rest on."""
        self.has_limits = bool(spec.limits)
        self.uses_tail = bool(self.uses & {"p95_s", "max_s"})
        printed = spec.target_table.printed_measurements
        self.uncorrectable = bool(self.uses & {"energy_j", *printed})
        """Whether it rests on a figure that a slowdown of the machine changes in an unknown way."""
        self.objective_uses = self._uses(*spec.search.formulas)

    def _uses(self, *expressions: Expression) -> frozenset[str]:
        names = frozenset().union(*(expression.names for expression in expressions))
        metrics = [self._spec.metrics[name] for name in names if name in self._spec.metrics]
        through_metrics = self._uses(*metrics) if metrics else frozenset()
        return (names & self._spec.target_table.measurements) | through_metrics

    def metrics(self, config: Config, summary: Mapping[str, float]) -> dict[str, float]:
        """The `[metrics]` that have a value for these measurements."""
        scope, found = {**self._constants, **config, **summary}, {}
        for name, metric in self._spec.metrics.items():
            with suppress(UndefinedError, InactiveError), located(key=f"metrics.{name}"):
                scope[name] = found[name] = _number(metric, scope)
        return found

    def cost(self, config: Config, summary: Mapping[str, float]) -> float:
        """The first objective as a positive number of which less is better."""
        if self.is_time:
            return max(summary["time_s"], SMALLEST)
        return self._cost(self.objective, config, self._scope(config, summary))

    def costs(self, config: Config, summary: Mapping[str, float]) -> tuple[float, ...]:
        """The same for each objective."""
        scope = self._scope(config, summary)
        return tuple(self._cost(objective, config, scope) for objective in self.objectives)

    def _cost(self, objective: Objective, config: Config, scope: Mapping[str, Value]) -> float:
        with located(key="search.objective"):
            number = _number(objective.expression, scope)
            if number < 0:
                raise StudyError(
                    f"is {number:g} for {config}, but results are compared by ratio, so it cannot "
                    'be negative; to seek the largest value, write { maximize = "…" }'
                )
        return max(number, SMALLEST) ** (-1 if objective.maximize else 1)

    def value(self, config: Config, summary: Mapping[str, float]) -> float | None:
        """The objective as the study wrote it, or None if these measurements do not give it."""
        scope = self._scope(config, summary)
        with suppress(UndefinedError, InactiveError):
            return _number(self.objective.expression, scope)
        return None

    def values(self, config: Config, summary: Mapping[str, float]) -> dict[str, float]:
        """Each objective by its text, for measurements that give them all."""
        scope = self._scope(config, summary)
        return {formula.text: _number(formula, scope) for formula in self._spec.search.formulas}

    def broken_limit(self, config: Config, summary: Mapping[str, float]) -> str | None:
        """Says which limit these measurements break, if any."""
        for name, limit in self._spec.limits.items():
            scope = self._scope(config, summary)
            with located(key=f"limits.{name}"):
                if not self._keeps(limit, scope):
                    given = config.keys() | self._constants.keys()
                    measured = sorted((limit.names & scope.keys()) - given)
                    found = ", ".join(f"{used} = {scope[used]:,.8g}" for used in measured)
                    return f"breaks the limit {name} ({limit.text}): {found}"
        return None

    def _keeps(self, limit: Expression, scope: Mapping[str, Value]) -> bool:
        """As with a constraint, the part of a limit that needs an inactive parameter holds."""
        if limit.names <= scope.keys():
            return bool(limit(scope))
        metrics = [self._spec.metrics[name] for name in self._spec.metrics_behind(limit)]
        used = limit.names.union(*(metric.names for metric in metrics))
        if used & (self._spec.conditions.keys() - scope.keys()):
            if (kept := value_if_any(limit, scope)) is not None:
                return bool(kept)
            for metric in metrics:  # One that has no value for another reason is still an error.
                with suppress(InactiveError):
                    _number(metric, scope)
            return True
        return bool(limit(scope))

    def _scope(self, config: Config, summary: Mapping[str, float]) -> dict[str, Value]:
        return {**self._constants, **config, **summary, **self.metrics(config, summary)}


def _number(expression: Expression, scope: Mapping[str, Value]) -> float:
    value = expression(scope)
    if isinstance(value, str) or not math.isfinite(value):
        raise UndefinedError(f"`{expression.text}` is {value!r}, not a finite number")
    return float(value)
