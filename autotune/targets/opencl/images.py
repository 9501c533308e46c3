"""OpenCL's images and samplers."""

import re
from collections import Counter
from dataclasses import replace
from functools import lru_cache, partial

import pyopencl as cl

# `enqueue_copy` knows no one-dimensional images.
from pyopencl._cl import (
    _enqueue_copy_buffer_to_image,
    _enqueue_copy_image_to_buffer,
    _enqueue_read_image,
    _enqueue_write_image,
)

from autotune.targets.device.arguments.fitting import Doubt, MisfitError
from autotune.targets.device.arguments.forms import Argument
from autotune.targets.device.arguments.signatures import Declaration
from autotune.targets.device.buffers.guarded import GuardedBuffer
from autotune.targets.device.building.text import code
from autotune.targets.device.images.arguments import Handle, ImageArguments
from autotune.targets.device.images.calls import functions_given
from autotune.targets.device.images.descriptions import (
    AXES,
    Image,
    ImageLayout,
    layout_of,
    require_sizes,
)
from autotune.targets.device.images.words import ORDERS, ImageOptions, Sampler
from autotune.targets.device.plans import Launch
from autotune.targets.opencl.buffers import OpenCLBuffer

_TYPE = re.compile(r"(?:(?:__)?(\w+_only|read_write)\s+)?(?:image(\dd\w*)|sampler)_t")
FUNCTION = re.compile(r"(read|write)_image(f|h|i|ui)")
_ARGB = 0x10B7
"""pyopencl has no name for it."""
_ORDERS = {name: _ARGB if name == "ARGB" else getattr(cl.channel_order, name) for name in ORDERS}
_ACCESS: dict[object, str] = {
    cl.kernel_arg_access_qualifier.READ_ONLY: "read_only",
    cl.kernel_arg_access_qualifier.WRITE_ONLY: "write_only",
    cl.kernel_arg_access_qualifier.READ_WRITE: "read_write",
}
_LOST_IN_TYPEDEFS = {"Portable Computing Language": ("image", "sampler"), "Oclgrind": ("sampler",)}
"""These drivers know such an argument by its type's name, and otherwise pass other bytes."""
_LIMITS = {
    "1d": ("image2d_max_width",),
    "1d_buffer": ("image_max_buffer_size",),
    "1d_array": ("image2d_max_width", "image_max_array_size"),
    "2d": ("image2d_max_width", "image2d_max_height"),
    "2d_array": ("image2d_max_width", "image2d_max_height", "image_max_array_size"),
    "3d": ("image3d_max_width", "image3d_max_height", "image3d_max_depth"),
}


class OpenCLImage:
    def __init__(self, queue: cl.CommandQueue, image: Image) -> None:
        assert isinstance(image.buffer, OpenCLBuffer)
        self._queue, self._buffer, layout = queue, image.buffer, image.layout
        width, height, depth = (*layout.sizes, 1, 1)[:3]
        region = width, height, depth
        self._box = (0, 0, 0), region
        flags = cl.mem_flags.READ_WRITE if image.is_writable else cl.mem_flags.READ_ONLY
        _require_supported(queue, layout, flags)
        description = cl.ImageDescriptor()
        description.image_type = _type(layout)
        description.shape = region
        description.array_size = layout.sizes[-1] if layout.geometry.endswith("array") else 0
        is_row = layout.geometry == "1d_buffer"
        self._storage = cl.Buffer(queue.context, flags, image.buffer.nbytes) if is_row else None
        description.buffer = self._storage
        # NVIDIA's driver refuses a copy between a buffer and an array of one-dimensional images.
        self._on_host = bytearray(image.buffer.nbytes) if layout.geometry == "1d_array" else None
        self.handle = cl.Image(queue.context, flags, _format(layout), desc=description)
        self.fill()  # A driver that refuses the copy says so here, and no configuration is blamed.

    def fill(self) -> None:
        whole, start = self._buffer.whole, self._buffer.guard
        if self._storage:  # PoCL 3 crashes in a copy between a buffer and such an image.
            size = self._buffer.nbytes
            cl.enqueue_copy(self._queue, self._storage, whole, byte_count=size, src_offset=start)
        elif self._on_host:
            cl.enqueue_copy(self._queue, self._on_host, whole, src_offset=start)
            _enqueue_write_image(self._queue, self.handle, *self._box, self._on_host)
        else:
            _enqueue_copy_buffer_to_image(self._queue, whole, self.handle, start, *self._box)

    def store(self) -> None:
        whole, start = self._buffer.whole, self._buffer.guard
        if self._storage:
            size = self._buffer.nbytes
            cl.enqueue_copy(self._queue, whole, self._storage, byte_count=size, dst_offset=start)
        elif self._on_host:
            _enqueue_read_image(self._queue, self.handle, *self._box, self._on_host)
            cl.enqueue_copy(self._queue, whole, self._on_host, dst_offset=start)
        else:
            _enqueue_copy_image_to_buffer(self._queue, self.handle, whole, *self._box, start)


