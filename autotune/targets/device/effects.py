"""Points out the parameters that change neither a kernel's code nor its launches."""

from collections.abc import Hashable

from autotune.model import Config
from autotune.targets.audit import idle_parameters
from autotune.targets.backend import Assignment, Rejection
from autotune.targets.device.plans import plan
from autotune.targets.device.table import KernelTable


def idle_warnings(assignment: Assignment, table: KernelTable, working: Config) -> list[str]:
    def effect(config: Config) -> Hashable:
        try:
            return repr(plan(assignment, table, config, 0))
        except Rejection:
            return None

    idle = idle_parameters(assignment.parameters, working, effect)
    return [f"{name} changes neither the kernel nor its launches." for name in idle]
