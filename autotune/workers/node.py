"""What runs inside a Dask worker: the same supervised processes, over a copy of the study's files.

Every function here is sent to a worker as a task.
"""

import platform
import threading
import weakref
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock

import autotune
from autotune.errors import DeviceError, StudyError
from autotune.model import Device, Outcome, Request
from autotune.study.fingerprint import TRACKED, study_parts
from autotune.targets.backend import Assignment
from autotune.targets.base import Driver
from autotune.targets.host import host_device
from autotune.workers.shared_card import lock_path
from autotune.workers.supervisor import Supervisor
from autotune.workers.units import LocalUnit


@dataclass(frozen=True)
class Inventory:
    host: str
    version: str
    devices: Sequence[Device]


@dataclass(frozen=True)
class StudyFiles:
    """What a node needs of a study, beside its assignment."""

    written_table: Mapping[str, Any]
    files: Mapping[str, tuple[int, bytes]]
    """The permissions and the content of each file that has a relative path."""
    parts: Sequence[Mapping[str, str]]
    """For each input, the digests of the tuner's own copies."""


class Lease:
    """The result of `open_unit`. Dask drops it however the tuner ends, which closes the unit."""


_UNITS: dict[str, tuple[LocalUnit, AbstractContextManager[object]]] = {}
_THIS_WORKER = threading.Lock()


def inventory(driver: Driver | None) -> Inventory:
    devices = [host_device()]
    if driver:
        with Supervisor(driver) as supervisor:
            devices = supervisor.devices(driver)
    return Inventory(platform.node(), autotune.__version__, devices)


def open_unit(key: str, assignment: Assignment, study: StudyFiles) -> Lease:
    with ExitStack() as stack:
        target = assignment.target
        supervisor = stack.enter_context(Supervisor(target.driver, target.starts_programs))
        folder = _unpack(study, supervisor.work)
        for constants, expected in zip(assignment.inputs, study.parts, strict=True):
            try:
                found = study_parts(
                    target.table, study.written_table, folder, constants, assignment.sources
                )
            except StudyError as error:
                raise DeviceError(str(error)) from None
            found |= {name: part for name, part in expected.items() if part == TRACKED}
            if sorted(found.values()) != sorted(expected.values()):
                differing = [name for name, part in found.items() if part not in expected.values()]
                raise DeviceError(f"its {', '.join(differing)} is not the same as the driver's")
        unit = LocalUnit(supervisor, replace(assignment, folder=folder, work=supervisor.work))
        _UNITS[key] = unit, _device_lock(assignment.device)
        stack.callback(_UNITS.pop, key)
        lease = Lease()
        weakref.finalize(lease, stack.pop_all().close)
    return lease


def measure(key: str, request: Request, in_new_process: bool) -> Outcome:
    if key not in _UNITS:
        raise DeviceError("the worker was restarted")
    unit, lock = _UNITS[key]
    with lock:
        if in_new_process:
            unit.rotate()
        return unit.measure(request)


def _device_lock(device: Device) -> AbstractContextManager[object]:
    """Keeps out other tuners on the cluster, and the trial of one that has just died."""
    if device.index is None:
        return _THIS_WORKER
    return FileLock(lock_path(device))


def _unpack(study: StudyFiles, work: Path) -> Path:
    # The folder is so deep that paths which start with `..` stay inside the work folder.
    depth = max((Path(name).parts.count("..") for name in study.files), default=0)
    folder = work.joinpath(*["study"] * (depth + 1))
    folder.mkdir(parents=True)
    for name, (mode, content) in study.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
        (folder / name).chmod(mode | 0o600)
    return folder
