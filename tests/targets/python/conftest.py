"""Measures what a call of `tune` stands for in the test's own process, which saves the workers."""

import gc
import inspect
import os
from contextlib import ExitStack

import pytest

import autotune
from autotune.api.function.writing import written_out
from autotune.api.setup import _assignment
from autotune.study.case import Case
from autotune.targets import registry
from autotune.targets.python.devices import HOST
from tests.targets.device.conftest import InProcessWorker


class FunctionWorker(InProcessWorker):
    def outcome(self, way, **request):
        """As the search measures a configuration whose only parameter is `way`."""
        return self.measure({"way": way}, min_runs=4, max_runs=4, **request)

    def reason(self, way, **request):
        """Why it is rejected, or None."""
        return self.outcome(way, **request).reason

    def warnings(self, way):
        return " ".join(self.outcome(way, audit=True).warnings)


@pytest.fixture
def worker_for(monkeypatch):
    """Takes the function, the values of its parameter `way`, and any keywords of `tune`."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", os.environ.get("CUDA_VISIBLE_DEVICES", "0"))
    monkeypatch.setattr("sys.dont_write_bytecode", True)

    def start(function, ways, **keywords):
        bound = inspect.signature(autotune.tune).bind(function, {"way": list(ways)}, **keywords)
        bound.apply_defaults()
        call, (device,) = stack.enter_context(written_out(bound.arguments)), HOST.list_devices()
        case = Case(call.study(call.folder / "unused.sqlite", names_db=False), device, {})
        (work := call.folder / "work").mkdir()
        worker = FunctionWorker(_assignment(case, registry.target_of(case.spec), device, work))
        stack.callback(worker.service._backend._caller.settings.switch_to, None)
        return worker

    with ExitStack() as stack:
        yield start
    gc.unfreeze()
