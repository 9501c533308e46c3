"""CUDA's texture objects and surface objects, and the memory behind them."""

import re
import weakref
from functools import partial
from typing import Any

import numpy as np
from cuda.bindings import driver

from autotune.model import Device
from autotune.targets.cuda.buffers import CudaBuffer
from autotune.targets.cuda.calls import CudaError, checked
from autotune.targets.cuda.stream import Stream
from autotune.targets.cuda.texture_uses import is_used_as_texture, texture_of
from autotune.targets.device.arguments.fitting import Doubt, MisfitError
from autotune.targets.device.arguments.forms import Argument
from autotune.targets.device.arguments.signatures import Declaration
from autotune.targets.device.buffers.guarded import GuardedBuffer
from autotune.targets.device.images.arguments import Handle, ImageArguments
from autotune.targets.device.images.descriptions import AXES, Image, ImageLayout, require_sizes
from autotune.targets.device.images.words import ImageOptions, Sampler
from autotune.targets.device.plans import Launch

_ADDRESSING = {
    "none": "CLAMP",
    "clamp_to_edge": "CLAMP",
    "border": "BORDER",
    "repeat": "WRAP",
    "mirrored_repeat": "MIRROR",
}
_PITCHED_ELEMENT_BYTES = 16


class TextureMemory:
    """A CUDA array, or rows of linear memory with the pitch that textures need."""

    def __init__(self, stream: Stream, image: Image) -> None:
        assert isinstance(image.buffer, CudaBuffer)
        self._stream, self._buffer, layout = stream, image.buffer, image.layout
        if layout.pitched:
            row = row_bytes(layout), layout.sizes[1], _PITCHED_ELEMENT_BYTES
            address, pitch = checked(driver.cuMemAllocPitch(*row))
            weakref.finalize(self, driver.cuMemFree, address)
            self.resource = pitched_resource(layout, int(address), pitch)
            own = linear_side(layout, int(address), pitch)
        else:
            array = checked(driver.cuArray3DCreate(array_description(layout, image.is_writable)))
            weakref.finalize(self, driver.cuArrayDestroy, array)
            self.resource = array_resource(array)
            own = array_side(array)
        packed = linear_side(layout, image.buffer.address, row_bytes(layout))
        self._in, self._out = copy_between(layout, packed, own), copy_between(layout, own, packed)

    def fill(self) -> None:
        checked(driver.cuMemcpy3DAsync(self._in, self._stream.handle))

    def store(self) -> None:
        checked(driver.cuMemcpy3DAsync(self._out, self._stream.handle))


class Textures(ImageArguments[TextureMemory]):
    def __init__(self, stream: Stream, launch: Launch, device: Device) -> None:
        super().__init__()
        self._stream = stream
        self._launch = launch
        self._device = device

    def _is_declared(self, declared: Declaration, argument: Argument) -> bool:
        if declared.kind == "scalar" and argument.kind == "buffer":
            return is_used_as_texture(self._launch, declared)
        return declared.kind == "image"

    def _image(
        self, declared: Declaration | None, options: ImageOptions, buffer: GuardedBuffer
    ) -> tuple[Handle, Doubt | None]:
        assert declared and isinstance(buffer, CudaBuffer)
        image, doubt = texture_of(self._launch, declared, options, buffer)
        try:
            card = checked(driver.cuCtxGetDevice())
            limits = [checked(driver.cuDeviceGetAttribute(one, card)) for one in limits_of(image)]
            require_sizes(image.layout, limits, self._device.name)
            if image.layout.geometry == "1d_buffer":
                resource = linear_resource(image.layout, buffer.address)
            else:
                resource = self._memory_of(image, partial(TextureMemory, self._stream)).resource
            if image.is_writable:
                handle = checked(driver.cuSurfObjectCreate(resource))
                weakref.finalize(self, driver.cuSurfObjectDestroy, handle)
            else:
                reading = texture_description(image.layout, options.sampler or Sampler())
                handle = checked(driver.cuTexObjectCreate(resource, reading, None))
                weakref.finalize(self, driver.cuTexObjectDestroy, handle)
        except CudaError as error:
            raise MisfitError(f"the driver cannot make this image: {error}") from None
        return Handle(int(handle)), doubt

    def _sampler(self, declared: Declaration | None, sampler: Sampler) -> Handle:
        raise MisfitError("in CUDA a sampler is part of a texture, as in image(x, sampler(linear))")


