"""The device under test, and a backend in the test's own process, which saves starting workers."""

import io
import tempfile
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

import pytest

from autotune.api.loading import load_study
from autotune.api.setup import _assignment
from autotune.model import Config, Request
from autotune.study.case import Case
from autotune.targets import functions, registry
from autotune.targets.backend import Assignment
from autotune.targets.selection import choose
from autotune.workers.child import Service
from tests.targets.device.languages import LANGUAGE, SELECTOR


@pytest.fixture(scope="session")
def device():
    """What `TEST_DEVICE` names. If it is missing the tests fail, so that CI cannot skip them."""
    return choose(resolve_name(registry.TARGETS[LANGUAGE.table]).driver.list_devices(), SELECTOR)


@pytest.fixture(scope="session")
def cpu(device):
    return device


@dataclass
class InProcessWorker:
    assignment: Assignment

    def __post_init__(self):
        functions.ACCESSES.__init__()
        functions._load.cache_clear()
        self.service = Service(io.BytesIO())
        self.service._backend = self.assignment.target.open(self.assignment, self.service)

    def answer(self, config, **request):
        """The outcome, and whether the worker must be replaced."""
        return self.service.measure(Request(Config(config), **request))

    def measure(self, config, **request):
        return self.answer(config, **request)[0]

    def first(self, config, **request):
        """Measures as a run does until some configuration has passed."""
        return self.measure(config, audit=True, proven=False, **request)

    def replacement(self):
        return InProcessWorker(self.assignment)


@pytest.fixture
def worker_for(project, device):
    def start(study, device=device):
        case = Case(load_study(project.write("study.toml", study)), device, {})
        work = Path(tempfile.mkdtemp(dir=project.path, prefix="work"))
        target = registry.target_of(case.spec)
        return InProcessWorker(_assignment(case, target, device, work))

    return start
