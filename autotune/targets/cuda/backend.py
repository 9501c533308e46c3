"""A `[cuda]` study inside a worker. Only a worker that measures opens the device."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cached_property

from autotune.errors import DeviceError, StudyError
from autotune.targets.backend import Assignment, Watchdog
from autotune.targets.cuda.buffers import CudaBuffer
from autotune.targets.cuda.calls import CudaError
from autotune.targets.cuda.check_source import checks_for
from autotune.targets.cuda.checker import CudaChecker
from autotune.targets.cuda.compiler import CudaCompiler
from autotune.targets.cuda.cubin import Cubin
from autotune.targets.cuda.devices import driver_version, has_room_for_contexts, open_device
from autotune.targets.cuda.kernels import CudaKernel
from autotune.targets.cuda.modules import Module, Modules
from autotune.targets.cuda.stream import Stream
from autotune.targets.cuda.struct_layouts import StructLayouts
from autotune.targets.cuda.table import CudaTable
from autotune.targets.cuda.toolkit import require_toolkit
from autotune.targets.device.arguments.signatures import all_macros
from autotune.targets.device.arguments.type_dependencies import dependencies_of
from autotune.targets.device.backend import KernelBackend
from autotune.targets.device.buffers.guarded import GuardedBuffer
from autotune.targets.device.buffers.table import compared_dtypes
from autotune.targets.device.building.programs import Built, Programs
from autotune.targets.device.building.text import words
from autotune.targets.device.plans import Launch


class CudaBackend(KernelBackend[Cubin]):
    driver_error = CudaError

    def __init__(self, assignment: Assignment, table: CudaTable, watchdog: Watchdog) -> None:
        super().__init__(assignment, table, watchdog)
        self._constants = table.constants
        self._architecture = int(assignment.device.limits["compute_capability"])
        self._modules = Modules()

    def connect(self) -> None:
        """This is only a head start, so a failure is left for the worker that measures."""
        with suppress(DeviceError, CudaError):
            _ = self._checks
            if has_room_for_contexts(self._assignment.device):
                _ = self._stream

    @cached_property
    def _programs(self) -> Programs[Cubin]:
        compiler = CudaCompiler(self._architecture, self._assignment.work)
        return Programs(compiler, self._assignment, self._watchdog, hand_over=True)

    @cached_property
    def _structs(self) -> StructLayouts:
        return StructLayouts(self._programs, self._assignment.work)

    @cached_property
    def _stream(self) -> Stream:
        with self._setting_up():
            open_device(self._assignment.device)
            return Stream()

    @cached_property
    def _checks(self) -> Cubin:
        require_toolkit(driver_version(), self._architecture)
        outputs = [self._table.buffers[name] for name in self._table.outputs]
        checks = checks_for(compared_dtypes(outputs, has_fp64=True))
        self._programs.build_ahead([checks], alone=True)  # The other workers then load this.
        return self._programs.get(checks, alone=True, from_source=False).program

    @cached_property
    def _checker(self) -> CudaChecker:
        image = self._checks.image
        return CudaChecker(self._stream, Module(image))

    def _kernel_names(self, built: Built[Cubin]) -> list[str]:
        names = [*built.program.kernels, *built.program.wrong_names]
        return [name.removesuffix(built.suffix) for name in names if name.endswith(built.suffix)]

    def _kernel(
        self, built: Built[Cubin], launch: Launch, buffers: Mapping[str, GuardedBuffer]
    ) -> CudaKernel:
        cubin = built.program
        if reason := cubin.wrong_names.get(launch.kernel):
            raise StudyError(reason, f"{launch.key}.kernel")
        module = self._modules.get(cubin.image)
        for name, buffer in self._constants.items():
            self._fill_constant(module, cubin, name, buffers[buffer])
        compiled = cubin.kernels[launch.kernel + built.suffix]
        compiled = self._structs.added_to(compiled, launch.compilation, launch.kernel)
        return CudaKernel(self._stream, module, compiled, launch, self._assignment.device)

    def _fill_constant(
        self, module: Module, cubin: Cubin, name: str, buffer: GuardedBuffer
    ) -> None:
        assert isinstance(buffer, CudaBuffer)
        key = f"{self._table.key}.constants.{name}"
        if name not in cubin.symbols:
            # Another source or another configuration may be the one that has it.
            sources = self._assignment.sources.values()
            if sources and not any(name.rpartition("::")[2] in words(text) for text in sources):
                raise StudyError("the source declares no such __constant__ variable", key)
            return
        address, size = module.variable(cubin.symbols[name])
        if buffer.nbytes > size:
            raise StudyError(
                f"`{buffer.name}` has {buffer.nbytes:,} bytes, but `{name}` holds {size:,}", key
            )
        self._stream.copy(address, buffer.address, buffer.nbytes)

    def _resources(self, built: Built[Cubin], launch: Launch) -> Mapping[str, float]:
        compiled = built.program.kernels[launch.kernel + built.suffix]
        return {
            "registers": compiled.registers,
            "spill_bytes": compiled.spill_bytes,
            "shared_bytes": compiled.shared_bytes + launch.geometry.shared_bytes,
        }

    def _deciding_macros(self, launch: Launch) -> Collection[str]:
        compilation = launch.compilation
        macros = all_macros(compilation)
        dependencies = dependencies_of(compilation.source, frozenset(self._programs.headers))
        deciding = dependencies.of_kernel(self._table.function_of(launch.kernel), macros)
        return macros.keys() & {*deciding, *words(launch.kernel)}

    def _explain_setup(self, error: Exception) -> str:
        assert isinstance(error, CudaError)
        advice = {
            "CUDA_ERROR_OUT_OF_MEMORY": "stop other programs that use its memory, or pass --jobs 0",
            "CUDA_ERROR_DEVICE_UNAVAILABLE": "it may serve one process at a time, and be in use",
        }.get(error.name)
        return super()._explain_setup(error) + (f"; {advice}" if advice else "")

    def _finish(self) -> None:
        self._stream.finish()
