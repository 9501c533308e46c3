"""A kernel's configuration as macros and build options."""

import re
from collections.abc import Mapping, Sequence

from autotune.formats.winner import c_literal
from autotune.model import Config, Value
from autotune.study.template import fill_flags
from autotune.targets.device.building.options import defined_macros
from autotune.targets.device.table import KernelTable
from autotune.targets.exports import Exports


def option_macros(options: Sequence[str]) -> dict[str, str]:
    """Each `-D` becomes its macro, and the other options one string for the host's build call."""
    others = [word for word in options if not word.startswith("-D")]
    quoted = (re.sub(r"^(-I|-include )(.*\s.*)", r'\1"\2"', word) for word in others)
    string = {"AUTOTUNE_BUILD_OPTIONS": c_literal(" ".join(quoted))} if others else {}
    return defined_macros(options) | string


class KernelExports(Exports):
    has_programs = True

    def __init__(self, table: KernelTable, constants: Mapping[str, Value]) -> None:
        self._table = table
        self._constants = constants
        self.flags = table.flags

    def words(self, config: Config) -> list[str]:
        scope = {**self._constants, **config}
        if self.flags:
            return fill_flags(self.flags, scope)
        return [*super().words(config), *fill_flags(self._table.options, scope)]

    def variables(self, config: Config) -> dict[str, str]:
        return self.macros(config)

    def macros(self, config: Config) -> dict[str, str]:
        """Text is not quoted, because it was C code when it was measured."""
        return self._table.macros(config, self._constants)

    def option_macros(self, config: Config) -> dict[str, str]:
        return option_macros(self._table.build_options({**self._constants, **config}))
