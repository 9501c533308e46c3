"""One CUDA kernel with its arguments.

It is launched as a graph that also records an event on each side. The device then has all three
before it starts, so the time that the host takes to launch is not between the events.
"""

import math
import weakref
from typing import Any

import numpy as np
from cuda.bindings import driver

from autotune.errors import StudyError
from autotune.model import Device, Status
from autotune.targets.backend import Rejection
from autotune.targets.cuda.buffers import CudaBuffer
from autotune.targets.cuda.calls import CudaError, checked
from autotune.targets.cuda.cubin import CompiledKernel
from autotune.targets.cuda.limits import grid_and_block, require_fit
from autotune.targets.cuda.modules import Module
from autotune.targets.cuda.stream import Parameters, Stream
from autotune.targets.cuda.textures import Textures
from autotune.targets.device.arguments.packing import CUDA_VECTORS
from autotune.targets.device.images.arguments import Handle
from autotune.targets.device.kernels import Bytes, LocalMemory, NullPointer, Passed, Pointer
from autotune.targets.device.plans import Launch

PORTABLE_CLUSTER = 8
_HARMLESS = (
    "CUDA_ERROR_INVALID_VALUE",
    "CUDA_ERROR_INVALID_CLUSTER_SIZE",
    "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES",
    "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE",
)


class CudaKernel:
    """It serves as the event of its own last launch too."""

    vector_layout = CUDA_VECTORS
    offset_alignment = 1

    def __init__(
        self,
        stream: Stream,
        module: Module,
        compiled: CompiledKernel,
        launch: Launch,
        device: Device,
    ) -> None:
        self._stream = stream
        self._module = module
        self._compiled = compiled
        self._launch = launch
        self._device = device
        self.signature = compiled.signature
        self.images = Textures(stream, launch, device)
        self.argument_count = len(compiled.parameter_sizes)
        self._parameters = Parameters(self.argument_count)
        self._start, self._end = (
            self._owned(driver.cuEventCreate(0), driver.cuEventDestroy) for _ in range(2)
        )
        self._graph: Any = None

    def set_argument(self, position: int, value: Passed) -> None:
        if isinstance(value, LocalMemory):
            raise StudyError("CUDA has no such argument; give the launch `shared = bytes`")
        if isinstance(value, Handle):
            value = np.uint64(value.value)
        if isinstance(value, Pointer):
            value = _address(value)
        elif isinstance(value, NullPointer):
            value = np.uint64(0)
        content = value.tobytes() if isinstance(value, np.generic) else _with_addresses(value)
        if len(content) != (size := self._compiled.parameter_sizes[position]):
            raise StudyError(f"that is {len(content)} bytes, but the kernel takes {size}")
        self._parameters.set(position, content)

    def require_launchable(self) -> None:
        require_fit(self._launch, self._compiled, self._device)
        try:
            self._graph = self._capture(self._function())
        except CudaError as error:
            grid, block = grid_and_block(self._launch)
            reason = f"{self._launch.kernel} (grid {grid}, block {block}): {error}"
            taints = error.name not in _HARMLESS
            raise Rejection(Status.LAUNCH_FAILED, reason, taints=taints) from None

    def before(self) -> None:
        self.images.fill()

    def after(self) -> None:
        self.images.store()

    def enqueue(self) -> "CudaKernel":
        checked(driver.cuGraphLaunch(self._graph, self._stream.handle))
        return self

    def span(self) -> tuple[int, int]:
        self._stream.finish()
        start_ms = checked(driver.cuEventElapsedTime(self._stream.origin, self._start))
        length_ms = checked(driver.cuEventElapsedTime(self._start, self._end))
        return round(start_ms * 1e6), round(start_ms * 1e6) + round(length_ms * 1e6)

    def _function(self) -> Any:
        """Lifts the limits that a kernel must opt out of."""
        function, geometry = self._module.function(self._compiled.symbol), self._launch.geometry
        names = driver.CUfunction_attribute
        if geometry.shared_bytes:
            dynamic = names.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
            allowed = checked(driver.cuFuncGetAttribute(dynamic, function))
            if geometry.shared_bytes > allowed:
                checked(driver.cuFuncSetAttribute(function, dynamic, geometry.shared_bytes))
        if math.prod(geometry.cluster or ()) > PORTABLE_CLUSTER:
            large = names.CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED
            checked(driver.cuFuncSetAttribute(function, large, 1))
        if geometry.cooperative:
            self._require_resident(function)
        return function

    def _require_resident(self, function: Any) -> None:
        """Blocks that wait for each other would hang unless all of them run at once."""
        blocks, threads = map(math.prod, grid_and_block(self._launch))
        occupancy = driver.cuOccupancyMaxActiveBlocksPerMultiprocessor
        each = checked(occupancy(function, threads, self._launch.geometry.shared_bytes))
        if blocks > (most := each * int(self._device.limits["max_compute_units"])):
            raise Rejection(
                Status.LAUNCH_FAILED,
                f"{self._launch.kernel} is a cooperative launch of {blocks:,} blocks, "
                f"but only {most:,} can run at once",
            )

    def _capture(self, function: Any) -> Any:
        stream, config = self._stream.handle, self._config()
        external = driver.CUevent_record_flags.CU_EVENT_RECORD_EXTERNAL
        mode = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
        checked(driver.cuStreamBeginCapture(stream, mode))
        try:
            checked(driver.cuEventRecordWithFlags(self._start, stream, external))
            checked(driver.cuLaunchKernelEx(config, function, self._parameters.address, 0))
            checked(driver.cuEventRecordWithFlags(self._end, stream, external))
        finally:
            ended = driver.cuStreamEndCapture(stream)
        graph = self._owned(ended, driver.cuGraphDestroy)
        ready = self._owned(driver.cuGraphInstantiate(graph, 0), driver.cuGraphExecDestroy)
        checked(driver.cuGraphUpload(ready, stream))
        return ready

    def _config(self) -> Any:
        geometry, (grid, block) = self._launch.geometry, grid_and_block(self._launch)
        config, attributes = driver.CUlaunchConfig(), []
        config.gridDimX, config.gridDimY, config.gridDimZ = grid
        config.blockDimX, config.blockDimY, config.blockDimZ = block
        config.sharedMemBytes, config.hStream = geometry.shared_bytes, self._stream.handle
        if geometry.cluster:
            attributes.append(cluster := driver.CUlaunchAttribute())
            cluster.id = driver.CUlaunchAttributeID.CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION
            sizes = cluster.value.clusterDim
            sizes.x, sizes.y, sizes.z = geometry.cluster
        if geometry.cooperative:
            attributes.append(cooperative := driver.CUlaunchAttribute())
            cooperative.id = driver.CUlaunchAttributeID.CU_LAUNCH_ATTRIBUTE_COOPERATIVE
            cooperative.value.cooperative = 1
        config.attrs, config.numAttrs = attributes, len(attributes)
        return config

    def _owned(self, returned: tuple[Any, ...], destroy: Any) -> Any:
        """The handle that a call has made, which is destroyed with this object."""
        handle = checked(returned)
        weakref.finalize(self, destroy, handle)
        return handle


def _address(pointer: Pointer) -> np.uint64:
    assert isinstance(pointer.buffer, CudaBuffer)
    return np.uint64(pointer.buffer.address + pointer.offset)


def _with_addresses(value: Bytes) -> bytes:
    content = bytearray(value.content)
    for start, pointer in value.pointers.items():
        content[start : start + 8] = _address(pointer).tobytes()
    return bytes(content)
