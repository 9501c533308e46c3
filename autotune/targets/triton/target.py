"""What the reading commands need to know of a Triton kernel's results."""

from collections.abc import Mapping

from autotune.model import Config, Value
from autotune.study.target_table import TargetTable
from autotune.targets.base import Target
from autotune.targets.exports import Exports


class TritonTable(TargetTable):
    key = "triton"
    brings_parameters = True

    kernel: str


class TritonExports(Exports):
    def words(self, config: Config) -> list[str]:
        """The keyword arguments of a launch without an autotuner."""
        return [f"{name}={value}" for name, value in self.variables(config).items()]

    def variables(self, config: Config) -> dict[str, str]:
        given = {name: str(value) for name, value in config.items()}
        return {name: text for name, text in given.items() if name not in ("pre_hook", "variant")}


class TritonTarget(Target[TritonTable]):
    table_type = TritonTable
    description = "The target is a Triton kernel, which is tuned where it is called."
    is_tuned_by_its_caller = True

    @property
    def title(self) -> str:
        return self.table.kernel

    def exports(self, constants: Mapping[str, Value]) -> Exports:
        return TritonExports()
