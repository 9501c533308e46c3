"""A worker's OpenCL backend in the test's own process, which saves starting one for each case."""

import io
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from autotune.api.loading import load_study
from autotune.api.setup import _assignment
from autotune.model import Config, Request
from autotune.study.case import Case
from autotune.targets import functions
from autotune.targets.backend import Assignment
from autotune.targets.opencl.target import OpenCLTarget
from autotune.workers.child import Service


@pytest.fixture(scope="session")
def cpu():
    os.environ["PYOPENCL_NO_CACHE"] = "1"
    from autotune.targets.opencl.devices import list_devices

    return next(device for device in list_devices() if device.type == "cpu")


@dataclass
class InProcessWorker:
    assignment: Assignment

    def __post_init__(self):
        functions.ACCESSES.__init__()
        functions._load.cache_clear()
        self.service = Service(io.BytesIO())
        self.service._backend = self.assignment.target.open(self.assignment, self.service)

    def measure(self, config, **request):
        return self.service.measure(Request(Config(config), **request))[0]

    def first(self, config, **request):
        """Measures as a run does until some configuration has passed."""
        return self.measure(config, audit=True, proven=False, **request)

    def replacement(self):
        return InProcessWorker(self.assignment)


@pytest.fixture
def worker_for(project, cpu):
    def start(study, device=cpu):
        case = Case(load_study(project.write("study.toml", study)), device, {})
        work = Path(tempfile.mkdtemp(dir=project.path, prefix="work"))
        target = OpenCLTarget(case.spec.target_table)
        return InProcessWorker(_assignment(case, target, device, work))

    return start
