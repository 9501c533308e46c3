"""Runs the user's own `compare` command."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from autotune.targets.command.folders import remove
from autotune.targets.command.judging import Judge
from autotune.targets.command.process import Streams, tail
from autotune.targets.command.workspace import COMPARISON_TIMEOUT_S, Workspace
from autotune.targets.processes import describe_exit


@dataclass(frozen=True)
class CompareProgram:
    workspace: Workspace
    input: int
    judge: Judge

    def objection(
        self, actual: Path, folder: Path, limit_s: float = COMPARISON_TIMEOUT_S
    ) -> str | None:
        """Runs it in `folder`, and returns what it said unless it has passed `actual`."""
        workspace, table = self.workspace, self.judge.table
        own = Path(tempfile.mkdtemp(dir=workspace.folders.root))
        try:
            expected = own / f"expected-{actual.name}"
            if table.same_as:
                constants = workspace.assignment.inputs[self.input]
                expected = workspace.assignment.folder / table.same_as(constants)
            elif table.needs_reference:
                expected.write_bytes(self.judge.expected.matched)
            argv = workspace.commands[self.input].compare(self.judge.index, actual, expected)
            streams = Streams(own / "stdout", own / "stderr")
            code = workspace.run_comparison(argv, folder, streams, limit_s)
            said = " ".join(f"{tail(streams.stdout)} {tail(streams.stderr)}".split())[-300:]
        finally:
            remove(own)
        return f"the comparison of {table.origin} {describe_exit(code)}: {said}" if code else None
