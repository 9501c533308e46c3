"""How a target words a configuration for each format that a winner is exported in."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from autotune.formats.c_types import macro
from autotune.formats.winner import c_literal
from autotune.model import Config, Value
from autotune.study.template import Flag


class ExportedFile(NamedTuple):
    content: bytes
    mode: int
    is_source: Callable[[Path], bool]
    """Tells whether a file is the template that this was made from."""


class WholeCommand(NamedTuple):
    words: list[str]
    stdin: str
    """The file that it reads, if any."""
    varies: bool
    """Whether a parameter is in these, and not only in the command's variables."""


class Exports:
    """By default each parameter becomes a macro, as it does in a kernel."""

    flags: Sequence[Flag] = ()
    """The study's own wording of a command line, by which `autotune import` reads a log."""
    has_programs = False
    """Whether the `files` format gives `Target.program_files`, and not `files`."""

    def words(self, config: Config) -> list[str]:
        """The words of the `cmdline` and `boinc` formats."""
        return [f"-D{name}={value}" for name, value in self.variables(config).items()]

    def variables(self, config: Config) -> dict[str, str]:
        """The content of the `env` format."""
        return {name: macro(value) for name, value in config.items()}

    def environment(self, config: Config) -> dict[str, str]:
        """The variables that must be set for `words` to give what was measured."""
        return {}

    def command(self, config: Config) -> WholeCommand | None:
        """What a user would type, where `words` alone would not tell the configuration."""
        return None

    def macros(self, config: Config) -> dict[str, str]:
        """The content of the `header` format. Text becomes a string literal."""
        return {name: c_literal(value) for name, value in config.items()}

    def option_macros(self, config: Config) -> dict[str, str]:
        """What the `header` format adds for the build options. A name may have parameters."""
        return {}

    def files(self, config: Config) -> dict[str, ExportedFile]:
        """The content of the `files` format, by each file's name."""
        return {}

    def warnings(self, format: str, parameters: Mapping[str, Sequence[Value]]) -> list[str]:
        return []
