"""An image is a view of a buffer. This works out its sizes and its format from the buffer's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from autotune.targets.device.arguments.fitting import MisfitError
from autotune.targets.device.buffers.guarded import GuardedBuffer
from autotune.targets.device.images.words import CHANNEL_TYPES, ORDERS, ChannelType, ImageOptions

AXES = {
    "1d": ("width",),
    "1d_buffer": ("width",),
    "1d_array": ("width", "layers"),
    "2d": ("width", "height"),
    "2d_array": ("width", "height", "layers"),
    "3d": ("width", "height", "depth"),
}
"""The sizes that each geometry has."""
USUAL_ORDERS = {1: "R", 2: "RG", 4: "RGBA"}


@dataclass(frozen=True)
class ImageLayout:
    geometry: str
    sizes: tuple[int, ...]
    """In the order of `AXES`, which is the reverse of a shape's."""
    order: str
    channel_type: str
    pitched: bool = False

    @property
    def channels(self) -> int:
        return ORDERS[self.order]

    @property
    def stored(self) -> ChannelType:
        return CHANNEL_TYPES[self.channel_type]


@dataclass(frozen=True)
class Image:
    """What a kernel is given as an argument."""

    buffer: GuardedBuffer
    layout: ImageLayout
    is_writable: bool
    """Whether the kernel may write to it, so that it must be copied back to the buffer."""


@lru_cache(maxsize=256)
def layout_of(
    geometry: str, options: ImageOptions, shape: tuple[int, ...], dtype: np.dtype[Any]
) -> ImageLayout:
    """Raises `MisfitError` if the buffer cannot be such an image."""
    channel_type = _channel_type(options, dtype)
    # A complex number is two channels, and a wide integer may hold several narrow ones.
    parts = dtype.itemsize // np.dtype(CHANNEL_TYPES[channel_type].dtype).itemsize
    count, sizes = math.prod(shape) * parts, _sizes(geometry, options, shape, parts)
    channels, left_over = divmod(count, math.prod(sizes))
    if channels == 3 and not left_over:
        raise MisfitError(
            f"`{options.buffer}` has 3 channels, but devices have images of 1, 2 or 4; pad each "
            "pixel to 4 numbers"
        )
    order = options.order or USUAL_ORDERS.get(channels)
    if left_over or not order or ORDERS[order] != channels:
        wanted = f"{ORDERS[options.order]} ({options.order})" if options.order else "1, 2 or 4"
        hint = "" if options.sizes else f". The shape must be {_shape_text(geometry)}"
        raise MisfitError(
            f"`{options.buffer}` holds {count:,} numbers for {' x '.join(map(str, sizes))} pixels, "
            f"but a pixel has {wanted}{hint}"
        )
    return ImageLayout(geometry, sizes, order, channel_type, options.pitched)


def require_sizes(layout: ImageLayout, limits: Sequence[int], device: str) -> None:
    for axis, size, limit in zip(AXES[layout.geometry], layout.sizes, limits, strict=True):
        if size > limit:
            raise MisfitError(
                f"its {axis} would be {size:,}, but {device} allows {limit:,} at most; give the "
                "image other sizes, or make the problem smaller"
            )


def _channel_type(options: ImageOptions, dtype: np.dtype[Any]) -> str:
    name, part = options.buffer, np.empty(0, dtype).real.dtype
    if options.channel_type:
        stored = CHANNEL_TYPES[options.channel_type]
        is_packed = dtype.kind == "u" and dtype.itemsize > np.dtype(stored.dtype).itemsize
        if options.normalized and not stored.normalized:
            raise MisfitError(f"CL_{options.channel_type} is not `normalized`; keep one of them")
        if part != stored.dtype and not is_packed:
            raise MisfitError(f'`{name}` holds {dtype}; give it dtype = "{stored.dtype}"')
        return options.channel_type
    for channel_type, stored in CHANNEL_TYPES.items():
        if stored == (part.name, options.normalized):
            return channel_type
    fitting = [own.dtype for own in CHANNEL_TYPES.values() if own.normalized == options.normalized]
    what = "a `normalized` image" if options.normalized else "an image"
    raise MisfitError(f"`{name}` holds {dtype}, but {what} holds one of {', '.join(fitting)}")


def _sizes(
    geometry: str, options: ImageOptions, shape: tuple[int, ...], parts: int
) -> tuple[int, ...]:
    axes = AXES[geometry]
    spelled = f"image({options.buffer}, {', '.join(f'{axis}=…' for axis in axes)})"
    if options.sizes:
        if len(options.sizes) != len(axes):
            raise MisfitError(f"give it the sizes of {spelled}")
        return options.sizes
    if geometry == "1d_buffer":  # It is read by index, as a pointer is, whatever the shape.
        has_channels = len(shape) > 1 and shape[-1] in USUAL_ORDERS and not options.order
        shape = (math.prod(shape[:-1]), shape[-1]) if has_channels else (math.prod(shape),)
    if len(shape) not in (len(axes), len(axes) + 1):
        raise MisfitError(
            f"`{options.buffer}` has the shape {list(shape)}; give it the shape "
            f"{_shape_text(geometry)}, or pass {spelled}"
        )
    width, *others = reversed(shape[: len(axes)])
    if options.order and len(shape) == len(axes) and width * parts % ORDERS[options.order] == 0:
        width = width * parts // ORDERS[options.order]  # The last axis holds the channels too.
    return (width, *others)


def _shape_text(geometry: str) -> str:
    axes = ", ".join(reversed(AXES[geometry]))
    return f"[{axes}] or [{axes}, channels]"
