"""Opens the database for a run, and records how the run ended."""

import os
import platform
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from importlib import metadata
from typing import TYPE_CHECKING, Any

import psutil

import autotune
from autotune.api.continuing import continuation
from autotune.api.options import Options
from autotune.errors import StoreError
from autotune.tuning.progress import Observer, Stopwatch
from autotune.tuning.setup import Setup

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from autotune.tuning.monitor.telemetry import SensorMonitor
    from autotune.tuning.problems.session import ProblemsSession
    from autotune.tuning.session import Session


@contextmanager
def open_session(
    setup: Setup, options: Options, observer: Observer, settings: Mapping[str, Any]
) -> Iterator["Session"]:
    """`settings` are stored with the run."""
    from autotune.store.journal import Journal
    from autotune.tuning.session import Session
    from autotune.tuning.wiring import Engine

    case, search = setup.case, setup.case.spec.search
    budget, seed = options.budget(search, case.device.type), options.seed_for(search)
    _ = case.baseline, case.space.count  # A mistake in either must not leave a database behind.
    with _database_and_sensors(setup) as (connection, sensors):
        journal = Journal(connection, case, {**settings, "trials": budget.trials}, system_facts())
        stopwatch = Stopwatch(budget.started)
        with _recording_the_end(lambda ending: journal.end(ending, stopwatch.read())):
            going_on = partial(continuation, case, options, settings.get("compare", ()))
            parts = setup, journal, budget, seed, observer, stopwatch, sensors.take, going_on
            yield Session(Engine(*parts))


@contextmanager
def open_problems(
    setup: Setup, options: Options, observer: Observer, settings: Mapping[str, Any]
) -> Iterator["ProblemsSession"]:
    """The same for a study of several problems, each of which gets a run of its own."""
    from autotune.tuning.problems.members import Members
    from autotune.tuning.problems.session import ProblemsSession

    case, search = setup.case, setup.case.spec.search
    budget, seed = options.budget(search, case.device.type), options.seed_for(search)
    with _database_and_sensors(setup) as (connection, sensors):
        stored = {**settings, "trials": budget.trials}, system_facts()
        members = Members(setup, connection, *stored, budget, seed, observer, sensors.take)
        with _recording_the_end(members.end):
            yield ProblemsSession(members)


@contextmanager
def _database_and_sensors(setup: Setup) -> Iterator[tuple["Connection", "SensorMonitor"]]:
    from autotune.store import database
    from autotune.tuning.monitor.telemetry import SensorMonitor

    case = setup.case
    durable = setup.target.capabilities(case.device).live
    with (
        database.writing(case.study.scratch or case.study.database, durable=durable) as sql,
        sql.connect() as connection,
        SensorMonitor(case.device if setup.local else None) as sensors,
    ):
        yield connection, sensors


@contextmanager
def _recording_the_end(end: Callable[[str], None]) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        with suppress(StoreError):  # The first error is the one to report.
            end("interrupted" if isinstance(error, KeyboardInterrupt) else str(error))
        raise
    end("done")


def system_facts() -> dict[str, Any]:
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
