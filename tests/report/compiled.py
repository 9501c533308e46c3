"""The formula target, with figures under the names of a CUDA kernel's resources."""

from contextlib import contextmanager
from dataclasses import replace

from autotune.targets.cuda.target import CudaTarget
from tests.targets.formula import FormulaBackend, FormulaTable, FormulaTarget


class CompiledTable(FormulaTable):
    @property
    def measurements(self):
        return super().measurements | CudaTarget.resources.keys()


class CompiledBackend(FormulaBackend):
    @contextmanager
    def load(self, request):
        k = request.config["k"]
        used = {"registers": 20 * k, "spill_bytes": 8 * (k - 1), "shared_bytes": 4096 * k}
        with super().load(request) as run:
            yield lambda: replace(run(), measurements=used)


class CompiledTarget(FormulaTarget):
    table_type = CompiledTable
    resources = CudaTarget.resources

    def open(self, assignment, watchdog):
        return CompiledBackend(assignment, self.table)
