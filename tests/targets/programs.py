"""Drives a `[command]` backend in the test's own process, as a worker would."""

import tempfile
import time
import tomllib
from pathlib import Path
from unittest.mock import patch

from autotune.model import Config, Request
from autotune.targets.backend import Assignment, Rejection, repeat
from autotune.targets.command.target import CommandTarget
from autotune.targets.host import host_device
from autotune.targets.reads import programs
from autotune.targets.registry import parse_spec

# A worker kills all of its children after a run. The tests' process has others that must live.
spares_children = patch("autotune.targets.command.process.kill_descendants", lambda: None)


class Bench:
    """The parameter is `k` unless others are given, and the first values are the baseline."""

    def __init__(self, project, table, work=None, judged_by=("time_s",), **parameters):
        parameters = parameters or {"k": list(range(10))}
        self.baseline = {name: values[0] for name, values in parameters.items()}
        self.work = work or Path(tempfile.mkdtemp(dir=project.path))
        data = {"parameters": parameters, "command": tomllib.loads(table)}
        unread = parse_spec(data).target_table
        data["command"] |= unread.read_contents(project.path, {*parameters, "n"})
        target = CommandTarget(parse_spec(data).target_table)
        if programs.why_unavailable():
            # A real worker starts long after the files were saved. In the same tick of the file
            # system's clock, they would count as written by the run.
            time.sleep(0.02)
        self.backend = target.open(
            Assignment(
                target,
                project.path,
                host_device(),
                [{"n": 1}, {"n": 2}],
                parameters,
                Config(self.baseline),
                frozenset(judged_by),
                {},
                self.work,
                60.0,
            ),
            self,
        )

    def expect(self, activity, seconds):
        pass

    def uses_merged_build(self):
        pass

    @spares_children
    def build(self, *values):
        return self.backend.build([Config({"k": k}) for k in values], alone=False)

    @spares_children
    def measure(self, k=None, **request):
        request = Request(Config(self.baseline | ({} if k is None else {"k": k})), **request)
        try:
            with self.backend.load(request) as run:
                outcome = repeat(request, run, warms_up=False)
        except Rejection as rejection:
            outcome = rejection.outcome
        return self.backend.annotate(outcome)
