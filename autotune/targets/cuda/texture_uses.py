"""Works out what kind of texture or surface a kernel takes.

To the compiler each is a 64-bit integer, so only the functions that it is given to can tell.
"""

import re
from collections.abc import Iterable

from autotune.targets.cuda.language import function_of
from autotune.targets.device.arguments.fitting import Doubt, MisfitError
from autotune.targets.device.arguments.signatures import Declaration
from autotune.targets.device.buffers.guarded import GuardedBuffer
from autotune.targets.device.building.text import words
from autotune.targets.device.images.calls import functions_given
from autotune.targets.device.images.descriptions import USUAL_ORDERS, Image, ImageLayout, layout_of
from autotune.targets.device.images.words import FUNCTIONS, ImageOptions, Sampler
from autotune.targets.device.plans import Launch

_FUNCTION = re.compile(rf"({'|'.join(FUNCTIONS)})(?:read|write|Lod|Grad|gather)?(?:<(.*)>)?")
_HANDLE = ("uint64", 1)
_PIXEL = re.compile(r"(?:u|unsigned |signed )?(float|char|short|int)([124]?)")


def texture_of(
    launch: Launch, declared: Declaration, options: ImageOptions, buffer: GuardedBuffer
) -> tuple[Image, Doubt | None]:
    """A surface is an image that is writable. Raises `MisfitError`."""
    if not _is_handle(declared):
        raise MisfitError("it is neither a texture object nor a surface object")
    calls = _calls(launch, declared)
    function = _function(declared, options, _families(calls or _all_calls(launch, declared)))
    layout = layout_of(FUNCTIONS[function], options, buffer.shape, buffer.dtype)
    _require_meaning(function, options, layout)
    is_surface = function.startswith("surf")
    reads = [call for call in calls if call[1] == function and "gather" not in call[0]]
    doubt = None if is_surface else _pixel_doubt(reads, buffer.name, layout)
    return Image(buffer, layout, is_writable=is_surface), doubt


def is_used_as_texture(launch: Launch, declared: Declaration) -> bool:
    """A typedef hides the type's name, and `#if` among the parameters hides their names too."""
    if not _is_handle(declared):
        return False
    if declared.name in words(launch.compilation.source):
        return declared.is_alias and bool(_calls(launch, declared))
    return bool(_all_calls(launch, declared))


def _is_handle(declared: Declaration) -> bool:
    element = declared.element if declared.kind == "scalar" else None
    return declared.kind == "image" or bool(element and (element.dtype, element.width) == _HANDLE)


def _calls(launch: Launch, declared: Declaration) -> list[re.Match[str]]:
    source, kernel = launch.compilation.source, function_of(launch.kernel)
    return _matches(functions_given(source, kernel, declared.name, _FUNCTION))


def _all_calls(launch: Launch, declared: Declaration) -> list[re.Match[str]]:
    """Where the parameter cannot be followed, those of the whole source that could take it."""
    start = ("surf" if _is_surface(declared) else "tex") if declared.kind == "image" else ""
    return _matches(word for word in words(launch.compilation.source) if word.startswith(start))


def _matches(names: Iterable[str]) -> list[re.Match[str]]:
    return [call for name in sorted(names) if (call := _FUNCTION.fullmatch(name))]


def _families(calls: list[re.Match[str]]) -> list[str]:
    return sorted({call[1] for call in calls})


def _is_surface(declared: Declaration) -> bool:
    return "surf" in declared.type_name.lower()


def _function(declared: Declaration, options: ImageOptions, called: list[str]) -> str:
    is_surface = _is_surface(declared)
    if function := options.function or (called[0] if len(called) == 1 else None):
        if declared.kind == "image" and function.startswith("surf") != is_surface:
            raise MisfitError(f"{function} is for a {'texture' if is_surface else 'surface'}")
        return function
    seen = f"calls {' and '.join(called)}" if called else "does not show how it is read"
    example = called[0] if called else "surf2D" if is_surface else "tex2D"
    raise MisfitError(
        f"the source {seen}, so name the function, as in image({options.buffer}, {example})"
    )


def _require_meaning(function: str, options: ImageOptions, layout: ImageLayout) -> None:
    """The driver ignores most of what does not apply, and the kernel then reads other values."""
    sampler = options.sampler or Sampler()
    if layout.order not in USUAL_ORDERS.values():
        raise MisfitError(f"CUDA has no order {layout.order}; use R, RG or RGBA")
    if layout.pitched and function != "tex2D":
        raise MisfitError(f"only tex2D reads `pitched` memory, and {function} does not")
    if function.startswith("surf") and (options.sampler or layout.stored.normalized):
        raise MisfitError(
            "a surface gives the bytes as they are; it has no sampler or `normalized`"
        )
    if function == "tex1Dfetch" and (sampler.normalized or sampler.filter == "linear"):
        raise MisfitError("tex1Dfetch takes a whole index and does not filter; remove the sampler")
    if sampler.addressing == "clamp":
        raise MisfitError(
            "`clamp` means one thing in CUDA and another in OpenCL; write `clamp_to_edge` to "
            "repeat the edge, or `border` to read zeros"
        )
    if sampler.filter == "linear" and not layout.stored.is_float:
        raise MisfitError(
            "integers cannot be filtered; use a dtype of floats, or 8 or 16 bits and `normalized`"
        )


def _pixel_doubt(calls: list[re.Match[str]], buffer: str, layout: ImageLayout) -> Doubt | None:
    """Any branch of an `#if` may be the one that is compiled, so one fitting call is enough."""
    pixels = [pixel for call in calls if (pixel := _PIXEL.fullmatch(call[2] or ""))]
    if not pixels or len(pixels) < len(calls):
        return None
    stored, head = layout.stored, f"goes to {calls[0][0]}, but `{buffer}`"
    if all((pixel[1] == "float") != stored.is_float for pixel in pixels):
        fix = "Give it the dtype that the kernel expects"
        if not stored.is_float and not stored.dtype.endswith("32"):
            fix = f"Pass image({buffer}, normalized), or give it a dtype of floats"
        read_as = "floats" if stored.is_float else "integers"
        return Doubt(f"{head} is read as {read_as}. {fix}", always_warns=True)
    if layout.channels not in (widths := [int(pixel[2] or 1) for pixel in pixels]):
        order = USUAL_ORDERS[widths[0]]
        return Doubt(f"{head} has pixels of {layout.order}. Pass image({buffer}, {order})")
    return None
