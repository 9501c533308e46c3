"""The target of an `[opencl]` study."""

import psutil

from autotune.model import Device
from autotune.targets.backend import Assignment, Backend, Watchdog
from autotune.targets.capabilities import Building
from autotune.targets.device.target import BUILD_TIMEOUT_S, KernelTarget
from autotune.targets.host import MAX_BUILDERS, cores
from autotune.targets.opencl.driver import OPENCL
from autotune.targets.opencl.table import OpenCLTable

CONTEXT_BYTES = 600 * 2**20
"""What one builder's context takes, both on the host and on the device."""


class OpenCLTarget(KernelTarget[OpenCLTable]):
    table_type = OpenCLTable
    description = "The target is one or more OpenCL kernels."
    driver = OPENCL

    def building(self, device: Device | None) -> Building:
        if device and device.type == "cpu":
            # Builds and kernels compete for the same cores, so they take turns.
            builders = _builders(device) if cores() >= 4 else 0
            return Building(builders, typical_s=1.0, timeout_s=BUILD_TIMEOUT_S)
        return Building(
            _builders(device), batch=6, overlaps=True, typical_s=0.3, timeout_s=BUILD_TIMEOUT_S
        )

    def open(self, assignment: Assignment, watchdog: Watchdog) -> Backend:
        from autotune.targets.opencl.backend import OpenCLBackend

        return OpenCLBackend(assignment, self.table, watchdog)


def _builders(device: Device | None) -> int:
    """Leaves a core to the measuring worker, and most of the memory to the study."""
    memory = psutil.virtual_memory().available // 2
    if device:
        memory = min(memory, int(device.limits["global_mem_size"]) // 4)
    return max(1, min(cores() - 1, memory // CONTEXT_BYTES, MAX_BUILDERS))
