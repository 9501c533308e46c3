"""What a device API provides to launch one kernel, and what it is given as arguments."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from autotune.targets.device.arguments.packing import VectorLayout
from autotune.targets.device.arguments.signatures import Signature
from autotune.targets.device.buffers.guarded import GuardedBuffer
from autotune.targets.device.images.arguments import Handle, ImageArguments


@dataclass(frozen=True)
class LocalMemory:
    size: int
    """In bytes."""


@dataclass(frozen=True)
class Pointer:
    buffer: GuardedBuffer
    offset: int = 0
    """In bytes, from 0 to the buffer's size."""


@dataclass(frozen=True)
class NullPointer:
    pass


@dataclass(frozen=True)
class Bytes:
    """A vector or a struct."""

    content: bytes
    pointers: Mapping[int, Pointer]
    """Each is found under the offset at which its address belongs."""


Passed = np.generic | Bytes | LocalMemory | Pointer | NullPointer | Handle


class Event(Protocol):
    def span(self) -> tuple[int, int]:
        """Waits for the launch, and gives its start and its end in nanoseconds of the device."""


class Kernel(Protocol):
    """The kernel of one launch, in a program that has been built."""

    @property
    def argument_count(self) -> int: ...

    @property
    def signature(self) -> Signature: ...

    @property
    def vector_layout(self) -> VectorLayout: ...

    @property
    def offset_alignment(self) -> int:
        """The offset of a `Pointer` must be a multiple of this many bytes."""

    @property
    def images(self) -> ImageArguments[Any]: ...

    def set_argument(self, position: int, value: Passed) -> None:
        """Raises `StudyError` if the driver refuses it."""

    def require_launchable(self) -> None:
        """Raises `Rejection` if it asks more than the device has. All arguments are set by now."""

    def before(self) -> None:
        """Enqueues what must precede each launch and is not timed: the copies into its images."""

    def enqueue(self) -> Event:
        """Returns without waiting for the device. Raises `Rejection`."""

    def after(self) -> None:
        """Enqueues what must follow each launch and is not timed: the copies out of its images."""
