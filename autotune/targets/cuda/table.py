"""The `[cuda]` table."""

from collections.abc import Sequence

from pydantic import Field

from autotune.errors import StudyError, suggestion
from autotune.study.fields import Name
from autotune.study.schema import Spec
from autotune.targets.cuda import language
from autotune.targets.cuda.launches import CudaLaunchPlan, CudaLaunchTable
from autotune.targets.device.table import KernelTable


class CudaTable(KernelTable):
    key = "cuda"
    suffix = ".cu"
    plan_type = CudaLaunchPlan
    most_files = 200  # The headers of a library such as CUTLASS include each other countless times.
    room_of_three = 3

    launches: Sequence[CudaLaunchTable] = Field(default_factory=list)
    constants: dict[str, Name] = Field(default_factory=dict)
    """For each `__constant__` variable, the buffer that fills it."""

    kernel_names = staticmethod(language.kernel_names)
    function_of = staticmethod(language.function_of)
    instantiated = staticmethod(language.instantiated)
    driver_may_define = staticmethod(language.driver_may_define)

    @property
    def measurements(self) -> frozenset[str]:
        return super().measurements | {"registers", "spill_bytes", "shared_bytes"}

    def check_against(self, spec: Spec) -> None:
        super().check_against(spec)
        inputs = [name for name, buffer in self.buffers.items() if buffer.role == "input"]
        for symbol, name in self.constants.items():
            if name not in inputs:
                raise StudyError(
                    f"`{name}` is not an input buffer; {suggestion(name, inputs)}",
                    f"{self.key}.constants.{symbol}",
                )
