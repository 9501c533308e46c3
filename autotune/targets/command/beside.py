"""Brings the files and folders that a command names from beside the study to a clean folder.

Code is given by its full path, so that it finds what lies next to it, and so is a folder that is
only searched. All else is copied under the name that the command uses. The words then stay as the
user wrote them, and a word that only happens to be a file's name, or names an output, does no harm.
"""

# Paths stay strings, since any text may be asked about, and this is done for every run.
# ruff: noqa: PTH110, PTH112, PTH113, PTH118

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from autotune.errors import StudyError
from autotune.targets.command.arguments import MAKE, Argument, Role, arguments, first_command, tool
from autotune.targets.command.windows import spellings
from autotune.targets.functions import with_imports
from autotune.targets.reads.mentions import is_source

if TYPE_CHECKING:
    from autotune.targets.command.table import CommandTable

WHOLE = "."
"""The name under which all of the study's folder is copied."""
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")


class Word(NamedTuple):
    text: str
    pattern: str = ""
    """How the study writes it, if a parameter has a part in it."""


@dataclass
class Located:
    words: list[str]
    copies: set[str] = field(default_factory=set)
    """What must be copied from the study's folder, unless the command's own folder has it."""
    worked_in: set[str] = field(default_factory=set)
    """The copied folders in which the command makes its products."""
    opened: set[Path] = field(default_factory=set)
    """The user's folders that the command is given by their full paths."""
    chosen: set[Path] = field(default_factory=set)
    """The files that parameters name."""


def is_under(name: str, folder: str) -> bool:
    name, folder = os.path.normpath(name), os.path.normpath(folder)
    return not _is_outside(name) and (folder in (WHOLE, name) or name.startswith(folder + os.sep))


@lru_cache(maxsize=16)
def _relative_inputs(words: tuple[str, ...]) -> list[Argument]:
    """Those that may lie beside the study. A run asks for them several times.

    A full path must not even be looked up, since on Windows that would contact a `//host/`.
    """
    every = list(arguments(words))
    made = {os.path.normpath(one.name) for one in every if one.role is Role.OUTPUT} - {WHOLE}
    inputs = (one for one in every if one.role is not Role.OUTPUT and not Path(one.name).anchor)
    return [one for one in inputs if os.path.normpath(one.name) not in made]


def _is_outside(name: str) -> bool:
    return bool(Path(name).anchor) or os.path.normpath(name).split(os.sep)[0] == ".."  # noqa: PTH206


