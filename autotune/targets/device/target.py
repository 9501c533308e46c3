"""What all targets of kernels declare to the engine."""

from collections.abc import Mapping
from typing import TypeVar

from autotune.model import Config, Device, Value
from autotune.targets.backend import Assignment
from autotune.targets.base import Target
from autotune.targets.capabilities import Capabilities, Messages
from autotune.targets.device.exports import KernelExports
from autotune.targets.device.table import KernelTable

KernelTableT = TypeVar("KernelTableT", bound=KernelTable)

BUILD_TIMEOUT_S = 120.0


class KernelTarget(Target[KernelTableT]):
    messages = Messages(
        wrong_baseline="Check `args`, the roles and the reference. For an output that is meant to "
        'be written only in part, use role = "inout"; for mere rounding, set `rtol`.'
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

    def exports(self, constants: Mapping[str, Value]) -> KernelExports:
        return KernelExports(self.table, constants)

    def program_files(self, assignment: Assignment, config: Config) -> dict[str, bytes]:
        from autotune.targets.device.building.program_files import program_files

        return program_files(assignment, self.table, config)
