"""What a `[python]` study declares to the engine."""

from collections.abc import Mapping, Sequence

from autotune.model import Config, Device, Value
from autotune.study.schema import Spec
from autotune.targets.backend import Assignment, Backend, Watchdog
from autotune.targets.base import Driver, Target
from autotune.targets.capabilities import Building, Capabilities, Messages
from autotune.targets.exports import Exports
from autotune.targets.python.devices import CARDS_OR_HOST, HOST, HOST_AND_CARDS
from autotune.targets.python.table import COMPILING, ON_GPU, PythonTable, libraries_in

COMPILING_S = 300.0
IMPORTING_S = 5.0
"""A configuration's first call gets one of these two on top of its timeout."""


class PythonExports(Exports):
    def words(self, config: Config) -> list[str]:
        """The keyword arguments of the call."""
        return [f"{name}={value}" for name, value in config.items()]

    def variables(self, config: Config) -> dict[str, str]:
        return {name: str(value) for name, value in config.items()}


class PythonTarget(Target[PythonTable]):
    table_type = PythonTable
    description = "The target is a Python function."
    starts_programs = True
    messages = Messages(
        wrong_baseline="Check the function against its reference. For mere rounding, set `rtol`; "
        "if it draws random numbers, seed its generator inside it; if several results are right, "
        "judge them with `compare`.",
        varying_result="If the function draws random numbers, seed its generator inside it, or "
        "judge its result with `compare`.",
    )

    def __init__(self, table: PythonTable) -> None:
        super().__init__(table)
        self.driver = HOST_AND_CARDS

    @property
    def title(self) -> str | None:
        name = self.table.function.rpartition(":")[2]
        return None if name == "function" else name

    def capabilities(self, device: Device) -> Capabilities:
        return Capabilities(
            screening_runs=7,
            round_runs=3,
            tail_runs=60,
            winner_runs=5,
            cheap_winner_runs=50,
            first_timeout_s=600,
            race_overhead_s=5,
            shares_process=True,
            cheap_control_runs=True,
        )

    def building(self, device: Device | None) -> Building:
        return Building(timeout_s=COMPILING_S if self.table.uses(COMPILING) else IMPORTING_S)

    def devices_from(self, spec: Spec, selectors: Sequence[str]) -> Driver:
        """A card is the default only for code that speaks of one."""
        if "all" in selectors:
            return CARDS_OR_HOST
        values = [*spec.problem.values(), *spec.parameters.values()]
        on_gpu = self.table.uses(ON_GPU) or "cuda" in libraries_in(map(str, values))
        wants_card = list(selectors) != ["cpu"] and (on_gpu or selectors)
        return HOST_AND_CARDS if wants_card else HOST

    def exports(self, constants: Mapping[str, Value]) -> Exports:
        return PythonExports()

    def open(self, assignment: Assignment, watchdog: Watchdog) -> Backend:
        from autotune.targets.python.backend import PythonBackend

        return PythonBackend(assignment, self.table, watchdog)
