"""Says why a parameter does not reach a kernel as its user would expect."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from autotune.formats.c_types import macro
from autotune.model import Config
from autotune.targets.backend import Assignment
from autotune.targets.device.mentions import Mentions
from autotune.targets.device.options import defined_macros, include_folders
from autotune.targets.device.preprocessor.lines import INCLUDES, Line, split_lines
from autotune.targets.device.preprocessor.macros import defined_by, given_macro
from autotune.targets.device.preprocessor.trace import Condition
from autotune.targets.device.table import KernelTable
from autotune.targets.device.views import View, Viewer


@dataclass
class Evidence:
    """One parameter, seen in configurations that differ only in it."""

    name: str
    configs: Sequence[Config]
    viewer: Viewer
    assignment: Assignment
    table: KernelTable

    def cause(self) -> str:
        """Why the parameter has no effect at all, and what to do."""
        return (
            self._misuse()
            or self._constant_test()
            or self._outside_the_source()
            or self._mentions.whereabouts()
        )

    def sure_mistake(self) -> str | None:
        """A cause which shows that the kernel was meant to depend on the parameter."""
        return self._misuse() or self._mentions.miscased()

    def partial_flaw(self) -> str | None:
        """A warning about a parameter that does have some effect."""
        if clash := self._option():
            return clash
        effects = [self.viewer.effect(config) for config in self.configs]
        outlines = {effect.outline for effect in effects if effect.launches}
        if len(outlines) > 1 and self._occurs_in("define", "undef") and (why := self._override()):
            return f"{self.name} changes the launches, but the kernel sees another value. {why}"
        values = {macro(config[self.name]) for config in self.configs}
        why = None
        if values == {"0", "1"} and self._occurs_in("ifdef", "ifndef", "if", "elif"):
            why = self._test_for_definition()
        elif any(map(str.isidentifier, values)) and self._occurs_in("if", "elif"):
            why = self._test_of_words()
        return why and f"{self.name} has an effect, but not on one of its tests. {why}"

    @cached_property
    def _views(self) -> list[tuple[Config, View]]:
        launches = [(c, launch) for c in self.configs for launch in self.viewer.effect(c).launches]
        return [(c, view) for c, launch in launches if (view := self.viewer.view(launch))]

    @cached_property
    def _mentions(self) -> Mentions:
        traces = [view.trace for _, view in self._views]
        return Mentions(self.name, traces, self.assignment.sources, self.assignment.parameters)

    def _misuse(self) -> str | None:
        return self._override() or self._test_for_definition() or self._test_of_words()

    def _occurs_in(self, *directives: str) -> bool:
        """Saves preprocessing a source for each value where nothing could be found."""
        lines = (line for text in self.assignment.sources.values() for line in split_lines(text))
        return any(
            line.directive in INCLUDES or (line.directive in directives and self.name in line.words)
            for line in lines
        )

    def _conditions(self) -> Iterator[tuple[Config, View, Condition]]:
        return ((c, view, test) for c, view in self._views for test in view.trace.conditions)

    def _override(self) -> str | None:
        for config, view in self._views:
            line = view.trace.overrides.get(self.name)
            _, given = given_macro(self.name, macro(config[self.name]))
            if line and (line.directive == "undef" or defined_by(line).body != given.body):
                return (
                    f"{line} overrides it. Remove that line and any `#undef {self.name}`, or make "
                    f"it a default under `#ifndef {self.name}`."
                )
        return None

    def _option(self) -> str | None:
        """The parameter wins in the tuner's builds, but an option would win in the user's own."""
        settings = {
            defined_macros([*launch.compilation.options, *self.table.outside_options()]).get(
                self.name
            )
            for config in self.configs
            for launch in self.viewer.effect(config).launches
        }
        if len(settings) != 1 or None in settings:
            return None
        return (
            f"The build option -D{self.name}={settings.pop()} defines the parameter {self.name} a "
            "second time. Trials use the parameter's value, but the option may override it in a "
            "build with the exported flags. Remove the option."
        )

    def _test_for_definition(self) -> str | None:
        for _, view, test in self._conditions():
            if self.name in test.asks_for - test.uses and not any(
                # Such a test gives a default, insists on a value, or guards a use of the value.
                self.name in line.words or line.directive in ("error", "warning")
                for line in view.trace.governed_by(test)
            ):
                return (
                    f"{test.line} only asks whether it is defined, and a parameter is always "
                    f"defined, even as 0 or false. Test its value, as in `#if {self.name}`."
                )
        return None

    def _test_of_words(self) -> str | None:
        words: dict[Line, set[str]] = {}
        for config, _, test in self._conditions():
            word = macro(config[self.name])
            is_undefined = (
                word.isidentifier() and word in test.expanded and word not in ("true", "false")
            )
            if self.name in test.uses and is_undefined and isinstance(test.holds, bool):
                words.setdefault(test.line, set()).add(word)
        for line, undefined in words.items():
            if len(undefined) > 1:
                first, second, *_ = sorted(undefined)
                return (
                    f"{line} cannot tell `{first}` from `{second}`, because a word that is not a "
                    "macro counts as 0 there. Use numbers as values, or `#define` each word as a "
                    "number of its own."
                )
        return None

    def _constant_test(self) -> str | None:
        for _, view, test in self._conditions():
            if self.name in test.uses and isinstance(test.holds, bool):
                if any(line.directive == "error" for line in view.trace.governed_by(test)):
                    continue
                answers = {t.holds for *_, t in self._conditions() if t.line is test.line}
                if len(answers) == 1:
                    return (
                        f"{test.line} is {str(test.holds).lower()} for every one of its values. "
                        "Change the test or the values."
                    )
        return None

    def _outside_the_source(self) -> str | None:
        for usage in self.table.usages():
            if self.name not in usage.content.names or usage.key == "flags":
                continue
            if usage.key == "options" and self._changes_folders():
                return (
                    "It chooses an -I folder, but a header with a fixed name is looked for in the "
                    "folders of all options at once. Write the folder as one option with a "
                    "placeholder, as in `-I {NAME}`."
                )
            return (
                f"The study uses it in {self.table.key}.{usage.key}, but what is compiled and "
                "launched stays the same. Check that formula, and the names that the kernel uses."
            )
        return None

    def _changes_folders(self) -> bool:
        launches = (one for config in self.configs for one in self.viewer.effect(config).launches)
        return len({tuple(include_folders(one.compilation.options)) for one in launches}) > 1
