"""What runs inside a Dask worker: the same supervised processes, over a copy of the study's files.

Every function here is sent to a worker as a task.
"""

import os
import platform
import tempfile
import threading
import weakref
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock

import autotune
from autotune.errors import DeviceError, StudyError
from autotune.model import Device, Outcome, Request
from autotune.study.fingerprint import digest, study_parts
from autotune.study.load import Study
from autotune.targets.base import Assignment
from autotune.targets.host import host_device
from autotune.workers.crew import Crew
from autotune.workers.evaluator import Measurer


@dataclass(frozen=True)
class Survey:
    host: str
    version: str
    devices: Sequence[Device]


@dataclass(frozen=True)
class Parcel:
    """The study's files that have relative paths, by those paths: permissions and content."""

    study: Study
    files: Mapping[str, tuple[int, bytes]]
    parts: Sequence[Mapping[str, str]]
    """For each input, what the driver's copies hash to."""


class Lease:
    """Dask drops a task's result when the driver goes, however it goes; that ends the station."""


_STATIONS: dict[str, tuple[Measurer, AbstractContextManager[object]]] = {}
_THIS_WORKER = threading.Lock()


def survey(opencl: bool) -> Survey:
    devices = [host_device()]
    if opencl:
        with Crew("opencl") as crew:
            devices = crew.devices()
    return Survey(platform.node(), autotune.__version__, devices)


def open_station(key: str, assignment: Assignment, parcel: Parcel) -> Lease:
    with ExitStack() as stack:
        crew = stack.enter_context(Crew(assignment.spec.kind))
        folder = _unpack(parcel, crew.work)
        study = replace(parcel.study, folder=folder)
        for constants, expected in zip(assignment.inputs, parcel.parts, strict=True):
            try:
                found = study_parts(study, constants, assignment.sources)
            except StudyError as error:
                raise DeviceError(str(error)) from None
            if sorted(found.values()) != sorted(expected.values()):
                differing = [name for name, part in found.items() if part not in expected.values()]
                raise DeviceError(f"its {', '.join(differing)} is not the same as the driver's")
        measurer = Measurer(crew, replace(assignment, folder=folder, work=crew.work))
        _STATIONS[key] = measurer, _device_lock(assignment.device)
        stack.callback(_STATIONS.pop, key)
        lease = Lease()
        weakref.finalize(lease, stack.pop_all().close)
    return lease


def measure(key: str, request: Request, in_new_process: bool) -> Outcome:
    if key not in _STATIONS:
        raise DeviceError("the worker was restarted")
    measurer, lock = _STATIONS[key]
    with lock:
        if in_new_process:
            measurer.rotate()
        return measurer.measure(request)


def _device_lock(device: Device) -> AbstractContextManager[object]:
    """Shared with any other driver on the cluster, and with one that has died in mid-trial."""
    if device.index is None:
        return _THIS_WORKER
    owner = getattr(os, "getuid", int)()
    name = f"autotune-device-{digest([owner, device.pci_address or device.index])}.lock"
    return FileLock(Path(tempfile.gettempdir()) / name)


def _unpack(parcel: Parcel, work: Path) -> Path:
    # Deep enough that paths which start with `..` stay inside the work folder.
    depth = max((Path(name).parts.count("..") for name in parcel.files), default=0)
    folder = work.joinpath(*["study"] * (depth + 1))
    folder.mkdir(parents=True)
    for name, (mode, content) in parcel.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
        (folder / name).chmod(mode | 0o600)
    return folder
