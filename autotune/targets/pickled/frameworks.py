"""Pickles what array libraries and compilers would lose or refuse. None of them is imported here.

Plain pickling makes a view contiguous and parts it from the arrays that share its memory, which
changes both a function's speed and its result.
"""

import inspect
import linecache
import operator
import sys
from importlib import import_module
from typing import Any

import numpy as np

Reduced = tuple[Any, tuple[Any, ...]]
_TRITON_FUNCTIONS = ("JITFunction", "InterpretedFunction")
_TRITON_OPTIONS = ("do_not_specialize", "do_not_specialize_on_alignment", "debug", "noinline")
_CUPY_KERNELS = ("ElementwiseKernel", "ReductionKernel", "ufunc", "Fusion", "_JitRawKernel")
_CUPY_CACHES = (
    *("_elementwise_kernel_memo", "_params_type_memo", "_kernel_memo", "_routine_cache"),
    *("_memo", "_cache", "_cached_codes", "new_fusion"),
)
SMALL_BYTES = 64 * 2**20
"""A contiguous view takes the array that it is part of along, unless that is far larger."""


def compiled_parts(value: Any) -> Reduced | None:
    """How to make a function of Numba, Triton or `torch.compile` again, from its Python code."""
    if type(value).__module__.startswith("numba.") and hasattr(value, "_reduce_states"):
        return _from_states, (value._reduce_class(), value._reduce_states())
    kind = type(value)
    if kind.__module__.startswith("triton.") and kind.__name__ in _TRITON_FUNCTIONS:
        given = getattr(value, "kwargs", vars(value))
        options = {name: given[name] for name in _TRITON_OPTIONS if name in given}
        return _from_source, (value.fn, (inspect.getsource(value.fn), options))
    if inspect.isfunction(value) and "_torchdynamo_orig_callable" in vars(value):
        cells = dict(zip(value.__code__.co_freevars, value.__closure__ or (), strict=True))
        if "self" in cells:  # This is the decorator, which torch can pickle with its options.
            original = vars(value)["_torchdynamo_orig_callable"]
            return operator.call, (cells["self"].cell_contents, original)
    return None


def aliased_class(value: Any) -> Reduced | None:
    """A class of an extension that its module offers under another name, as torch's enums are."""
    if not type(value).__name__.startswith("pybind11_type"):
        return None
    module = sys.modules.get(value.__module__)
    if module is None or getattr(module, value.__qualname__, None) is value:
        return None
    names = [name for name, member in vars(module).items() if member is value]
    return (getattr, (module, names[0])) if names else None


def jitted_parts(value: Any) -> tuple[Any, ...] | None:
    """JAX's own pickling drops a function's signature, which names its arguments."""
    if type(value).__name__ != "PjitFunction":
        return None
    reduced = value.__reduce_ex__(4)
    return None if isinstance(reduced, str) else (*reduced[:3], None, None, _restore_jitted)


def cupy_kernel_parts(value: Any) -> tuple[Any, ...] | None:
    """A kernel as it was before its first call. CuPy would pickle the addresses of its code."""
    kind = type(value)
    if kind.__name__ not in _CUPY_KERNELS or not kind.__module__.startswith(("cupy.", "cupyx.")):
        return None
    caches = [getattr(value, name, None) for name in _CUPY_CACHES]

    def fresh(part: Any) -> Any:
        if any(part is cache for cache in caches):
            return {} if isinstance(part, dict) else None
        if kind.__name__ == "_JitRawKernel" and inspect.isfunction(part):
            return _Block(_with_source, (part, inspect.getsource(part)))
        return part

    make, arguments, state, *rest = value.__reduce_ex__(4)
    if isinstance(state, dict):
        return make, arguments, {name: fresh(part) for name, part in state.items()}, *rest
    return make, arguments, tuple(map(fresh, state)), *rest


def _restore_jitted(function: Any, state: dict[str, Any]) -> None:
    function.__setstate__(state)
    function.__wrapped__ = state["fun"]


def _from_states(kind: Any, states: dict[str, Any]) -> Any:
    return kind._rebuild(**states)


def _from_source(function: Any, details: tuple[str, dict[str, Any]]) -> Any:
    source, options = details
    return import_module("triton").jit(_with_source(function, source), **options)