class OpenCLImages(ImageArguments[OpenCLImage]):
    def __init__(self, queue: cl.CommandQueue, launch: Launch) -> None:
        super().__init__()
        self._queue = queue
        self._launch = launch

    def _is_declared(self, declared: Declaration, argument: Argument) -> bool:
        return bool(self._type_of(declared))

    def _image(
        self, declared: Declaration | None, options: ImageOptions, buffer: GuardedBuffer
    ) -> tuple[Handle, Doubt | None]:
        told = self._type_of(declared)
        if not (declared and told and told[2]):
            raise self._misfit(declared)
        self._refuse_lost_typedef(declared, "image")
        access, geometry = told.groups()
        if geometry not in AXES:
            raise MisfitError("a study cannot pass depth images or multi-sample images")
        if options.sampler:
            raise MisfitError("in OpenCL a sampler is an argument of its own, or in the source")
        if options.function or options.pitched:
            raise MisfitError(f"`{options.function or 'pitched'}` is a word for CUDA; remove it")
        layout = layout_of(geometry, options, buffer.shape, buffer.dtype)
        image = Image(buffer, layout, is_writable=access != "read_only")
        try:
            memory = self._memory_of(image, partial(OpenCLImage, self._queue))
        except cl.Error as error:
            raise MisfitError(f"the driver cannot make this image: {error}") from None
        source = self._launch.compilation.source
        called = functions_given(source, self._launch.kernel, declared.name, FUNCTION)
        return Handle(memory.handle), function_doubt(called, buffer.name, layout)

    def _sampler(self, declared: Declaration | None, sampler: Sampler) -> Handle:
        told = self._type_of(declared)
        if declared and (told[2] if told else not declared.is_alias):
            raise self._misfit(declared)
        self._refuse_lost_typedef(declared, "sampler")
        _require_images(self._queue.device)
        name = "clamp" if sampler.addressing == "border" else sampler.addressing
        addressing = getattr(cl.addressing_mode, name.upper())
        filter = getattr(cl.filter_mode, sampler.filter.upper())
        self._held.append(cl.Sampler(self._queue.context, sampler.normalized, addressing, filter))
        return Handle(self._held[-1])

    def _refuse_lost_typedef(self, declared: Declaration | None, kind: str) -> None:
        platform = self._queue.device.platform.name
        if declared and declared.is_alias and kind in _LOST_IN_TYPEDEFS.get(platform, ()):
            raise MisfitError(
                f"{platform} cannot pass {kind}s through a typedef; use #define in its place, or "
                "another driver"
            )

    def _misfit(self, declared: Declaration | None) -> MisfitError:
        if not declared:
            return MisfitError("the driver does not tell what kind of image it is")
        if not (told := self._type_of(declared)):
            return MisfitError("it is neither an image nor a sampler")
        if not told[2]:
            return MisfitError("pass a sampler, such as sampler(clamp_to_edge, nearest)")
        return super()._misfit(declared)

    def _type_of(self, declared: Declaration | None) -> re.Match[str] | None:
        """The access and the geometry. For a typedef, a driver tells only the source's name."""
        if not declared or not (declared.is_alias or declared.kind == "image"):
            return None
        meanings = _typedefs(self._launch.compilation.source) if declared.is_alias else {}
        return _TYPE.fullmatch(meanings.get(declared.type_name, declared.type_name))


