"""A T1 file's `ConfigurationSpace`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from autotune.errors import StudyError, located
from autotune.formats.t1.values import read_values
from autotune.model import Config, Value
from autotune.study.constraint import from_expression
from autotune.study.expression import Expression
from autotune.study.space import Space
from autotune.study.text_numbers import unquoted, without_quotes
from autotune.study.values import parameter_values

_C_OPERATORS = {"&&": " and ", "||": " or ", "!": " not "}


@dataclass(frozen=True)
class T1Space:
    parameters: Mapping[str, tuple[Value, ...]]
    conditions: Mapping[str, str]
    defaults: Mapping[str, Value]
    space: Space

    def baseline(self, notes: list[str]) -> Mapping[str, Value]:
        """The defaults; or, if they are no valid configuration, one that is like them."""
        if self.defaults in self.space:
            return self.defaults
        start = {
            name: default if (default := self.defaults.get(name)) in values else values[0]
            for name, values in self.parameters.items()
        }
        near = [{**start, name: v} for name, values in self.parameters.items() for v in values[:64]]
        drawn = map(self.space.config, self.space.sample(np.random.default_rng(0), 200))
        valid: list[Mapping[str, Value]] = [c for c in (start, *near) if c in self.space]
        best = max([*valid, *drawn], key=lambda c: sum(c[n] == v for n, v in start.items()))
        changed = Config({name: v for name, v in best.items() if self.defaults.get(name) != v})
        problem = "are not a valid configuration" if self.defaults else "are not given"
        notes.append(f"The defaults {problem}, so the baseline has {changed}.")
        return dict(best)


def read_space(table: Mapping[str, Any], notes: list[str]) -> T1Space:
    parameters, defaults = {}, {}
    for entry in table["TuningParameters"]:
        name, written = entry["Name"], entry["Values"]
        with located(key=f"TuningParameters.{name}"):
            values = written if isinstance(written, list) else read_values(written)
            listed = parameter_values(values)
        numbers = {} if entry.get("Type") == "string" else without_quotes(listed)
        parameters[name] = parameter_values([numbers.get(value, value) for value in listed])
        default = entry.get("Default")
        default = default[0] if isinstance(default, list) and len(default) == 1 else default
        if isinstance(default, Value):
            same = (v for v in parameters[name] if v == default)
            alike = (v for v in parameters[name] if unquoted(v) == unquoted(default))
            defaults[name] = next(same, next(alike, default))
    if not parameters:
        raise StudyError("there is nothing to tune", "TuningParameters")
    conditions, constraints = {}, []
    for number, entry in enumerate(table.get("Conditions") or (), 1):
        name, text = f"condition_{number}", _as_python(entry["Expression"])
        try:
            constraints.append(from_expression(name, Expression(text), list(parameters), {}))
            conditions[name] = text
        except StudyError as error:
            notes.append(f"The condition `{entry['Expression']}` is left out: {error.message}")
    return T1Space(parameters, conditions, defaults, Space(parameters, constraints))


def _as_python(condition: str) -> str:
    """Some files use C's logic. A `!` is taken only before `(`, where both bind alike."""
    pattern = r"""("[^"]*"|'[^']*')|\s*(&&|\|\||!(?=\s*\())\s*"""
    return re.sub(pattern, lambda found: found[1] or _C_OPERATORS[found[2]], condition).strip()
