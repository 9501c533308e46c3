"""Measures what a call of `tune_kernel` stands for in the test's own process, which is quicker."""

import inspect
from contextlib import contextmanager

import autotune
from autotune.api.kernel.writing import written_out
from autotune.api.setup import _assignment
from autotune.study.case import Case
from autotune.targets import registry
from tests.targets.device.conftest import InProcessWorker


def written(*args, **keywords):
    bound = inspect.signature(autotune.tune_kernel).bind(*args, **keywords)
    bound.apply_defaults()
    return written_out(bound.arguments)


@contextmanager
def worker_for_call(device, *args, **keywords):
    with written(*args, **keywords) as call:
        case = Case(call.study(call.folder / "unused.sqlite", names_db=False), device, {})
        (work := call.folder / "work").mkdir()
        yield InProcessWorker(_assignment(case, registry.target_of(case.spec), device, work))
