"""One OpenCL kernel with its arguments, and the event of its launch."""

from dataclasses import dataclass
from typing import Any

import pyopencl as cl

from autotune.errors import StudyError
from autotune.model import Device, Status
from autotune.targets.backend import Rejection
from autotune.targets.device.arguments.packing import OPENCL_VECTORS
from autotune.targets.device.arguments.signatures import Signature
from autotune.targets.device.images.arguments import Handle
from autotune.targets.device.kernels import Bytes, LocalMemory, NullPointer, Passed, Pointer
from autotune.targets.device.plans import Launch
from autotune.targets.opencl.buffers import OpenCLBuffer
from autotune.targets.opencl.errors import explain_launch
from autotune.targets.opencl.images import OpenCLImages

_HARMLESS = (
    cl.status_code.INVALID_WORK_GROUP_SIZE,
    cl.status_code.INVALID_WORK_ITEM_SIZE,
    cl.status_code.INVALID_GLOBAL_WORK_SIZE,
)


@dataclass(frozen=True)
class OpenCLEvent:
    event: cl.Event

    def span(self) -> tuple[int, int]:
        self.event.wait()
        return self.event.profile.start, self.event.profile.end


class OpenCLKernel:
    vector_layout = OPENCL_VECTORS

    def __init__(
        self,
        queue: cl.CommandQueue,
        kernel: cl.Kernel,
        signature: Signature,
        launch: Launch,
        device: Device,
    ) -> None:
        self._queue = queue
        self._kernel: Any = kernel
        self._launch = launch
        self._device = device
        self._local_bytes = 0
        self._regions: list[cl.Buffer] = []
        self.signature = signature
        self.images = OpenCLImages(queue, launch)
        self.argument_count = int(kernel.num_args)

    @property
    def offset_alignment(self) -> int:
        return int(self._queue.device.mem_base_addr_align) // 8

    def set_argument(self, position: int, value: Passed) -> None:
        try:
            if isinstance(value, Pointer):
                assert isinstance(value.buffer, OpenCLBuffer)
                # A kernel does not keep its arguments alive.
                self._regions.append(region := value.buffer.from_offset(value.offset))
                self._kernel.set_arg(position, region)
            elif isinstance(value, Bytes):
                if value.pointers:
                    raise StudyError("in OpenCL, a buffer must be an argument of its own")
                self._kernel.set_arg(position, value.content)
            elif isinstance(value, Handle):
                self._kernel.set_arg(position, value.value)
            elif isinstance(value, NullPointer):
                self._kernel.set_arg(position, None)
            elif isinstance(value, LocalMemory):
                self._local_bytes += value.size
                self._kernel.set_arg(position, cl.LocalMemory(value.size))
            else:
                self._kernel.set_arg(position, value)
        except cl.Error as error:
            raise StudyError(str(error)) from None

    def require_launchable(self) -> None:
        # PoCL would build a kernel with too much local memory, and then abort the process.
        asked = cl.kernel_work_group_info.LOCAL_MEM_SIZE
        needed = max(self._kernel.get_work_group_info(asked, self._queue.device), self._local_bytes)
        if needed > (limit := int(self._device.limits["local_mem_size"])):
            raise Rejection(
                Status.LAUNCH_FAILED,
                f"{self._launch.kernel} needs {needed:,} bytes of local memory, "
                f"but device.local_mem_size is {limit:,}",
            )

    def before(self) -> None:
        self.images.fill()

    def after(self) -> None:
        self.images.store()

    def enqueue(self) -> OpenCLEvent:
        sizes = self._launch.global_size, self._launch.local_size
        try:
            return OpenCLEvent(cl.enqueue_nd_range_kernel(self._queue, self._kernel, *sizes))
        except cl.Error as error:
            reason = f"{self._launch.kernel} (global {sizes[0]}, local {sizes[1]}): "
            reason += explain_launch(error)
            taints = error.code not in _HARMLESS
            raise Rejection(Status.LAUNCH_FAILED, reason, taints=taints) from None
