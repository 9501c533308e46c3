"""A kernel's configuration as macros and build options."""

from collections.abc import Mapping

from autotune.model import Config, Value
from autotune.study.template import fill_flags
from autotune.targets.device.table import KernelTable
from autotune.targets.exports import Exports


class KernelExports(Exports):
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
