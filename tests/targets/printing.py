"""A program's backend without a worker. The program prints the file that its parameter names."""

import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import Mock

from autotune.model import Config, Outcome, Request, Status
from autotune.targets.backend import Assignment, Rejection
from autotune.targets.command.backend import CommandBackend
from autotune.targets.command.table import CommandTable
from autotune.targets.host import host_device


@dataclass
class Printer:
    """`scripts` holds a line of shell for each value of k. The first, k = 0, is the baseline."""

    folder: Path
    table: str
    scripts: list[str]
    stored: bytes | None = None
    has_baseline: bool = True

    def __post_init__(self):
        for k, script in enumerate(self.scripts):
            (self.folder / f"{k}.sh").write_text(script)
        head = f'program = ["sh", "-c", ". {self.folder}/$0.sh", "{{k}}"]\n'
        table = CommandTable.model_validate(tomllib.loads(head + self.table))
        baseline = Config({"k": 0}) if self.has_baseline else None
        work = Path(tempfile.mkdtemp(dir=self.folder))
        parameters = {"k": range(len(self.scripts))}
        assignment = Assignment(
            Mock(),
            self.folder,
            host_device(),
            [{}],
            parameters,
            baseline,
            frozenset(),
            {},
            work,
            60,
        )
        self._backend = CommandBackend(assignment, table, Mock())
        self._has_passed = False
        self.warnings = []

    def run(self, k):
        request = Request(Config({"k": k}), audit=not self._has_passed, expected=self.stored)
        try:
            with self._backend.load(request) as run:
                outcome = Outcome(Status.OK, (run(),))
            self._has_passed = True
        except Rejection as rejection:
            outcome = rejection.outcome
        outcome = self._backend.annotate(outcome)
        self.stored = outcome.expected or self.stored
        self.warnings += [w for w in outcome.warnings if w not in self.warnings]
        return outcome

    def passing(self):
        return [k for k in range(len(self.scripts)) if self.run(k).status is Status.OK]


def printer(folder, table, *outputs, **options):
    return Printer(folder, table, [f'printf "{text}\\n"' for text in outputs], **options)
