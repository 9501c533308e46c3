"""Opens the database for a run, and records how the run ended."""

import os
import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import metadata
from typing import TYPE_CHECKING, Any

import psutil

import autotune
from autotune.api.options import Options
from autotune.api.setup import Setup
from autotune.errors import StoreError
from autotune.tuning.progress import Observer, Stopwatch

if TYPE_CHECKING:
    from autotune.tuning.lab import Lab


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
        Monitor(case.device if setup.local else None) as monitor,
    ):
        journal = Journal(connection, case, {**settings, "trials": budget.trials}, _system())
        stopwatch = Stopwatch(budget.started)
        try:
            yield Lab(
                case,
                setup.evaluator,
                journal,
                budget,
                observer,
                stopwatch,
                monitor.take,
                setup.local,
            )
        except BaseException as error:
            ending = "interrupted" if isinstance(error, KeyboardInterrupt) else str(error)
            with suppress(StoreError):  # the first error is the one to tell
                journal.end(ending, stopwatch.read())
            raise
        journal.end("done", stopwatch.read())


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
