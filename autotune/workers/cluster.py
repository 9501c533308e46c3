"""Units on a Dask cluster. Dask only carries the calls: the tuner decides what runs where."""

import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import autotune
from autotune.errors import AutotuneError, DeviceError
from autotune.model import Device, Outcome, Request
from autotune.study.case import Case
from autotune.study.fingerprint import machine_parts
from autotune.study.load import database_files
from autotune.targets.backend import Assignment
from autotune.targets.base import Driver
from autotune.targets.selection import choose, fits
from autotune.workers import node
from autotune.workers.node import Inventory, StudyFiles
from autotune.workers.units import Unit

LOOK_EVERY_S = 1.0
PATIENCE_S = 3600.0
"""How long to wait while the cluster has no worker that fits: jobs may be in a queue."""


@contextmanager
def connect(scheduler: Any) -> Iterator[Any]:
    """`scheduler` is an address, or a client that stays the caller's."""
    try:
        import distributed
    except ImportError:
        raise AutotuneError("a cluster needs Dask: pip install distributed") from None
    if not isinstance(scheduler, str):
        yield scheduler
        return
    try:
        client = distributed.Client(scheduler, timeout=15, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError) as error:
        raise AutotuneError(f"cannot reach the scheduler {scheduler}: {error}") from None
    with client:
        yield client


class Cluster:
    """A supply of units: one for each worker, and never two on one accelerator."""

    def __init__(
        self,
        client: Any,
        driver: Driver | None,
        selectors: Sequence[str],
        note: Callable[[str], None],
    ) -> None:
        self.client = client
        self.deadline = float("inf")
        self.claimed: dict[object, str] = {}
        """For each device in use or retired, the worker that has it."""
        self._driver = driver
        self._selectors = [] if "all" in selectors else selectors
        self._note = note
        self._inventories: dict[str, Any] = {}
        self._workers: set[str] = set()
        self._refused: set[str] = set()
        self._looked = 0.0
        self._idle_since: float | None = None
        self._case: Case
        self._assign: Callable[[Device], Assignment]
        self._study: StudyFiles

    def workers(self) -> set[str]:
        if time.monotonic() - self._looked > LOOK_EVERY_S:
            self._looked = time.monotonic()
            try:
                self._workers = set(self.client.nthreads())
            except Exception as error:  # Dask reports a closed connection in many ways
                raise DeviceError(
                    f"the scheduler has gone ({error}); run again to resume"
                ) from None
        return self._workers

    def submit(self, worker: str, function: Callable[..., Any], *arguments: object) -> Any:
        return self.client.submit(function, *arguments, workers=[worker], pure=False)

    def find_device(self) -> Device:
        """The model that most of the workers have."""
        while True:
            inventories = self._inventories_taken()
            if inventories and len(inventories) + len(self._refused & self.workers()) >= len(
                self.workers()
            ):
                devices = [
                    choose(self._matching(inventory), None) for inventory in inventories.values()
                ]
                counts = Counter(device.name for device in devices)
                self._idle_since = None
                return min(devices, key=lambda device: (-counts[device.name], device.name))
            if not self.workers() - self._refused and not self.may_grow():
                raise DeviceError("the cluster has no worker with a device that fits")
            time.sleep(0.1)

    def serve(self, case: Case, assign: Callable[[Device], Assignment]) -> None:
        self._case, self._assign, self._study = case, assign, _pack(case)

    def arrivals(self) -> list["RemoteUnit"]:
        inventories, table = self._inventories_taken(), self._case.spec.target_table
        self.claimed = {
            key: worker for key, worker in self.claimed.items() if worker in self.workers()
        }
        units = []
        for worker in inventories.keys() - self.claimed.values():
            inventory, wanted = inventories[worker], machine_parts(self._case.device, table)
            same = [d for d in self._matching(inventory) if machine_parts(d, table) == wanted]
            if not same:
                self._refuse(worker, f"it has no {self._case.device.name} with the same driver")
            for device in same:
                place = device.pci_address or device.index
                key = worker if device.index is None else (inventory.host, place)
                if key not in self.claimed:
                    self.claimed[key] = worker
                    name = worker if device.index is None else f"{inventory.host} {place}"
                    assignment = self._assign(device)
                    units.append(
                        RemoteUnit(self, worker, f"{name}: {device.name}", assignment, self._study)
                    )
                    self._idle_since = None
                    break
        return units

    def may_grow(self) -> bool:
        workers = self.workers()
        if workers and workers <= {*self._refused, *self.claimed.values()}:
            return False
        if self._idle_since is None:
            self._idle_since = time.time()
            if not workers:
                self._note("Waiting for a worker to join the cluster.")
        return time.time() < min(self._idle_since + PATIENCE_S, self.deadline)

    def _matching(self, inventory: Inventory) -> list[Device]:
        wanted = self._selectors
        return [d for d in inventory.devices if not wanted or any(fits(d, one) for one in wanted)]

    def _inventories_taken(self) -> dict[str, Inventory]:
        """The workers that have answered and can take part."""
        answered = {}
        for worker in self.workers() - self._refused:
            if worker not in self._inventories:
                self._inventories[worker] = self.submit(worker, node.inventory, self._driver)
            if (
                not isinstance(self._inventories[worker], Inventory)
                and self._inventories[worker].done()
            ):
                try:
                    self._inventories[worker] = self._inventories[worker].result(timeout=30)
                except Exception as error:  # whatever a worker raises, as when it lacks autotune
                    self._refuse(worker, str(error))
            if isinstance(inventory := self._inventories[worker], Inventory):
                if inventory.version != autotune.__version__:
                    self._refuse(worker, f"it has autotune {inventory.version}")
                elif not self._matching(inventory):
                    self._refuse(worker, "it has no device that fits --device")
                else:
                    answered[worker] = inventory
        return answered

    def _refuse(self, worker: str, why: str) -> None:
        self._refused.add(worker)
        self._note(f"Not using {worker}: {why}")


