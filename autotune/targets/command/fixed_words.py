"""Resolves the words of a command that are the same in every configuration.

A program runs in a clean folder, so such a word that names a file beside the study becomes that
file's full path, unless the run itself is meant to make the file. The file is in the fingerprint.

A setup or a teardown is there to make and remove files. Data that it names keeps its name in all
the run's commands, which then share a copy.
"""

import os
import shutil
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from autotune.errors import StudyError
from autotune.model import Value
from autotune.study.template import Template
from autotune.targets.command.beside import WHOLE, Located, is_under, tokens
from autotune.targets.command.windows import locate, spellings
from autotune.targets.reads.mentions import is_source

if TYPE_CHECKING:
    from autotune.targets.command.table import CommandTable

_SCRIPTS = (".py", ".sh", ".bash", ".pl", ".rb", ".js", ".lua", ".awk")


class FixedWords:
    def __init__(
        self, table: "CommandTable", folder: Path, constants: Mapping[str, Value], build: Located
    ) -> None:
        self._table = table
        self._folder = folder
        self._constants = constants
        self._build = build
        self.files: dict[str, Path] = {}
        handled = (*(table.setup or ())[1:], *(table.teardown or ())[1:])
        texts = [word.partly(constants) for word in handled]
        texts += tokens(" ".join(texts))
        self._handled = {os.path.normpath(text) for text in texts if is_under(text, WHOLE)}

    def resolve(self, words: Sequence[Template], key: str) -> list[Template | str]:
        """The words that depend on the configuration stay templates."""
        resolved: list[Template | str] = []
        for word in words:
            if not word.names <= self._constants.keys():
                resolved.append(word)
                continue
            text = word(self._constants)
            if not text and word.is_optional:
                continue
            path = self._argument(text, resolved, key) if resolved else self._executable(text, key)
            is_copied = path == self._folder / text and self._is_copied(text, key)
            # In a folder that the build works in, this may be a product of the user's own build.
            is_built = key != "build" and any(is_under(text, top) for top in self._build.worked_in)
            if path and not (is_copied and is_built):
                self.files[text] = path
            is_shared = bool(resolved) and self._is_shared(text, path, key)
            resolved.append(text if is_copied or is_shared else str(path or text))
        return resolved

    def require_stdin(self) -> None:
        table = self._table
        if not table.stdin or not table.stdin.names <= self._constants.keys():
            return
        name = table.stdin(self._constants)
        path = self._folder / name
        if not name or any(is_under(name, top) for top in (*table.files, *table.templates)):
            return
        if path.is_dir():
            raise StudyError(f"{path} is a folder; name a file", "command.stdin")
        if os.path.isfile(path):  # noqa: PTH113 (takes any text)
            self.files[name] = path
        elif not (os.path.exists(path) or table.build or table.steps):  # noqa: PTH110
            raise StudyError(
                f"there is no file {path}; `stdin` names a file beside the study, or one of "
                "`files` or `templates`, and not the text itself",
                "command.stdin",
            )

    def _is_copied(self, text: str, key: str) -> bool:
        """Whether the word means the copy of a folder that the build was given."""
        if not self._table.build or key not in ("build", "program", *self._table.steps):
            return False
        if key == "build":
            return WHOLE in self._build.copies and is_under(text, WHOLE)
        tops = {*self._build.copies, *self._table.files}
        if text.endswith(_SCRIPTS):
            tops.discard(WHOLE)  # A script needs what lies next to it, and is seldom built.
        return any(is_under(text, top) for top in tops)

    def _is_shared(self, text: str, path: Path | None, key: str) -> bool:
        """Whether the word means the copy of a file that the setup or the teardown names."""
        is_in_run = key in ("program", "reference", *self._table.steps)
        return is_in_run and os.path.normpath(text) in self._handled and not _is_code(path)

    def _in_run_folder(self, text: str) -> bool:
        table = self._table
        built = [word.text for word in table.build or ()]
        made = [name for before, name in pairwise(built) if before == "-o"]
        names = {*table.files, *table.templates, *table.read_back, *table.keep, *made}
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
        if Path(text).is_absolute() and key in self._table.steps and not _is_code(path):
            return None  # It may be a lock or a process id, which comes and goes.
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
        is_made = self._table.build and (key == "program" or key in self._table.steps)
        if is_made or any(is_under(text, top) for top in self._table.files):
            return None
        raise StudyError(f"there is no program {beside}; correct the path", f"command.{key}")


def _is_code(path: Path | None) -> bool:
    if path is None or not os.path.isfile(path):  # noqa: PTH113 (takes any text)
        return False
    return path.suffix == ".jar" or is_source(path)
