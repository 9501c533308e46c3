"""Lets a parameter take any object, such as a dtype, a tuple or a function, under a short name."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from autotune.api.calls.values import plain, table_of
from autotune.errors import StudyError
from autotune.model import Value

Objects = Mapping[str, Mapping[str, Any]]
"""For each parameter, the objects by the names that stand for them in the study."""


class Choices:
    def __init__(self, parameters: object) -> None:
        self.objects: dict[str, dict[str, Any]] = {}
        given = table_of(parameters, "parameters")
        self.table = {name: self._values(name, values) for name, values in given.items()}
        """The study's `[parameters]`."""

    def named(self, config: object) -> dict[str, Any]:
        """A baseline in the study's terms."""
        return {n: self._name(n, one) for n, one in table_of(config, "baseline").items()}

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


def with_objects(config: Mapping[str, Value], objects: Objects) -> dict[str, Any]:
    return {
        name: objects.get(name, {}).get(value, value) if isinstance(value, str) else value
        for name, value in config.items()
    }


@dataclass(frozen=True)
class WithObjects:
    """Calls a function with the objects in place of their names. It has the same signature.

    Its name, its module and its fields are part of the fingerprint.
    """

    __wrapped__: Callable[..., Any]
    objects: Objects

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        for name, known in self.objects.items():
            if isinstance(value := keywords.get(name), str):
                keywords[name] = known.get(value, value)
        return self.__wrapped__(*args, **keywords)
