"""Says why a parameter does not reach a kernel as its user would expect."""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cached_property

from autotune.model import Config
from autotune.targets.backend import Assignment
from autotune.targets.device.building.options import defined_macros, include_folders
from autotune.targets.device.building.preprocessor.lines import (
    INCLUDES,
    Line,
    split_lines,
    tokenize,
)
from autotune.targets.device.building.preprocessor.macros import defined_by
from autotune.targets.device.building.preprocessor.trace import Condition
from autotune.targets.device.effects.mentions import Mentions
from autotune.targets.device.effects.views import View, Viewer, outline
from autotune.targets.device.plans import Launch
from autotune.targets.device.table import KernelTable


@dataclass
class Evidence:
    """One parameter, seen in configurations that differ only in it."""

    name: str
    configs: Sequence[Config]
    viewer: Viewer
    assignment: Assignment
    table: KernelTable

    def cause(self) -> str | None:
        """Why the parameter has no effect at all, and what to do. None if it needs no effect."""
        # One that shares a constraint may only derive others, unless the kernel seems to want it.
        may_derive = self.name in self.assignment.tied
        return (
            self._misuse()
            or self._unused_declaration()
            or self._constant_test()
            or self._use_in_the_study()
            or self._mentions.idle_use()
            or (self._mentions.misspelling() if may_derive else self._mentions.absence())
        )

    def partial_flaw(self) -> str | None:
        """A warning about a parameter that does have some effect."""
        if clash := self._option():
            return clash
        if self._occurs_in("define", "undef") and (why := self._override(self._changed_launches())):
            return f"{self.name} changes the launches, but the kernel sees another value. {why}"
        if not self._occurs_in("ifdef", "ifndef", "if", "elif"):
            return None
        switches = {name for name, values in self._carriers.items() if values == {"0", "1"}}
        why = self._test_for_definition(switches) or self._test_of_words()
        return why and f"{self.name} has an effect, but not on one of its tests. {why}"

    @cached_property
    def _launches(self) -> list[Launch]:
        return [launch for config in self.configs for launch in self.viewer.effect(config).launches]

    @cached_property
    def _sources(self) -> set[str]:
        return {launch.compilation.source for launch in self._launches}

    @cached_property
    def _carriers(self) -> dict[str, set[str]]:
        """The macros that bring the parameter to a kernel, such as its own, with their values."""
        values: dict[tuple[int, str], set[str]] = {}
        for config in self.configs:
            for position, launch in enumerate(self.viewer.effect(config).launches):
                for name, value in _given(launch).items():
                    values.setdefault((position, name), set()).add(value)
        return {name: own for (_, name), own in values.items() if len(own) > 1}

    @cached_property
    def _mentions(self) -> Mentions:
        traces = [view.trace for _, view in self._views(self._launches)]
        return Mentions(self.name, traces, self.assignment.sources, self.assignment.parameters)

    def _views(self, launches: Iterable[Launch]) -> Iterator[tuple[Launch, View]]:
        return ((launch, view) for launch in launches if (view := self.viewer.view(launch)))

    def _conditions(self) -> Iterator[tuple[Launch, View, Condition]]:
        for launch, view in self._views(self._launches):
            yield from ((launch, view, test) for test in view.trace.conditions)

    def _changed_launches(self) -> list[Launch]:
        """The launches whose sizes or arguments depend on the parameter."""
        rows = (self.viewer.effect(config).launches for config in self.configs)
        columns = zip(*filter(None, rows), strict=False)
        return [launch for own in columns if len(set(map(outline, own))) > 1 for launch in own]

    def _occurs_in(self, *directives: str) -> bool:
        """Saves preprocessing a source for each value where nothing could be found."""
        lines = (line for text in self._sources for line in split_lines(text))
        return any(
            line.directive in INCLUDES
            or (line.directive in directives and not line.words.isdisjoint(self._carriers))
            for line in lines
        )

    def _misuse(self) -> str | None:
        return (
            self._override(self._launches)
            or self._test_for_definition(self._carriers.keys())
            or self._test_of_words()
        )

    def _override(self, launches: Iterable[Launch]) -> str | None:
        for launch, view in self._views(launches):
            for name, value in _given(launch).items():
                if name not in self._carriers or not (line := view.trace.overrides.get(name)):
                    continue
                if line.directive == "undef" or defined_by(line).body != tokenize(value):
                    return (
                        f"{line} overrides it. Remove that line and any `#undef {name}`, or make "
                        f"it a default under `#ifndef {name}`."
                    )
        return None

    def _option(self) -> str | None:
        """The parameter wins in the tuner's builds, but an option would win in the user's own."""
        outside = self.table.outside_options()
        options = {(*launch.compilation.options, *outside) for launch in self._launches}
        settings = {defined_macros(own).get(self.name) for own in options}
        if len(settings) != 1 or None in settings:
            return None
        return (
            f"The build option -D{self.name}={settings.pop()} defines the parameter {self.name} a "
            "second time. Trials use the parameter's value, but the option may override it in a "
            "build with the exported flags. Remove the option."
        )

    def _test_for_definition(self, names: Set[str]) -> str | None:
        if not names:
            return None
        for _, view, test in self._conditions():
            for name in sorted(names & test.asks_for - test.uses):
                # A test may rightly give a default, insist on a value, or guard a use of the value.
                governed = view.trace.governed_by(test)
                if not any(name in own.words or own.directive == "error" for own in governed):
                    return (
                        f"{test.line} only asks whether it is defined, and it always is, even as "
                        f"0 or false. Test its value, as in `#if {name}`."
                    )
        return None

    def _test_of_words(self) -> str | None:
        if not any(value.isidentifier() for own in self._carriers.values() for value in own):
            return None
        undefined: dict[Line, set[str]] = {}
        for launch, _, test in self._conditions():
            if isinstance(test.holds, bool):
                words = {_given(launch).get(name, "") for name in test.uses & self._carriers.keys()}
                left = filter(str.isidentifier, words & {*test.expanded} - {"true", "false"})
                undefined.setdefault(test.line, set()).update(left)
        for line, words in undefined.items():
            if len(words) > 1:
                first, second, *_ = sorted(words)
                return (
                    f"{line} cannot tell `{first}` from `{second}`, because a word that is not a "
                    "macro counts as 0 there. Use numbers as values, or `#define` each word as a "
                    "number of its own."
                )
        return None

    def _constant_test(self) -> str | None:
        answers: dict[Line, set[bool | str]] = {}
        for _, view, test in self._conditions():
            directives = (own.directive for own in view.trace.governed_by(test))
            if not test.uses.isdisjoint(self._carriers) and "error" not in directives:
                answers.setdefault(test.line, set()).add(test.holds)
        if not answers or any(len(own) > 1 for own in answers.values()):
            return None
        line, (holds,) = next(iter(answers.items()))
        answer = str(holds).lower() if isinstance(holds, bool) else "the same"
        return f"{line} is {answer} for every one of its values. Change the test or the values."

    def _unused_declaration(self) -> str | None:
        views = [view for _, view in self._views(self._launches)]
        declared = [set(view.declared or ()) for view in views if view.kernel == views[0].kernel]
        changed = set.union(set(), *declared) - set.intersection(*declared or [set()])
        changed -= {own for view in views for own in view.needed}
        if not (names := sorted({name for own in changed for name in own.names})):
            return None
        listed = ", ".join(f"`{name}`" for name in names[:3]) + " and more" * (len(names) > 3)
        return (
            f"It changes only {listed}{self._mentions.first_use()}, which no launched kernel "
            "needs. Check which kernel is launched and what it calls, or remove the parameter."
        )

    def _use_in_the_study(self) -> str | None:
        if len({tuple(include_folders(own.compilation.options)) for own in self._launches}) > 1:
            return (
                "It chooses an -I folder, but every value gets headers with the same code. A "
                "header beside the source or the study comes before those in -I folders."
            )
        keys = (use.key for use in self.table.usages() if self.name in use.content.names)
        key = next((key for key in keys if key != "flags"), None)
        return key and (
            f"The study uses it in {self.table.key}.{key}, but what is compiled and launched "
            "stays the same. Check that formula, and the names that the kernel uses."
        )


def _given(launch: Launch) -> dict[str, str]:
    return defined_macros(launch.compilation.options) | dict(launch.compilation.macros)
