"""These tests need an NVIDIA card. Without one they are skipped, and say so."""

import io
import tempfile
from pathlib import Path

import pytest

from autotune.api.loading import load_study
from autotune.api.setup import _assignment
from autotune.model import Config, Request
from autotune.study.case import Case
from autotune.targets import functions, registry
from autotune.targets.cuda.driver import CUDA
from autotune.workers.child import Service


@pytest.fixture(scope="session")
def card():
    return CUDA.list_devices()[0]


class Worker:
    """A worker's backend in the test's own process, which saves a context for each case."""

    def __init__(self, assignment):
        functions.ACCESSES.__init__()
        functions._load.cache_clear()
        self.service = Service(io.BytesIO())
        self.service._backend = assignment.target.open(assignment, self.service)

    def measure(self, config, **request):
        return self.service.measure(Request(Config(config), **request))[0]

    def first(self, config, **request):
        return self.measure(config, audit=True, proven=False, **request)


@pytest.fixture
def cuda_worker(project, card):
    def start(source, study, reference=""):
        project.write("k.cu", source)
        project.write("reference.py", f"import numpy as np\n{reference}\n")
        case = Case(load_study(project.write("study.toml", study)), card, {})
        work = Path(tempfile.mkdtemp(dir=project.path, prefix="work"))
        return Worker(_assignment(case, registry.target_of(case.spec), card, work))

    return start
