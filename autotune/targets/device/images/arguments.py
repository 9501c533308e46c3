"""The images and samplers of one launch, and the copies between the images and their buffers."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar
from weakref import WeakValueDictionary

from autotune.targets.device.arguments.fitting import Doubt, MisfitError
from autotune.targets.device.arguments.forms import Argument
from autotune.targets.device.arguments.signatures import Declaration
from autotune.targets.device.arguments.values import ArgumentValue
from autotune.targets.device.buffers.guarded import GuardedBuffer
from autotune.targets.device.images.descriptions import Image
from autotune.targets.device.images.words import ImageOptions, Sampler


@dataclass(frozen=True)
class Handle:
    """An image or a sampler, as the driver takes it."""

    value: Any


class ImageMemory(Protocol):
    """The memory that an image has beside its buffer. Neither copy waits for the device."""

    def fill(self) -> None: ...

    def store(self) -> None: ...


MemoryT = TypeVar("MemoryT", bound=ImageMemory)

_IN_USE: WeakValueDictionary[Image, Any] = WeakValueDictionary()
"""Launches share an image's memory, since a plan may have hundreds of them."""


class ImageArguments(ABC, Generic[MemoryT]):
    """Each device API adds what its declarations mean, and the driver's objects."""

    def __init__(self) -> None:
        self._memory: dict[Image, MemoryT] = {}
        self._held: list[object] = []
        """A kernel does not keep its arguments alive."""

    @abstractmethod
    def _is_declared(self, declared: Declaration, argument: Argument) -> bool:
        """Whether the parameter is an image or a sampler, where the entry does not say so."""

    @abstractmethod
    def _image(
        self, declared: Declaration | None, options: ImageOptions, buffer: GuardedBuffer
    ) -> tuple[Handle, Doubt | None]: ...

    @abstractmethod
    def _sampler(self, declared: Declaration | None, sampler: Sampler) -> Handle: ...

    def takes(self, declared: Declaration | None, argument: Argument) -> bool:
        """Where the kernel declares a pointer, `image(x)` is just the buffer."""
        if argument.kind == "sampler" or (declared and self._is_declared(declared, argument)):
            return True
        return argument.kind == "image" and not (declared and declared.kind == "buffer")

    def add(
        self,
        declared: Declaration | None,
        argument: Argument,
        value: ArgumentValue,
        buffers: Mapping[str, GuardedBuffer],
    ) -> tuple[Handle, Doubt | None]:
        """Raises `MisfitError` if the kernel or the device cannot take the argument."""
        if isinstance(value, Sampler):
            return self._sampler(declared, value), None
        if argument.kind == "buffer":
            value = ImageOptions(argument.text)
        if not isinstance(value, ImageOptions):
            raise self._misfit(declared)
        return self._image(declared, value, buffers[value.buffer])

    @property
    def has_copies(self) -> bool:
        return bool(self._memory)

    def fill(self) -> None:
        """Brings the inputs, the poison and the results of earlier launches into the images."""
        for memory in self._memory.values():
            memory.fill()

    def store(self) -> None:
        """Brings what the kernel wrote to the checks, and to later launches."""
        for image, memory in self._memory.items():
            if image.is_writable:
                memory.store()

    def doubts(self, kernel: str, pointers: Collection[str]) -> Iterator[Doubt]:
        """`pointers` names the buffers that the launch takes as they are."""
        forms = Counter(image.buffer.name for image in self._memory)
        for name in sorted({image.buffer.name for image in self._memory if image.is_writable}):
            if forms[name] > 1 or name in pointers:
                yield Doubt(
                    f"`{kernel}` gets `{name}` as an image that it may write, and in another form "
                    "too. Each form has memory of its own, so a race between them is not seen, "
                    "and only the image's content is kept.",
                    always_warns=True,
                )

    def _misfit(self, declared: Declaration | None) -> MisfitError:
        return MisfitError("pass a buffer's name, or image(buffer, …)")

    def _memory_of(self, image: Image, create: Callable[[Image], MemoryT]) -> MemoryT:
        memory: MemoryT = _IN_USE.get(image) or create(image)
        self._memory[image] = _IN_USE[image] = memory
        return memory
