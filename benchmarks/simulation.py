"""Runs the real tuner and database against a made-up program or kernel, on a clock of its own.

A night of 17-minute runs takes a fraction of a second, and the true times are known.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, cycle
from pathlib import Path
from typing import Any
from unittest import mock

from autotune.api.options import Options
from autotune.api.running import tune
from autotune.model import Config, Device, Outcome, Request, Sample, Status
from autotune.report.findings import Findings
from autotune.study.case import Case
from autotune.study.load import Study
from autotune.targets.backend import Rejection, repeat
from autotune.targets.registry import read_spec, target_of
from autotune.targets.warming import FirstRun, Warming
from autotune.tuning.progress import Silent
from autotune.tuning.setup import Setup
from autotune.workers.build_queue import PlainQueue
from autotune.workers.evaluator import Evaluator
from autotune.workers.single_device import SingleDevice
from autotune.workers.units import Unit

Program = Callable[[Request], float | Status]
"""The seconds that a run takes, or how it fails."""
PROCESS_S = 1.0


@dataclass(frozen=True)
class Call:
    config: Config
    input: int
    seconds: float


class Machine(Unit):
    def __init__(self, program: Program, *, kernel: bool = False) -> None:
        """The runs of a `kernel` share a process, which takes a second to replace."""
        self.program = program
        self.kernel = kernel
        self.process = 0
        self.calls: list[Call] = []
        self.now = 0.0
        self.files = 0
        """A program adds to this when it leaves a new file in a cache."""
        self._warming = Warming()

    def time(self) -> float:
        return self.now

    def measure(self, request: Request) -> Outcome:
        started = self.now
        first = partial(self._warming.first_timing, request, self._first_run, self._run)
        runs = chain([] if request.input else [first], cycle([partial(self._run, request)]))
        try:
            outcome = repeat(request, lambda: next(runs)(), warms_up=self.kernel)
        except Rejection as rejection:
            outcome = rejection.outcome
        outcome = replace(outcome, elapsed_s=self.now - started, worker=f"process {self.process}")
        return self._warming.annotate(outcome)

    def rotate(self) -> None:
        if self.kernel:
            self.process += 1
            self.now += PROCESS_S

    def evaluator(self) -> Evaluator:
        return SingleDevice(self, PlainQueue())

    def _first_run(self, request: Request) -> FirstRun:
        files = self.files
        try:
            return FirstRun(self._run(request), filled=self.files > files)
        except Rejection as rejection:
            rejection.outcome = replace(rejection.outcome, filled=self.files > files)
            raise

    def _run(self, request: Request) -> Sample:
        result = self.program(request)
        limit_s = min(request.timeout_s, request.left_s, request.cut_off_s or request.timeout_s)
        seconds = 1.0 if isinstance(result, Status) else min(result, limit_s)
        self.calls.append(Call(request.config, request.input, seconds))
        self.now += seconds
        if isinstance(result, Status):
            raise Rejection(result, "as simulated")
        if result > limit_s:
            status = Status.CUT_OFF if limit_s == request.cut_off_s else Status.TIMEOUT
            raise Rejection(status, "stopped")
        return Sample(seconds, {"wall_s": seconds, "cpu_s": seconds, "rate": 1 / seconds})

    def tune(
        self,
        db: Path,
        tables: Mapping[str, Any],
        strategy: str = "exhaustive",
        confirm: bool = True,
        **options: Any,
    ) -> Findings:
        """`tables` is a study without its target; `options` are the flags of `autotune run`."""
        names, more = list(tables["parameters"]), tables.get("command", {})
        data = {**tables, **(_kernel(db.parent) if self.kernel else _program(names, more))}
        self._warming.forget()  # Each run starts new workers.
        study = Study("simulation", db.parent, db, data, read_spec(data))
        case = Case(study, Device("simulated", "gpu" if self.kernel else "cpu"), {})
        setup = Setup(case, target_of(study.spec), self.evaluator(), local=False)
        with mock.patch("autotune.tuning.budget.time", self):
            return tune(
                setup, Options(**options, started=self.now), Silent(), strategy, confirm=confirm
            )


def _program(parameters: list[str], more: Mapping[str, Any]) -> dict[str, Any]:
    command = {
        "program": ["{python}"],
        "flags": [f"{{{name}}}" for name in parameters],
        "expect": [{"equals": "right"}],
        "measure": {"rate": {"pattern": "rate (.*)"}},
    }
    return {"command": {**command, **more}}


def _kernel(folder: Path) -> dict[str, Any]:
    (folder / "simulated.cl").write_text("kernel void simulated(global int *y) { y[0] = k; }")
    (folder / "simulated.py").write_text("def reference(): ...")
    table = {
        "source": "simulated.cl",
        "reference": "simulated.py:reference",
        "buffers": {"y": {"dtype": "int32", "shape": 1, "role": "output"}},
        "launches": [{"kernel": "simulated", "args": ["y"], "global": [1]}],
    }
    return {"opencl": table}
