"""Shows what a launched kernel is made of under one configuration, without building it."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from autotune.errors import AutotuneError
from autotune.model import Config
from autotune.targets.backend import Assignment, Rejection
from autotune.targets.device.building.compilations import Compilation
from autotune.targets.device.building.headers import HeaderSearch
from autotune.targets.device.building.options import for_the_compiler
from autotune.targets.device.building.preprocessor.declarations import (
    Declaration,
    declarations,
    needed,
)
from autotune.targets.device.building.preprocessor.folding import folded
from autotune.targets.device.building.preprocessor.lines import Tokens, UnclearSourceError
from autotune.targets.device.building.preprocessor.trace import Trace
from autotune.targets.device.building.preprocessor.walk import Preprocessor
from autotune.targets.device.plans import Launch, layouts_of, plan
from autotune.targets.device.table import KernelTable

MAX_PREPROCESSING_S = 8.0
"""After this much processor time, a source counts as too large to be looked at any further."""


@dataclass(frozen=True)
class View:
    trace: Trace
    kernel: str

    @cached_property
    def declared(self) -> list[Declaration] | None:
        """None if the code cannot be split into its declarations."""
        with suppress(UnclearSourceError):
            return list(declarations(self.trace.code))
        return None

    @cached_property
    def needed(self) -> list[Declaration]:
        """The kernel, with the functions, types and constants that it needs."""
        if self.declared is None:
            return [Declaration(tuple(self.trace.code), frozenset())]
        return needed(self.declared, [self.kernel])

    @cached_property
    def code(self) -> list[Tokens]:
        return [*(folded(own.tokens) for own in self.needed), tuple(self.trace.pragmas)]


@dataclass(frozen=True, eq=False)
class Effect:
    """What a configuration builds and launches. Its code is looked at only if the rest is equal."""

    viewer: "Viewer"
    launches: Sequence[Launch]
    outline: str
    """All but the code: sizes, arguments, scratch buffers and the compiler's own options."""

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Effect) or self.outline != other.outline:
            return False
        return all(map(self.viewer.same_code, self.launches, other.launches))

    def __hash__(self) -> int:
        return hash(self.outline)


class Viewer:
    def __init__(self, assignment: Assignment, table: KernelTable) -> None:
        self._assignment = assignment
        self._table = table
        self._search = HeaderSearch(assignment, table)
        self._effects: dict[Config, Effect] = {}
        self._traces: dict[Compilation, Trace | None] = {}
        self._views: dict[tuple[Compilation, str], View] = {}
        self._deadline = time.process_time() + MAX_PREPROCESSING_S

    @property
    def is_out_of_time(self) -> bool:
        return time.process_time() > self._deadline

    def effect(self, config: Config) -> Effect:
        if config not in self._effects:
            self._effects[config] = self._plan(config)
        return self._effects[config]

    def same_code(self, first: Launch, second: Launch) -> bool:
        """In doubt it says no."""
        if first.compilation == second.compilation:
            return True
        one, other = self.view(first), self.view(second)
        if not (one and other):
            return False
        return (one.trace.code, one.trace.pragmas) == (other.trace.code, other.trace.pragmas) or (
            one.code == other.code
        )

    def view(self, launch: Launch) -> View | None:
        """None if only a compiler could follow the source."""
        compilation = launch.compilation
        if compilation not in self._traces:
            self._traces[compilation] = self.trace(compilation, {})
        if (trace := self._traces[compilation]) is None:
            return None
        function = self._table.function_of(launch.kernel)
        return self._views.setdefault((compilation, launch.kernel), View(trace, function))

    def trace(self, compilation: Compilation, varying: Mapping[str, Sequence[str]]) -> Trace | None:
        if self.is_out_of_time:
            return None
        folders = self._search.folders(compilation)
        preprocessor = Preprocessor(folders, self._table.driver_may_define, varying)
        with suppress(UnclearSourceError, RecursionError):
            return preprocessor.run(compilation.source, self._search.given(compilation))
        return None

    def _plan(self, config: Config) -> Effect:
        launches: list[Launch] = []
        parts: list[object] = []
        timed, inputs = self._assignment.problems, len(self._assignment.inputs)
        # Of several problems, the first and the last stand for all.
        for input in range(inputs) if timed == 1 else (0, timed - 1):
            try:
                planned = plan(self._assignment, self._table, config, input)
                parts.append(layouts_of(self._assignment, self._table, config, input))
            except (Rejection, AutotuneError) as failure:
                # The constraints may exclude this configuration, so a plan need not handle it.
                parts.append(str(failure))
                continue
            launches += planned.launches
            parts += [planned.scratch, *map(outline, planned.launches)]
        return Effect(self, launches, repr(parts))


def outline(launch: Launch) -> str:
    args = [argument.text if value is None else value for argument, value in launch.args]
    options = for_the_compiler(launch.compilation.options)
    return repr((launch.kernel, launch.geometry, args, options))