def limits_of(image: Image) -> list[Any]:
    """The device's attribute for each of the image's sizes."""
    geometry, what = image.layout.geometry, "SURFACE" if image.is_writable else "TEXTURE"
    kind = geometry.upper().replace("ARRAY", "LAYERED").replace("BUFFER", "LINEAR")
    stem = f"CU_DEVICE_ATTRIBUTE_MAXIMUM_{what}{kind}{'_LINEAR' * image.layout.pitched}"
    return [getattr(driver.CUdevice_attribute, f"{stem}_{axis.upper()}") for axis in AXES[geometry]]


def row_bytes(layout: ImageLayout) -> int:
    return layout.sizes[0] * layout.channels * np.dtype(layout.stored.dtype).itemsize


def array_description(layout: ImageLayout, is_surface: bool) -> Any:
    description = driver.CUDA_ARRAY3D_DESCRIPTOR()
    description.Width, description.Height, description.Depth = _extent(layout)
    description.Format, description.NumChannels = _format(layout), layout.channels
    layered = driver.CUDA_ARRAY3D_LAYERED * layout.geometry.endswith("array")
    description.Flags = layered | driver.CUDA_ARRAY3D_SURFACE_LDST * is_surface
    return description


def array_resource(array: Any) -> Any:
    resource = driver.CUDA_RESOURCE_DESC()
    resource.resType = driver.CUresourcetype.CU_RESOURCE_TYPE_ARRAY
    resource.res.array.hArray = array
    return resource


def linear_resource(layout: ImageLayout, address: int) -> Any:
    resource = driver.CUDA_RESOURCE_DESC()
    resource.resType = driver.CUresourcetype.CU_RESOURCE_TYPE_LINEAR
    row = resource.res.linear
    row.devPtr, row.format, row.numChannels = address, _format(layout), layout.channels
    row.sizeInBytes = row_bytes(layout)
    return resource


def pitched_resource(layout: ImageLayout, address: int, pitch: int) -> Any:
    resource = driver.CUDA_RESOURCE_DESC()
    resource.resType = driver.CUresourcetype.CU_RESOURCE_TYPE_PITCH2D
    rows = resource.res.pitch2D
    rows.devPtr, rows.format, rows.numChannels = address, _format(layout), layout.channels
    rows.width, rows.height, rows.pitchInBytes = *layout.sizes, pitch
    return resource


def texture_description(layout: ImageLayout, sampler: Sampler) -> Any:
    description = driver.CUDA_TEXTURE_DESC()
    mode = getattr(driver.CUaddress_mode, f"CU_TR_ADDRESS_MODE_{_ADDRESSING[sampler.addressing]}")
    description.addressMode = [mode] * 3
    filter = "LINEAR" if sampler.filter == "linear" else "POINT"
    description.filterMode = getattr(driver.CUfilter_mode, f"CU_TR_FILTER_MODE_{filter}")
    integers = driver.CU_TRSF_READ_AS_INTEGER * (not layout.stored.is_float)
    description.flags = integers | driver.CU_TRSF_NORMALIZED_COORDINATES * sampler.normalized
    return description


def linear_side(layout: ImageLayout, address: int, pitch: int) -> dict[str, Any]:
    """One side of a copy, as the fields of the driver's description without `src` or `dst`."""
    kind, height = driver.CUmemorytype.CU_MEMORYTYPE_DEVICE, max(_extent(layout)[1], 1)
    return {"MemoryType": kind, "Device": address, "Pitch": pitch, "Height": height}


def array_side(array: Any) -> dict[str, Any]:
    return {"MemoryType": driver.CUmemorytype.CU_MEMORYTYPE_ARRAY, "Array": array}


def copy_between(layout: ImageLayout, source: dict[str, Any], target: dict[str, Any]) -> Any:
    copy, (_, height, depth) = driver.CUDA_MEMCPY3D(), _extent(layout)
    copy.WidthInBytes, copy.Height, copy.Depth = row_bytes(layout), max(height, 1), max(depth, 1)
    for prefix, side in ("src", source), ("dst", target):
        for field, value in side.items():
            setattr(copy, prefix + field, value)
    return copy


def _extent(layout: ImageLayout) -> tuple[int, int, int]:
    """An array has the size 0 along an axis that it lacks, and its layers are its depth."""
    sizes = dict(zip(AXES[layout.geometry], layout.sizes, strict=True))
    return sizes["width"], sizes.get("height", 0), sizes.get("depth", sizes.get("layers", 0))


def _format(layout: ImageLayout) -> Any:
    dtype = layout.stored.dtype
    integer = re.sub("^U", "UN", dtype.upper()).replace("INT", "SIGNED_INT")
    name = {"float32": "FLOAT", "float16": "HALF"}.get(dtype, integer)
    return getattr(driver.CUarray_format, f"CU_AD_FORMAT_{name}")
