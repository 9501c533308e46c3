"""Lets a parameter take any object, such as a dtype, a tuple or a function, under a short name."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

import numpy as np

from autotune.api.calls.values import plain, table_of
from autotune.errors import StudyError, located
from autotune.model import Value
from autotune.store.faults import CALL_INPUT
from autotune.study.conditions import read_parameter
from autotune.study.expression import RESERVED, Expression
from autotune.targets.functions import named_arguments

MOST_TRIED = 10_000
Objects = Mapping[str, Mapping[str, Any]]
"""For each parameter, the objects by the names that stand for them in the study."""


def in_study(name: str) -> str:
    """A name that has another meaning in a study gets a `_` at its end."""
    return f"{name}_" if name in RESERVED or name == CALL_INPUT else name


class Choices:
    def __init__(self, parameters: object) -> None:
        self.objects: dict[str, dict[str, Any]] = {}
        given = table_of(parameters, "parameters")
        self.table = {in_study(n): self._values(in_study(n), one) for n, one in given.items()}
        """The study's `[parameters]`."""
        self.keywords = {in_study(name): name for name in given if in_study(name) != name}
        """The function's own names for the parameters that have others in the study."""
        for name in self.keywords.keys() & given.keys():
            raise StudyError(f"rename `{name}` or `{self.keywords[name]}`", "parameters")

    def named(self, config: object) -> dict[str, Any]:
        """A baseline in the study's terms."""
        given = table_of(config, "baseline")
        return {in_study(name): self._name(in_study(name), one) for name, one in given.items()}

    def first_allowed(self, rules: Collection[Any], problem: Mapping[str, Value]) -> dict[str, Any]:
        """The default baseline. If none is found, the study says what the first values break."""
        columns = []
        for name, values in self.table.items():
            with located(key=f"parameters.{name}"):
                columns.append(read_parameter(values))
        rows = islice(product(*columns), MOST_TRIED)
        configs = [dict(zip(self.table, row, strict=True)) for row in rows]
        allowed = (one for one in configs if all(_holds(r, {**problem, **one}) for r in rules))
        return next(allowed, configs[0])

    def taken_by(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """The function as the study calls it."""
        is_plain = not (self.objects or self.keywords)
        return function if is_plain else WithObjects(function, self.objects, self.keywords)

    def for_function(self, config: Mapping[str, Value]) -> dict[str, Any]:
        return _translated(config, self.objects, self.keywords)

    def _values(self, name: str, values: Any) -> Any:
        if isinstance(values, Mapping) and "values" in values:
            return {**values, "values": self._values(name, values["values"])}
        if isinstance(values, set | frozenset):
            values = sorted(values, key=repr)
        if isinstance(values, Mapping | range | str) or not isinstance(values, Iterable):
            return plain(values)
        items = list(plain(values) if hasattr(values, "dtype") else values)
        named = [self._name(name, item) for item in items]
        for text in self.objects.get(name, {}).keys() & {i for i in items if isinstance(i, str)}:
            raise StudyError(f"has {text!r} both as text and as an object", f"parameters.{name}")
        return named

    def _name(self, parameter: str, given: Any) -> Any:
        given = given.item() if isinstance(given, np.generic) else given
        if type(given) in (bool, int, str) or (type(given) is float and np.isfinite(given)):
            return given
        known = self.objects.setdefault(parameter, {})
        for name, other in known.items():
            if other is given or (type(other) is type(given) and (other == given) is True):
                return name
        text = getattr(given, "__name__", None) or getattr(given, "name", None) or repr(given)
        text = re.sub(r" at 0x\w+|\s*\n\s*", "", str(text))[:60]
        name = f"{text} {len(known) + 1}" if text in known else text
        known[name] = given
        return name


def _holds(rule: Any, scope: Mapping[str, Value]) -> bool:
    try:
        if callable(rule):
            return bool(rule(**named_arguments(rule, scope)))
        return bool(Expression(rule)(scope))
    except Exception:  # It may need the device. If it is faulty, the study says so.
        return True


def _translated(
    config: Mapping[str, Any], objects: Objects, keywords: Mapping[str, str]
) -> dict[str, Any]:
    found = dict(config)
    for name, known in objects.items():
        if isinstance(value := found.get(name), str):
            found[name] = known.get(value, value)
    return {keywords.get(n, n): one for n, one in found.items()} if keywords else found


@dataclass(frozen=True)
class WithObjects:
    """Calls a function with the objects in place of their names. It has the same signature.

    Its name, its module and its fields are part of the fingerprint.
    """

    __wrapped__: Callable[..., Any]
    objects: Objects
    keywords: Mapping[str, str]

    def __call__(self, /, *args: Any, **config: Any) -> Any:
        return self.__wrapped__(*args, **_translated(config, self.objects, self.keywords))
