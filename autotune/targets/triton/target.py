"""What the reading commands need to know of a Triton kernel's results."""

from autotune.study.target_table import TargetTable
from autotune.targets.base import Target


class TritonTable(TargetTable):
    key = "triton"
    brings_parameters = True

    kernel: str


class TritonTarget(Target[TritonTable]):
    table_type = TritonTable
    description = "The target is a Triton kernel, which is tuned where it is called."

    @property
    def title(self) -> str:
        return self.table.kernel
