"""Turns a `[command]` table's word lists into the arguments of a process.

A program runs in a clean folder, so a word that names a file beside the study becomes that file's
full path, unless the run itself is meant to make the file.
"""

import os
import shutil
import sys
from collections.abc import Hashable, Mapping, Sequence
from itertools import chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from autotune.errors import StudyError
from autotune.model import Value
from autotune.study.template import Template, fill_flags
from autotune.targets.command.windows import locate, spellings

if TYPE_CHECKING:
    from autotune.targets.command.table import CommandTable

FLAGS = "{flags}"


class Commands:
    """The command lines of one study on one input."""

    def __init__(self, table: "CommandTable", folder: Path, constants: Mapping[str, Value]) -> None:
        self._table = table
        self._folder = folder
        self._constants = {"python": sys.executable, **constants}
        self.files: dict[str, Path] = {}
        """Every file that the words name, by the name that they give it."""
        self._program = self._resolve(table.program, "program")
        self._build = self._resolve(table.build or (), "build")
        self._reference = self._resolve(table.reference or (), "reference")
        self._compare = [
            self._resolve(expectation.compare or (), f"expect[{number}].compare")
            for number, expectation in enumerate(table.expect, 1)
        ]
        self._steps = {key: self._resolve(words, key) for key, words in table.steps.items()}
        if not any(
            word.text == FLAGS
            for word in chain(table.program, table.build or (), *table.steps.values())
        ):
            self._program.append(Template(FLAGS))

    def program(self, config: Mapping[str, Value]) -> list[str]:
        return self._fill(self._program, config)

    def build(self, config: Mapping[str, Value]) -> list[str]:
        return self._fill(self._build, config)

    def step(self, key: str, config: Mapping[str, Value]) -> list[str]:
        """One of the table's `steps`."""
        return self._fill(self._steps[key], config)

    def stdin(self, config: Mapping[str, Value], run_folder: Path) -> Path | None:
        return None

    def templates(self, config: Mapping[str, Value]) -> dict[str, bytes]:
        """The filled-in templates, by their names in the run folder."""
        return {}

    def invocation(self, config: Mapping[str, Value]) -> Hashable:
        """All that a configuration decides. Two with the same invocation are one trial."""
        words = [
            self.build(config),
            self.program(config),
            *(self.step(k, config) for k in self._steps),
        ]
        texts = self.environment(config), self.templates(config)
        return (*map(tuple, words), self.stdin(config, Path()), *(tuple(t.items()) for t in texts))

    def reference(self) -> list[str]:
        return self._fill(self._reference, {})

    def compare(self, index: int, actual: Path, expected: Path) -> list[str]:
        return self._fill(self._compare[index], {"actual": str(actual), "expected": str(expected)})

    def environment(self, config: Mapping[str, Value]) -> dict[str, str]:
        """The study's variables. For an empty configuration, only those that use no parameter."""
        scope = {**self._constants, **config}
        return {name: t(scope) for name, t in self._table.env.items() if t.names <= scope.keys()}

    def _fill(self, words: Sequence[Template | str], values: Mapping[str, Value]) -> list[str]:
        scope = {**self._constants, **values}
        filled = []
        for word in words:
            if isinstance(word, str):
                filled.append(word)
            elif word.text == FLAGS:
                filled += fill_flags(self._table.flags, scope)
            else:
                filled.append(word(scope))
        return filled

    def _resolve(self, words: Sequence[Template], key: str) -> list[Template | str]:
        resolved: list[Template | str] = []
        for word in words:
            if not word.names <= self._constants.keys():
                resolved.append(word)
                continue
            text = word(self._constants)
            path = self._argument(text, resolved, key) if resolved else self._executable(text, key)
            if path:
                self.files[text] = path
            resolved.append(str(path or text))
        return resolved

    def _in_run_folder(self, text: str) -> bool:
        table = self._table
        built = [word.text for word in table.build or ()]
        made = [name for before, name in pairwise(built) if before == "-o"]
        names = {*table.files, *table.read_back, *table.keep, *made}
        return os.path.normpath(text) in map(os.path.normpath, names)

    def _argument(self, text: str, before: Sequence[Template | str], key: str) -> Path | None:
        if self._in_run_folder(text) or before[-1] in ("-o", "--output"):
            return None
        # A full path may well be a log that the run writes, so it counts as one of the study's
        # files only if it is an interpreter's script or a word of the build.
        is_script = all(str(word).startswith("-") for word in before[1:])
        if Path(text).is_absolute() and not is_script and key != "build":
            return None
        path = self._folder / text
        return path if os.path.isfile(path) else None  # noqa: PTH113 (takes any text)

    def _executable(self, text: str, key: str) -> Path | None:
        if any(map(self._in_run_folder, spellings(text))):
            return None
        beside = locate(text, self._folder)
        if Path(text).name == text:
            if found := shutil.which(text):
                return Path(found).absolute()
            hint = f'write "./{text}" for the file beside the study' if beside.exists() else ""
            raise StudyError(
                f"`{text}` is not on the PATH; {hint or 'install it'}", f"command.{key}"
            )
        if beside.is_file() and os.access(beside, os.X_OK):
            return beside
        if beside.is_file():
            raise StudyError(f"{beside} is not executable; run chmod +x on it", f"command.{key}")
        if key == "program" and self._table.build:
            return None
        raise StudyError(f"there is no program {beside}; correct the path", f"command.{key}")
