"""Turns a `[command]` table into what a process is given: its words, variables and files."""

import shlex
import sys
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from autotune.errors import StudyError
from autotune.model import Status, Value
from autotune.study.inactive import fill_active
from autotune.study.template import Flag, Template, flag_words
from autotune.targets.backend import Rejection
from autotune.targets.command.beside import Beside, Located, Word
from autotune.targets.command.fixed_words import FixedWords
from autotune.targets.command.templates import FilledTemplate

if TYPE_CHECKING:
    from autotune.targets.command.table import CommandTable

FLAGS = "{flags}"
Values = Mapping[str, Value]


class Commands:
    """The command lines of one study on one input."""

    def __init__(
        self, table: "CommandTable", folder: Path, constants: Values, defaults: Values | None = None
    ) -> None:
        """The reference has no configuration, and is given the files of the `defaults`."""
        self._table = table
        self._folder = folder
        self._constants = {"python": sys.executable, **constants}
        self._defaults = defaults or {}
        self._beside = Beside(table, folder)
        build = self._beside.build(
            [Word(word.partly(self._constants)) for word in table.build or ()]
        )
        self._built_from = build.copies
        fixed = FixedWords(table, folder, self._constants, build)
        self._program = fixed.resolve(table.program, "program")
        self._build = fixed.resolve(table.build or (), "build")
        self._reference = fixed.resolve(table.reference or (), "reference")
        self._compare = [
            fixed.resolve(expectation.compare or (), f"expect[{number}].compare")
            for number, expectation in enumerate(table.expect, 1)
        ]
        self._steps = {key: fixed.resolve(words, key) for key, words in table.steps.items()}
        fixed.require_stdin()
        self.files = fixed.files
        """Every file that is named whatever the configuration, by the name that it is given."""
        words = chain(table.program, table.build or (), *table.steps.values())
        if not table.has_flags_in_template and not any(word.text == FLAGS for word in words):
            self._program.append(Template(FLAGS))

    def program(self, config: Values) -> list[str]:
        return self._run(self._program, config).words

    def build(self, config: Values) -> list[str]:
        return self.located_build(config).words

    def located_build(self, config: Values) -> Located:
        return self._beside.build(self._fill(self._build, config))

    def step(self, key: str, config: Values) -> list[str]:
        """One of the table's `steps`."""
        return self._run(self._steps[key], config).words

    def reference(self) -> list[str]:
        return self._run(self._reference, {}).words

    def compare(self, index: int, actual: Path, expected: Path) -> list[str]:
        paths = {"actual": str(actual), "expected": str(expected)}
        return [word.text for word in self._fill(self._compare[index], paths)]

    def environment(self, config: Values) -> dict[str, str]:
        """The study's variables. For an empty configuration, only those that use no parameter."""
        varying = frozenset() if config else self._table.parameter_names
        env = {name: text for name, text in self._table.env.items() if not text.names & varying}
        return fill_active(env, {**self._constants, **config})

    def stdin(self, config: Values, run_folder: Path) -> Path | None:
        """Call this once the run folder is ready. Raises `Rejection` if there is no such file."""
        if not (name := self._stdin(config)):
            return None
        for path in (run_folder / name, self._folder / name):
            if path.exists() and not path.is_dir():
                return path
        reason = f"there is no file {name} for stdin, in the run folder or beside the study"
        raise Rejection(Status.LAUNCH_FAILED, reason)

    def templates(self, config: Values) -> dict[str, FilledTemplate | Path]:
        """What `Folders.write` adds to a run folder: filled-in templates, and files to copy."""
        return self._with_templates(config, self._located(config))

    def build_files(self, config: Values) -> dict[str, FilledTemplate | Path]:
        """Like `templates`, for the build's folder."""
        return self._with_templates(config, [self.located_build(config), self._variables(config)])

    def chosen_files(self, config: Values) -> set[Path]:
        """The files beside the study that this configuration's values name."""
        chosen = set().union(*(one.chosen for one in self._located(config)))
        stdin = self._stdin(config)
        if stdin not in self.files and stdin not in self._table.templates:
            chosen |= set(filter(Path.is_file, [self._folder / stdin]))
        return chosen | self.located_build(config).chosen if self._build else chosen

    def invocation(self, config: Values) -> Hashable:
        """All that a configuration decides. Two with the same invocation are one trial."""
        values = self._table.with_placeholders(self._scope(config))
        commands = self._build, self._program, *self._steps.values()
        words = (tuple(word.text for word in self._fill(own, values)) for own in commands)
        variables = tuple(self.environment(values).items())
        return *words, variables, self._stdin(config), tuple(self._filled(values).values())

    def _stdin(self, config: Values) -> str:
        return self._table.stdin(self._scope(config)) if self._table.stdin else ""

    def _filled(self, config: Values) -> dict[str, FilledTemplate]:
        return fill_templates(self._table, self._scope(config))

    def _scope(self, config: Values) -> dict[str, Value]:
        return {**self._constants, **(config or self._defaults)}

    def _with_templates(
        self, config: Values, located: Sequence[Located]
    ) -> dict[str, FilledTemplate | Path]:
        names = sorted({Path(name) for one in located for name in one.copies})
        return {**{str(name): self._folder / name for name in names}, **self._filled(config)}

    def _located(self, config: Values) -> list[Located]:
        located = [self._variables(config)]
        for words in filter(None, (self._program, self._reference, *self._steps.values())):
            with suppress(StudyError):  # It is raised again if that command is really run.
                filled = self._fill(words, self._table.with_placeholders(self._scope(config)))
                located.append(self._beside.run(filled, self._built_from))
        return located

    def _variables(self, config: Values) -> Located:
        env, filled = self._table.env, self.environment(config)
        return self._beside.variables({n: self._word(env[n], text) for n, text in filled.items()})

    def _run(self, words: Sequence[Template | str], config: Values) -> Located:
        return self._beside.run(self._fill(words, config), self._built_from)

    def _word(self, template: Template, text: str) -> Word:
        return Word(text, template.text if template.names & self._table.parameter_names else "")

    def _fill(self, words: Sequence[Template | str], values: Values) -> list[Word]:
        scope = {**self._constants, **values}

        def fill(word: Template | str) -> Iterator[Word]:
            if isinstance(word, str):
                yield Word(word)
                return
            if word.lacks(scope) and word.is_option:
                return
            is_flags = word.text == FLAGS
            for one in flag_words(self._table.flags, scope) if is_flags else [word]:
                if (text := one(scope)) or not one.is_optional:
                    yield self._word(one, text)

        return [filled for word in words for filled in fill(word)]


def partly_filled(table: "CommandTable", flags: Sequence[Flag], scope: Values) -> list[str]:
    """Like `fill_flags`, but outside a run what only a run knows stays a placeholder."""
    words = flag_words(flags, table.with_placeholders(scope))
    return [text for word in words if (text := word.partly(scope)) or not word.is_optional]


def fill_templates(table: "CommandTable", values: Values) -> dict[str, FilledTemplate]:
    scope = {"python": sys.executable, **values}
    if table.has_flags_in_template:
        scope["flags"] = shlex.join(partly_filled(table, table.flags, scope))
    known = table.with_placeholders(scope)
    return {name: file.fill(scope, known) for name, file in table.templates.items()}
