"""An `[opencl]` study inside a worker."""

import warnings
from collections.abc import Collection, Mapping
from functools import cached_property

import pyopencl as cl

from autotune.targets.backend import Assignment, Watchdog
from autotune.targets.device.backend import KernelBackend
from autotune.targets.device.buffers.guarded import GuardedBuffer
from autotune.targets.device.buffers.table import compared_dtypes
from autotune.targets.device.building.programs import Built, Programs
from autotune.targets.device.plans import Launch
from autotune.targets.opencl.checker import OpenCLChecker
from autotune.targets.opencl.compiler import OpenCLCompiler
from autotune.targets.opencl.devices import open_device
from autotune.targets.opencl.errors import explain_launch, explain_setup
from autotune.targets.opencl.kernels import OpenCLKernel
from autotune.targets.opencl.signatures import Signatures
from autotune.targets.opencl.table import OpenCLTable


class OpenCLBackend(KernelBackend[cl.Program]):
    driver_error = cl.Error

    def __init__(self, assignment: Assignment, table: OpenCLTable, watchdog: Watchdog) -> None:
        super().__init__(assignment, table, watchdog)
        warnings.simplefilter("ignore", cl.CompilerWarning)
        with self._setting_up():
            self._context, _ = open_device(assignment.device)
        self._signatures = Signatures(self._programs, lambda: self._queue, assignment.work)

    @cached_property
    def _programs(self) -> Programs[cl.Program]:
        compiler = OpenCLCompiler(self._context, self._assignment.work)
        # Asking PoCL for a binary costs more than building the program a second time.
        hand_over = self._assignment.device.type != "cpu"
        return Programs(compiler, self._assignment, self._watchdog, hand_over)

    @cached_property
    def _queue(self) -> cl.CommandQueue:
        profiling = cl.command_queue_properties.PROFILING_ENABLE
        return cl.CommandQueue(self._context, properties=profiling)

    @cached_property
    def _checker(self) -> OpenCLChecker:
        outputs = [self._table.buffers[name] for name in self._table.outputs]
        has_fp64 = bool(self._assignment.device.limits["has_fp64"])
        return OpenCLChecker(self._queue, compared_dtypes(outputs, has_fp64=has_fp64))

    def _kernel_names(self, built: Built[cl.Program]) -> list[str]:
        names = str(built.program.get_info(cl.program_info.KERNEL_NAMES)).split(";")
        names = list(filter(None, names))
        return [name.removesuffix(built.suffix) for name in names if name.endswith(built.suffix)]

    def _kernel(
        self, built: Built[cl.Program], launch: Launch, buffers: Mapping[str, GuardedBuffer]
    ) -> OpenCLKernel:
        kernel = cl.Kernel(built.program, launch.kernel + built.suffix)
        signature = self._signatures.get(launch, kernel, built.suffix)
        return OpenCLKernel(self._queue, kernel, signature, launch, self._assignment.device)

    def _deciding_macros(self, launch: Launch) -> Collection[str]:
        return self._signatures.deciding_macros(launch)

    def _finish(self) -> None:
        self._queue.finish()

    def _explain_setup(self, error: Exception) -> str:
        assert isinstance(error, cl.Error)
        return explain_setup(error, self._assignment.device)

    def _explain_launch(self, error: Exception) -> str:
        assert isinstance(error, cl.Error)
        return explain_launch(error)
