"""Opens everything that measuring needs, and closes it however the run ends.

Workers take a second to start, so they are started first and the heavy imports wait until then.
"""

import os
import platform
import signal
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module, metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil

import autotune
from autotune.api.options import Options
from autotune.errors import StoreError, located
from autotune.model import Device, Evaluator, Value
from autotune.study.load import Study
from autotune.study.names import device_names
from autotune.targets.base import Assignment
from autotune.targets.host import host_device
from autotune.targets.selection import choose
from autotune.tuning.progress import Observer, Stopwatch
from autotune.workers.crew import Crew
from autotune.workers.evaluator import LocalEvaluator
from autotune.workers.farm import builders_worth, default_builders

if TYPE_CHECKING:
    from autotune.study.case import Case
    from autotune.tuning.lab import Lab

BUILD_TIMEOUTS_S = {"opencl": 120.0, "command": 3600.0}


@dataclass(frozen=True)
class Setup:
    """A study on its device, ready to be measured."""

    case: "Case"
    evaluator: Evaluator
    build_s: float
    """A guess at what building adds to each trial."""


@contextmanager
def set_up(study: Study, options: Options) -> Iterator[Setup]:
    spec, jobs, settings = study.spec, options.jobs, options.problem or {}
    with ExitStack() as stack:
        stack.enter_context(located(file=study.label))
        stack.enter_context(_stopping_cleanly())
        if spec.replay:
            yield _replay(study, settings, options.seed_for(spec.search))
            return
        crew = stack.enter_context(Crew(spec.kind))
        likely = default_builders(spec, None) if jobs is None else jobs
        on_gpu = spec.opencl and options.selector != "cpu"
        crew.warm(
            1 + min(likely, builders_worth(spec, options.trials)) * bool(on_gpu and likely > 1)
        )
        import_module("autotune.tuning.tuner")
        from autotune.study.case import Case

        case = Case(study, _device(study, crew, options.selector), settings)
        builders = default_builders(spec, case.device) if jobs is None else jobs
        crew.dismiss_spares(keep=1 + builders)
        evaluator = LocalEvaluator(crew, _assignment(case, crew.work), builders)
        build_s = (
            0.0 if not spec.opencl else 1.0 if case.device.type == "cpu" else 0.3 / max(builders, 1)
        )
        yield Setup(case, stack.enter_context(closing(evaluator)), build_s)


@contextmanager
def open_lab(
    setup: Setup, options: Options, observer: Observer, settings: Mapping[str, Any]
) -> Iterator["Lab"]:
    """`settings` are stored with the run."""
    from autotune.store import database
    from autotune.store.journal import Journal
    from autotune.tuning.lab import Lab
    from autotune.tuning.telemetry import Monitor

    case = setup.case
    budget = options.budget(case.spec.search, case.device.type)
    _ = case.baseline, case.space.count  # a mistake in either must not leave a database behind
    with (
        database.writing(case.study.database, durable=not case.spec.replay) as engine,
        engine.connect() as connection,
        Monitor(case.device) as monitor,
    ):
        journal = Journal(connection, case, {**settings, "trials": budget.trials}, _system())
        stopwatch = Stopwatch(budget.started)
        try:
            yield Lab(case, setup.evaluator, journal, budget, observer, stopwatch, monitor.take)
        except BaseException as error:
            ending = "interrupted" if isinstance(error, KeyboardInterrupt) else str(error)
            with suppress(StoreError):  # the first error is the one to tell
                journal.end(ending, stopwatch.read())
            raise
        journal.end("done", stopwatch.read())


def list_devices() -> Sequence[Device]:
    with Crew("opencl") as crew:
        return crew.devices()


def _device(study: Study, crew: Crew, selector: str | None) -> Device:
    """A program runs on this host, unless it is told of an OpenCL device."""
    if study.spec.opencl or "device" in device_names(study.spec):
        return choose(crew.devices(), selector)
    host = host_device()
    if selector in (None, "cpu") and device_names(study.spec) <= host.scope.keys():
        return host
    return choose(crew.devices(), selector)


def _assignment(case: "Case", work: Path) -> Assignment:
    return Assignment(
        spec=case.spec,
        folder=case.study.folder,
        device=case.device,
        inputs=[{**case.constants, **input.values} for input in case.inputs],
        baseline=case.baseline,
        sources=case.sources,
        work=work,
        build_timeout_s=case.spec.search.build_timeout or BUILD_TIMEOUTS_S[case.spec.kind],
    )


def _replay(study: Study, settings: Mapping[str, Value], seed: int) -> Setup:
    from autotune.formats.recording import read_recording
    from autotune.study.case import Case
    from autotune.targets.replay import ReplayEvaluator

    assert study.spec.replay
    with located(key="replay.file"):
        recording = read_recording(study.folder / study.spec.replay.file)
    device = Device(recording.device, "recording")
    case = Case(study, device, settings, recording.parameters, list(recording.entries))
    return Setup(case, ReplayEvaluator(recording, seed), build_s=0.01)


def _system() -> dict[str, Any]:
    """Enough to explain a timing later, and to tell whether this run is still alive."""
    prefixes = ("POCL_", "PYOPENCL_", "OCL_", "CUDA_", "GPU_")
    versions = {"autotune": autotune.__version__, "python": platform.python_version()}
    return {
        "host": platform.node(),
        "os": f"{platform.system()} {platform.release()}",
        "pid": os.getpid(),
        "process_started_at": psutil.Process().create_time(),
        "versions": versions | {name: metadata.version(name) for name in ("numpy", "pyopencl")},
        "environment": {k: v for k, v in os.environ.items() if k.startswith(prefixes)},
    }


@contextmanager
def _stopping_cleanly() -> Iterator[None]:
    """SIGTERM and SIGHUP act as Ctrl-C does, and a second signal cannot break the clean-up."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    numbers = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]
    before = {number: signal.getsignal(number) for number in numbers}
    # Under nohup, a closed terminal must not stop the run.
    caught = [n for n in numbers if before[n] != signal.SIG_IGN or n == signal.SIGINT]

    def stop(*_: object) -> None:
        for number in caught:
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    for number in caught:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in caught:
            signal.signal(number, before[number])
