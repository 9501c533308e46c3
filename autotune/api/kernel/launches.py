"""The tables of launches, from the dicts that a call gives or that its plan function returns."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from autotune.api.calls.values import on_host, plain
from autotune.api.kernel.arguments import entry
from autotune.errors import StudyError

# `global` is a keyword of Python, so the names of the arguments of `tune_kernel` serve as well.
_KEYS = {"global_size": "global", "local_size": "local"}


@dataclass(frozen=True)
class Launcher:
    defaults: Mapping[str, Any]
    """What the call says for every launch that does not say otherwise."""
    entries: Mapping[str, str]
    """How each of the call's arguments stands in `args`."""

    def table(self, launch: object) -> object:
        """What is no dict stays as it is, for the study's own checks to refuse."""
        if not isinstance(launch, Mapping):
            return launch
        keys = {_KEYS.get(key, key): given for key, given in {**self.defaults, **launch}.items()}
        args = keys.pop("args", list(self.entries))
        table = {key: plain(given) for key, given in keys.items() if given is not None}
        is_list = isinstance(args, list | tuple)
        return table | {"args": list(map(self._entry, args)) if is_list else args}

    def _entry(self, given: object) -> str:
        if isinstance(given, str):
            return self.entries.get(given, given)
        if isinstance(given := on_host(given), np.ndarray):
            raise StudyError("a launch takes an array by its name in `args`", "launches")
        return entry(given)


class Plan:
    """A plan function that may write its launches as a call does. It runs in the workers."""

    def __init__(self, function: Callable[..., Any], launcher: Launcher) -> None:
        self.__wrapped__ = function
        self.__name__ = getattr(function, "__name__", "function")
        self._launcher = launcher

    @property
    def __signature__(self) -> inspect.Signature:
        return inspect.signature(self.__wrapped__)

    def __call__(self, **values: Any) -> object:
        made = self.__wrapped__(**values)
        plan = {"launches": made} if isinstance(made, list | tuple) else made
        if not isinstance(plan, Mapping) or not isinstance(plan.get("launches"), list | tuple):
            return made
        others = {key: plain(given) for key, given in plan.items() if key != "launches"}
        return others | {"launches": list(map(self._launcher.table, plan["launches"]))}
