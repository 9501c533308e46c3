"""What a target is: a plug-in that tells the engine what it needs, and makes a worker's backend.

A `Target` lives in the tuner's own process and is sent to each worker, so it holds only its table
and imports no heavy library. What runs inside the worker is its `Backend`.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Generic, Protocol, TypeVar

from autotune.model import Config, Device, Outcome, Request, Value
from autotune.study.schema import Spec
from autotune.study.target_table import TargetTable
from autotune.targets.capabilities import Building, Capabilities, Messages
from autotune.targets.exports import Exports

if TYPE_CHECKING:
    from autotune.targets.backend import Assignment, Backend, Watchdog

TableT = TypeVar("TableT", bound=TargetTable)


@dataclass(frozen=True)
class Driver:
    """A device API such as OpenCL. Only workers load one, because it can crash or hang."""

    name: str
    list_devices: Callable[[], list[Device]]
    """A worker calls this."""
    adapt_environment: Callable[[dict[str, str], Path], None]
    """Edits the environment in which workers start, given the run's work folder."""
    load: Callable[[], object]
    """Every worker calls this as it starts, to import what it will need."""


class Playback(Protocol):
    """Stored results that stand in for a device, and so need no worker."""

    @property
    def device(self) -> Device: ...

    @property
    def parameters(self) -> Mapping[str, Sequence[Value]]: ...

    @property
    def configs(self) -> Sequence[Config]: ...

    def measure(self, request: Request) -> Outcome: ...


class Target(Generic[TableT]):
    """A subclass sets `table_type` and `description`, and implements `open` or `play_back`."""

    table_type: ClassVar[type[TargetTable]]
    description: ClassVar[str]
    """One sentence for the study file's JSON Schema."""
    driver: Driver | None = None
    """The driver that this target's workers load. `autotune devices` lists those of the classes."""
    starts_programs: ClassVar[bool] = False
    """Whether its workers start other processes, which must be ended with them."""
    messages: ClassVar[Messages] = Messages()
    is_tuned_by_its_caller: ClassVar[bool] = False
    """Whether it is tuned where the user's program calls it, so that `autotune run` cannot."""
    shows_sweeps: ClassVar[bool] = False
    """Whether the report charts each parameter's values in turn, where cliffs would show."""
    report_columns: ClassVar[tuple[str, ...]] = ()
    """Measurements that the report's table of trials always shows."""
    resources: ClassVar[Mapping[str, str]] = {}
    """Measurements of what the compiled code uses, each with the words that follow its number."""

    def __init__(self, table: TableT) -> None:
        self.table = table

    @property
    def title(self) -> str | None:
        """The name of what is tuned, if the table gives a better one than the file's name."""
        return None

    def capabilities(self, device: Device) -> Capabilities:
        return Capabilities()

    def building(self, device: Device | None) -> Building:
        """`device` is None while the workers are still listing the devices."""
        return Building()

    def devices_from(self, spec: Spec, selectors: Sequence[str]) -> Driver | None:
        """The driver whose devices `--device` chooses from, or None to measure on the host."""
        return self.driver

    def exports(self, constants: Mapping[str, Value]) -> Exports:
        return Exports()

    def invocation(
        self, folder: Path, constants: Mapping[str, Value]
    ) -> Callable[[Config], Hashable] | None:
        """Gives all that a configuration decides on one input, or None if it cannot be known.

        Configurations for which the results have the same `repr` on every input are one trial.
        """
        return None

    def open(self, assignment: "Assignment", watchdog: "Watchdog") -> "Backend":
        """Called inside a worker."""
        raise NotImplementedError

    def program_files(self, assignment: "Assignment", config: Config) -> dict[str, bytes]:
        """The source that a configuration builds, by a file's name. Called inside a worker."""
        return {}

    def play_back(self, spec: Spec, folder: Path, seed: int) -> Playback | None:
        """A target that answers from stored results returns them here, and opens no backend."""
        return None