class Beside:
    def __init__(self, table: "CommandTable", folder: Path) -> None:
        self._table = table
        self._folder = folder
        # A compiler looks for a header next to the source first, so the two must be together.
        self._builds_templates = any(is_source(Path(os.devnull, n)) for n in table.templates)

    def run(self, words: Sequence[Word], built_from: set[str]) -> Located:
        """`built_from` are the folders that were copied for the build."""
        located = Located([word.text for word in words])
        if words and words[0].pattern and os.path.dirname(words[0].text):  # noqa: PTH120
            there = (n for n in spellings(words[0].text) if os.path.isfile(self._folder / n))
            located.words[0] = next(there, words[0].text)
        may_be_made = bool(self._table.build or self._table.setup)
        for argument in reversed(self._found(located.words)):
            index, _, name, role = argument
            path, varies = self._folder / name, bool(words[index].pattern)
            is_file = os.path.isfile(path)
            if varies and is_file:
                located.chosen.add(path)
            is_script = _is_script(located.words, argument) and is_source(path)
            is_code = is_file and (role is Role.PROGRAM or is_script)
            if _is_outside(name) or (is_code and not may_be_made):
                if is_file or varies:
                    _give_path(located.words, argument, path)
            elif tops := {top for top in built_from - {WHOLE} if is_under(name, top)}:
                located.copies |= tops
            elif is_file or (varies and os.path.normpath(name) != WHOLE):
                located.copies.update(self._with_modules(name))
        self._add_from_scripts(words, located)
        return located

    def variables(self, variables: Mapping[str, Word]) -> Located:
        located = Located([])
        for variable, word in variables.items():
            for _, _, name, _ in self._found(["", f"{variable}={word.text}"]):
                is_file = os.path.isfile(self._folder / name)
                if is_file and word.pattern:
                    located.chosen.add(self._folder / name)
                is_wanted = is_file or word.pattern or variable.endswith("PATH")
                if is_wanted and not _is_outside(name) and os.path.normpath(name) != WHOLE:
                    located.copies.add(name)
        return located

    def build(self, words: Sequence[Word]) -> Located:
        located = Located([word.text for word in words])
        script = first_command(located.words)
        command = script or located.words
        can_rewrite = not script and not self._builds_templates
        if words and (self._builds_templates or self._makes_here(command)):
            located.copies.add(WHOLE)
            located.worked_in.add(WHOLE)
        for argument in reversed(self._found(command)):
            path = self._folder / argument.name
            if not script and words[argument.word].pattern and os.path.isfile(path):
                located.chosen.add(path)
            if os.path.isdir(path):
                self._add_folder(command, argument, located, can_rewrite=can_rewrite)
            elif _is_outside(argument.name) or (can_rewrite and _is_compiled(command, argument)):
                _give_path(command, argument, path)
            else:
                located.copies.add(argument.name)
        self._add_from_scripts(words, located)
        return located

    def exists(self, text: str) -> bool:
        """Whether a word names anything beside the study."""
        return bool(self._found(["", text]))

    def _add_folder(
        self, words: list[str], argument: Argument, located: Located, *, can_rewrite: bool
    ) -> None:
        name, role = os.path.normpath(argument.name), argument.role
        path = Path(os.path.normpath(self._folder / name))
        if role is Role.PROJECT and not self._has(name, "CMakeLists.txt"):
            role = Role.INPUT
        if role is Role.WORKED_IN and _is_outside(name):
            raise StudyError(
                f"this would build in {path}, among your own files; build in a copy, with "
                f'files = {{ src = "{name}" }} and `src` in place of `{name}`',
                "command.build",
            )
        is_read = role in (Role.SEARCHED, Role.PROJECT)
        if name == WHOLE and role is Role.SEARCHED and tool(words) not in ("cp", "rsync"):
            # `-I.` has always meant the build's own folder, so both are searched.
            option = words[argument.word][: argument.start] or words[argument.word - 1]
            words[argument.word + 1 : argument.word + 1] = [f"{option}{path}"] * can_rewrite
        elif _is_outside(name) or (is_read and can_rewrite):
            _give_path(words, argument, path)
            located.opened.add(path)
        elif name != WHOLE or role is Role.PROJECT:
            located.copies.update([name, *self._reached_from(name)])
            if role is Role.WORKED_IN or name == WHOLE:
                located.worked_in.add(name)

    def _add_from_scripts(self, words: Sequence[Word], located: Located) -> None:
        """In a shell's script, only the names that a parameter has a part in count."""
        for text, pattern in words:
            if pattern and " " in text:
                for name in set(tokens(text)) - set(tokens(pattern)):
                    is_free = not _is_outside(name) and not self._is_provided(name)
                    if is_free and os.path.isfile(self._folder / name):
                        located.copies.update(self._with_modules(name))
                        located.chosen.add(self._folder / name)

    def _found(self, words: Sequence[str]) -> list[Argument]:
        found: dict[int, list[Argument]] = {}
        for one in _relative_inputs(tuple(words)):
            if not os.path.exists(os.path.join(self._folder, one.name)):
                continue
            if self._is_provided(one.name):
                continue
            # The parts of a word count only if the whole of its value names nothing.
            others = found.setdefault(one.word, [])
            if not others or others[-1].start + len(others[-1].name) < one.start:
                others.append(one)
        return [one for own in found.values() for one in own]

    def _is_provided(self, name: str) -> bool:
        table, name = self._table, os.path.normpath(name)
        if any(is_under(name, top) for top in (*table.files, *table.templates, *table.read_back)):
            return True
        return any(fnmatchcase(name, os.path.normpath(pattern)) for pattern in table.keep)

    def _has(self, folder: str, name: str) -> bool:
        """Whether a folder beside the study has this file, and the study does not supply it."""
        name = os.path.normpath(os.path.join(folder, name))
        is_there = os.path.isfile(self._folder / name) or name in self._table.templates
        return is_there and name not in self._table.files

    def _makes_here(self, words: Sequence[str]) -> bool:
        folders = [one.name for one in arguments(words) if one.role is Role.WORKED_IN]
        if tool(words) not in MAKE or set(map(os.path.normpath, folders)) - {WHOLE}:
            return False
        is_named = any(word.startswith(("-f", "--file", "--makefile")) for word in words)
        return not is_named and any(self._has(WHOLE, name) for name in _MAKEFILES)

    def _reached_from(self, folder: str) -> Iterator[str]:
        """What the folder's makefile names outside it, such as `../include`."""
        for file in (self._folder / folder / name for name in (*_MAKEFILES, "CMakeLists.txt")):
            text = file.read_text("latin-1") if os.path.isfile(file) else ""
            for step in set(re.findall(r"(?:\.\./)+\w[\w.-]*", text)):
                name = os.path.normpath(os.path.join(folder, step))
                if not _is_outside(name) and os.path.exists(self._folder / name):
                    yield name

    def _with_modules(self, name: str) -> list[str]:
        modules = with_imports(self._folder / name, set()) if name.endswith(".py") else ()
        return [name, *(str(Path(name).with_name(module.name)) for module in modules)]


def _give_path(words: list[str], argument: Argument, path: Path) -> None:
    word, end = words[argument.word], argument.start + len(argument.name)
    words[argument.word] = f"{word[: argument.start]}{path}{word[end:]}"


def _is_script(words: Sequence[str], argument: Argument) -> bool:
    """Whether it stands where an interpreter's script does, and does not look like a verb."""
    is_alone = argument.name == words[argument.word] and argument.word == 1
    return is_alone and bool(re.search(r"[./]", argument.name))


def _is_compiled(words: Sequence[str], argument: Argument) -> bool:
    is_whole = argument.name == words[argument.word] and "." in argument.name
    is_value = words[argument.word - 1].startswith("-") and not is_source(Path(argument.name))
    return argument.role is Role.PROGRAM or (is_whole and not is_value)


def tokens(text: str) -> list[str]:
    """The parts of a shell's script, or of a word such as `--out=a`, that may be names."""
    return re.findall(r"""[^\s"'<>|&;()=,]+""", text)
