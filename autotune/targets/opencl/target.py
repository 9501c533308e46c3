"""The target of an `[opencl]` study."""

from collections.abc import Mapping

import psutil

from autotune.model import Device, Value
from autotune.targets.backend import Assignment, Backend, Watchdog
from autotune.targets.base import Target
from autotune.targets.capabilities import Building, Capabilities, Messages
from autotune.targets.device.exports import KernelExports
from autotune.targets.host import MAX_BUILDERS, cores
from autotune.targets.opencl.driver import OPENCL
from autotune.targets.opencl.table import OpenCLTable

CONTEXT_BYTES = 600 * 2**20
"""What one builder's context takes, both on the host and on the device."""
BUILD_TIMEOUT_S = 120.0


class OpenCLTarget(Target[OpenCLTable]):
    table_type = OpenCLTable
    description = "The target is one or more OpenCL kernels."
    driver = OPENCL
    messages = Messages(
        wrong_baseline="Check `args`, the roles and the reference; for mere rounding, set `rtol`."
    )

    @property
    def title(self) -> str | None:
        return self.table.launches[0].kernel if self.table.launches else None

    def capabilities(self, device: Device) -> Capabilities:
        return Capabilities(
            screening_runs=7,
            round_runs=5,
            tail_runs=60,
            winner_runs=50,
            cheap_winner_runs=50,
            first_timeout_s=60,
            race_overhead_s=5,
            warms_up=True,
            shares_builds=True,
            shares_process=True,
            cheap_control_runs=True,
            noisy=device.type != "gpu",
        )

    def building(self, device: Device | None) -> Building:
        if device and device.type == "cpu":
            # Builds and kernels compete for the same cores, so they take turns.
            builders = _builders(device) if cores() >= 4 else 0
            return Building(builders, typical_s=1.0, timeout_s=BUILD_TIMEOUT_S)
        return Building(
            _builders(device), batch=6, overlaps=True, typical_s=0.3, timeout_s=BUILD_TIMEOUT_S
        )

    def exports(self, constants: Mapping[str, Value]) -> KernelExports:
        return KernelExports(self.table, constants)

    def open(self, assignment: Assignment, watchdog: Watchdog) -> Backend:
        from autotune.targets.opencl.backend import OpenCLBackend

        return OpenCLBackend(assignment, self.table, watchdog)


def _builders(device: Device | None) -> int:
    """Leaves a core to the measuring worker, and most of the memory to the study."""
    memory = psutil.virtual_memory().available // 2
    if device:
        memory = min(memory, int(device.limits["global_mem_size"]) // 4)
    return max(1, min(cores() - 1, memory // CONTEXT_BYTES, MAX_BUILDERS))
