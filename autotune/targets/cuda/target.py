"""The target of a `[cuda]` study."""

from collections.abc import Mapping
from typing import ClassVar

import psutil

from autotune.model import Device
from autotune.targets.backend import Assignment, Backend, Watchdog
from autotune.targets.capabilities import Building
from autotune.targets.cuda.driver import CUDA
from autotune.targets.cuda.table import CudaTable
from autotune.targets.device.target import BUILD_TIMEOUT_S, KernelTarget
from autotune.targets.host import MAX_BUILDERS, cores

COMPILER_BYTES = 400 * 2**20
"""The host memory of one builder. It needs none on the device."""


class CudaTarget(KernelTarget[CudaTable]):
    table_type = CudaTable
    description = "The target is one or more CUDA kernels."
    driver = CUDA
    resources: ClassVar[Mapping[str, str]] = {
        "registers": "registers",
        "spill_bytes": "bytes spilled",
        "shared_bytes": "bytes of shared memory",
    }

    def building(self, device: Device | None) -> Building:
        room = psutil.virtual_memory().available // 2 // COMPILER_BYTES
        builders = max(1, min(cores() - 1, room, MAX_BUILDERS))
        return Building(builders, batch=6, overlaps=True, typical_s=0.3, timeout_s=BUILD_TIMEOUT_S)

    def open(self, assignment: Assignment, watchdog: Watchdog) -> Backend:
        from autotune.targets.cuda.backend import CudaBackend

        return CudaBackend(assignment, self.table, watchdog)
