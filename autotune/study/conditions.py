"""Parameters that exist only under a condition.

A configuration has no entry for an inactive parameter. So what it runs, and the key that it is
stored under, depend neither on the condition's wording nor on the order of a list.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import Self

from autotune.errors import StudyError, located, suggestion
from autotune.model import Config, Value
from autotune.study.evaluation import Columns
from autotune.study.expression import Expression, UndefinedError
from autotune.study.fields import expression
from autotune.study.inactive import always_read, value_if_any
from autotune.study.template import Flag
from autotune.study.values import parameter_values

Parameters = Mapping[str, Sequence[Value]]
_KEYS = ("values", "when", "min", "max", "step", "factor")


class ConditionalValues(tuple[Value, ...]):
    """The values of a parameter that is active only `when` a condition holds."""

    when: Expression

    @classmethod
    def of(cls, values: Iterable[Value], when: Expression) -> Self:
        made = cls(values)
        made.when = when
        return made


def read_parameter(raw: object) -> tuple[Value, ...]:
    """A list, a range or `{ values = [...] }`. Either kind of table may have a `when`."""
    if not isinstance(raw, dict):
        return parameter_values(raw)
    for key in raw:
        if key not in _KEYS:
            raise StudyError(f"unknown key `{key}`; {suggestion(str(key), _KEYS)}")
    rest = {key: given for key, given in raw.items() if key != "when"}
    if not rest or ("values" in rest and len(rest) > 1):
        raise StudyError("give either `values` or a range with `min` and `max`")
    values = parameter_values(rest.get("values", rest))
    return ConditionalValues.of(values, expression(raw["when"])) if "when" in raw else values


def conditions_of(parameters: Parameters) -> dict[str, Expression]:
    """Each conditional parameter's condition, after those of the parameters that it uses."""
    found = {n: v.when for n, v in parameters.items() if isinstance(v, ConditionalValues)}
    graph = {name: sorted(when.names & found.keys()) for name, when in found.items()}
    try:
        return {name: found[name] for name in TopologicalSorter(graph).static_order()}
    except CycleError as error:
        circle = error.args[1][::-1]
        raise StudyError(
            f"the conditions go in a circle ({' needs '.join(circle)}); remove one of them",
            f"parameters.{circle[0]}.when",
        ) from None


class Conditions:
    """Says which parameters are active, on one device and problem."""

    def __init__(self, parameters: Parameters, constants: Mapping[str, Value]) -> None:
        self.parameters = parameters
        self.constants = constants
        self.when = conditions_of(parameters)

    def inactive(self, values: Mapping[str, Value]) -> set[str]:
        """A condition that has no value, as with a zero divisor, does not hold."""
        scope, found = {**self.constants, **values}, set()
        for name, when in self.when.items():
            try:
                with located(key=f"parameters.{name}.when"):
                    holds = value_if_any(when, scope)
            except UndefinedError:
                holds = False
            if not holds:
                scope.pop(name, None)
                found.add(name)
        return found

    def inactive_in(self, columns: Columns, names: Iterable[str], rows: int) -> list[set[str]]:
        """For each row, which of these parameters are inactive. Equal rows are worked out once."""
        asked = self.when.keys() & set(names)
        deciding = self.deciding(used for name in asked for used in self.when[name].names)

        @lru_cache(maxsize=None, typed=True)
        def inactive(*row: Value) -> set[str]:
            return asked & self.inactive(dict(zip(deciding, row, strict=True)))

        if not deciding:
            return [inactive()] * rows
        return list(map(inactive, *(columns[name] for name in deciding)))

    def active(self, values: Mapping[str, Value]) -> Config:
        """The configuration that these values stand for."""
        inactive = self.inactive(values) if self.when else ()
        return Config({name: value for name, value in values.items() if name not in inactive})

    def lacking(self, values: Mapping[str, Value]) -> list[str]:
        """The active parameters that have no value."""
        inactive = self.inactive(values)
        return [name for name in self.parameters if name not in values and name not in inactive]

    def fits(self, config: Mapping[str, Value]) -> bool:
        """Whether it has a value for each active parameter, and for nothing else."""
        return config.keys() == self.parameters.keys() - self.inactive(config)

    def completed(self, values: Mapping[str, Value]) -> Config:
        """Gives each conditional parameter that has no value the first of its list."""
        known = {**{name: self.parameters[name][0] for name in self.when}, **values}
        return Config({name: known[name] for name in self.parameters if name in known} | known)

    def changed(self, config: Mapping[str, Value], name: str, value: Value) -> Config:
        """The configuration with one value changed, which may switch other parameters on or off."""
        return self.active(self.completed({**config, name: value}))

    def deciding(self, names: Iterable[str]) -> tuple[str, ...]:
        """These parameters, and all that decide whether they are active."""
        found = set(names)
        for name, when in reversed(self.when.items()):
            if name in found:
                found |= when.names
        return tuple(name for name in self.parameters if name in found)

    def spelled_out(self, flag: Flag) -> Flag:
        """The flag with a `when` that also holds the conditions of the parameters that it needs."""
        pieces = [piece for word in flag.words for piece in word.pieces] + [flag.when or ""]
        needed = {name for p in pieces if isinstance(p, Expression) for name in always_read(p)}
        for name, when in reversed(self.when.items()):
            if name in needed:
                needed |= always_read(when)
        tests = [*(when for name, when in self.when.items() if name in needed), flag.when]
        known = {*self.parameters, *self.constants}  # A log does not say which device it is from.
        texts = [f"({test.text})" for test in tests if test and test.names <= known]
        is_plain = not texts or needed.isdisjoint(self.when)
        return flag if is_plain else Flag(flag.words, Expression(" and ".join(texts)))