class RemoteUnit(Unit):
    def __init__(
        self, cluster: Cluster, worker: str, name: str, assignment: Assignment, study: StudyFiles
    ) -> None:
        self.name = name
        self._cluster = cluster
        self._worker = worker
        self._key = uuid.uuid4().hex
        self._rotate = False
        self._opening = cluster.submit(worker, node.open_unit, self._key, assignment, study)
        self._opened = False

    def measure(self, request: Request) -> Outcome:
        if not self._opened:
            if failure := self._await(self._opening.exception):
                raise DeviceError(str(failure))
            self._opened = True
        call = self._cluster.submit(self._worker, node.measure, self._key, request, self._rotate)
        self._rotate = False
        outcome: Outcome = self._await(call.result)
        return replace(outcome, unit=self.name)

    def rotate(self) -> None:
        self._rotate = True

    def retire(self) -> None:
        with suppress(Exception):  # its worker, or the scheduler, may be gone
            self._opening.release()

    def _await(self, answer: Callable[[float], Any]) -> Any:
        """A task that is pinned to a dead worker waits for ever, so the worker is watched too."""
        while self._worker in self._cluster.workers():
            try:
                return answer(LOOK_EVERY_S)
            except TimeoutError:
                continue
            except AutotuneError:
                raise
            except Exception as error:  # a killed worker, a cancelled task, a closed client
                raise DeviceError(f"{type(error).__name__}: {error}") from None
        raise DeviceError("it has left the cluster")


def _pack(case: Case) -> StudyFiles:
    """A file that has a full path or is on the PATH is not sent. Each node needs its own."""
    folder, files = case.study.folder, {}
    for input in case.inputs:
        for _, name, path in case.spec.target_table.named_files(
            folder, {**case.constants, **input.values}
        ):
            if not Path(name).is_absolute() and path == folder / name:
                # Reading the database here would also drop this process's locks on it.
                own = {file.resolve() for file in database_files(case.study.database)}
                for file in filter(Path.is_file, (path, *path.rglob("*"))):
                    if file.resolve() in own:
                        continue
                    files[str(name / file.relative_to(path))] = (
                        file.stat().st_mode,
                        file.read_bytes(),
                    )
    return StudyFiles(case.study.written_table, files, [input.parts for input in case.inputs])
