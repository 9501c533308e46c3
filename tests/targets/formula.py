"""A small target that the product knows nothing of: it evaluates formulas in place of running."""

from contextlib import contextmanager

from autotune.model import Sample, Status
from autotune.study.fields import Formula
from autotune.study.target_table import NamedFile, TargetTable, Usage
from autotune.targets.backend import Backend, Rejection
from autotune.targets.base import Target
from autotune.targets.exports import Exports


class FormulaTable(TargetTable):
    key = "formula"

    seconds: Formula
    result: Formula
    expected_in: str

    def usages(self):
        return iter([Usage("seconds", self.seconds, True), Usage("result", self.result, True)])

    def named_files(self, folder, constants):
        yield NamedFile("expected_in", self.expected_in, folder / self.expected_in)


class FormulaBackend(Backend):
    def __init__(self, assignment, table):
        self._inputs = assignment.inputs
        self._table = table
        self._expected = int((assignment.folder / table.expected_in).read_text())

    @contextmanager
    def load(self, request):
        scope = {**self._inputs[request.input], **request.config}

        def run():
            if (result := self._table.result(scope)) != self._expected:
                raise Rejection(Status.WRONG, f"gave {result}, expected {self._expected}")
            return Sample(self._table.seconds(scope))

        yield run


class FormulaExports(Exports):
    def words(self, config):
        return [f"{name}:={value}" for name, value in config.items()]


class FormulaTarget(Target):
    table_type = FormulaTable
    description = "The target is a pair of formulas."

    def exports(self, constants):
        return FormulaExports()

    def open(self, assignment, watchdog):
        return FormulaBackend(assignment, self.table)