def with_access(declared: Declaration, kernel: cl.Kernel, position: int) -> Declaration:
    """Puts an image's access qualifier before its type, where drivers mostly leave it out."""
    if declared.kind != "image" or declared.type_name == "sampler_t":
        return declared
    access = _ACCESS.get(kernel.get_arg_info(position, cl.kernel_arg_info.ACCESS_QUALIFIER))
    type_name = f"{access} {declared.type_name.split()[-1]}" if access else declared.type_name
    return replace(declared, type_name=type_name)


def function_doubt(called: frozenset[str], buffer: str, layout: ImageLayout) -> Doubt | None:
    """The function for another channel type has an undefined result, and no driver says so.

    Any branch of an `#if` may be the one that is compiled, so one fitting call is enough.
    """
    stored = layout.stored
    endings = ("f", "h") if stored.is_float else ("ui",) if stored.dtype[0] == "u" else ("i",)
    for verb in ("read", "write"):
        own = sorted(name for name in called if name.startswith(verb))
        if own and not any(f"{verb}_image{ending}" in own for ending in endings):
            fix = "Give it the dtype that the kernel expects"
            if own[0][-1] in "fh" and not stored.dtype.endswith("32"):
                fix = f"Pass image({buffer}, normalized), or give it a dtype of floats"
            return Doubt(
                f"goes to {own[0]}, whose result is undefined for `{buffer}` as "
                f"CL_{layout.channel_type}, which needs {verb}_image{endings[0]}. {fix}",
                always_warns=True,
            )
    return None


@lru_cache(maxsize=16)
def _typedefs(source: str) -> dict[str, str]:
    """A name that has two meanings, under an `#if`, is left out."""
    found = set(re.findall(r"\btypedef\s+([^;{}]*?)\s*(\w+)\s*;", code(source)))
    counts = Counter(name for _, name in found)
    return {name: text for text, name in found if counts[name] == 1}


def _require_images(device: cl.Device) -> None:
    if not device.image_support:
        raise MisfitError(f"{device.name.strip()} has no images; use another device")


def _require_supported(queue: cl.CommandQueue, layout: ImageLayout, flags: cl.mem_flags) -> None:
    device, wanted = queue.device, _format(layout)
    _require_images(device)
    limits = [getattr(device, name) for name in _LIMITS[layout.geometry]]
    require_sizes(layout, limits, device.name.strip())
    offered = {
        one.channel_order
        for one in cl.get_supported_image_formats(queue.context, flags, _type(layout))
        if one.channel_data_type == wanted.channel_data_type
    }
    if wanted.channel_order not in offered:
        orders = [name for name, order in _ORDERS.items() if order in offered]
        raise MisfitError(
            f"{device.name.strip()} has no such image of CL_{layout.order} and "
            f"CL_{layout.channel_type}; "
            + (f"use one of {', '.join(orders)}" if orders else "use another dtype or device")
        )


def _type(layout: ImageLayout) -> cl.mem_object_type:
    kind: cl.mem_object_type = getattr(cl.mem_object_type, f"IMAGE{layout.geometry.upper()}")
    return kind


def _format(layout: ImageLayout) -> cl.ImageFormat:
    return cl.ImageFormat(_ORDERS[layout.order], getattr(cl.channel_type, layout.channel_type))