def _with_source(function: Any, source: str) -> Any:
    """Triton and CuPy compile a function's text, which a notebook keeps in no file."""
    name = f"<{function.__name__} {id(function)}>"
    linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name
    function.__code__ = function.__code__.replace(co_filename=name, co_firstlineno=1)
    return function


class Views:
    """Reduces each array to its place in a block of memory, and each block only once."""

    def __init__(self) -> None:
        self._blocks: dict[tuple[str, int], _Block] = {}

    def reduce(self, value: Any) -> Reduced | None:
        kind = type(value)
        if kind is np.ndarray:
            return _numpy_parts(value)
        if (kind.__module__, kind.__name__) == ("torch", "Tensor"):
            return self._torch_parts(value)
        if (kind.__module__, kind.__name__) == ("cupy", "ndarray"):
            return self._cupy_parts(value)
        return None

    def _torch_parts(self, tensor: Any) -> Reduced | None:
        torch = import_module("torch")
        is_dense = tensor.layout is torch.strided and not (tensor.is_quantized or tensor.is_nested)
        if not is_dense or tensor.is_meta or tensor.is_conj() or tensor.is_neg():
            return None
        storage, device = tensor.untyped_storage(), tensor.device
        key = str(device), storage.data_ptr()
        if key not in self._blocks:
            content = torch.empty(0, dtype=torch.uint8, device=device).set_(storage).cpu().numpy()
            # A worker sees only the card that it measures on, so the card's number is dropped.
            self._blocks[key] = _Block(_torch_block, (content, device.type))
        layout = tensor.storage_offset(), tuple(tensor.shape), tensor.stride()
        return _torch_view, (self._blocks[key], tensor.dtype, layout, tensor.requires_grad)

    def _cupy_parts(self, array: Any) -> Reduced | None:
        cupy, memory = import_module("cupy"), array.data.mem
        if not array.size or not memory.size:
            return None
        key = "cupy", memory.ptr
        if key not in self._blocks:
            with array.device:
                whole = cupy.ndarray(memory.size, np.uint8, cupy.cuda.MemoryPointer(memory, 0))
                self._blocks[key] = _Block(cupy.asarray, (whole.get(),))
        layout = array.data.ptr - memory.ptr, array.shape, array.strides
        return _cupy_view, (self._blocks[key], array.dtype, layout)


class _Block:
    def __init__(self, make: Any, arguments: tuple[Any, ...]) -> None:
        self._reduced = make, arguments

    def __reduce__(self) -> Reduced:
        return self._reduced


def owner_of(view: Any) -> Any:
    """The contiguous array of plain data whose memory a numpy array lies in, or None."""
    owner = inner = view
    while (inner := getattr(inner, "base", None)) is not None:
        owner = inner if isinstance(inner, np.ndarray) else owner
    is_plain = type(owner) is np.ndarray and not owner.dtype.hasobject and owner.flags.forc
    return owner if is_plain else None


def _numpy_parts(view: Any) -> Reduced | None:
    if (owner := owner_of(view)) is None or owner is view or not view.size:
        return None
    if view.flags.forc and owner.nbytes > max(SMALL_BYTES, 4 * view.nbytes):
        return None
    layout = view.ctypes.data - owner.ctypes.data, view.shape, view.strides
    return _numpy_view, (owner, view.dtype, layout, view.flags.writeable)


def _numpy_view(owner: Any, dtype: Any, layout: Any, writeable: bool) -> Any:
    offset, shape, strides = layout
    view: Any = np.ndarray(shape, dtype, owner.ravel("K").view(np.uint8), offset, strides)
    view.flags.writeable = writeable and owner.flags.writeable
    return view


def _torch_block(content: Any, device: str) -> Any:
    return import_module("torch").tensor(content, device=device)


def _torch_view(block: Any, dtype: Any, layout: Any, requires_grad: bool) -> Any:
    view = block.new_empty(0, dtype=dtype).set_(block.untyped_storage(), *layout)
    return view.requires_grad_(requires_grad)


def _cupy_view(block: Any, dtype: Any, layout: Any) -> Any:
    offset, shape, strides = layout
    return import_module("cupy").ndarray(shape, dtype, block.data + offset, strides)
