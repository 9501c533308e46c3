"""Pickles what array libraries and compilers would lose or refuse. None of them is imported here.

Plain pickling makes a view contiguous and parts it from the arrays that share its memory, which
changes both a function's speed and its result.
"""

import inspect
import operator
from importlib import import_module
from typing import Any

import numpy as np

Reduced = tuple[Any, tuple[Any, ...]]
SMALL_BYTES = 64 * 2**20
"""A contiguous view takes the array that it is part of along, unless that is far larger."""


def compiled_parts(value: Any) -> Reduced | None:
    """How to make a function of Numba or of `torch.compile` again, from its Python code."""
    if type(value).__module__.startswith("numba.") and hasattr(value, "_reduce_states"):
        return _from_states, (value._reduce_class(), value._reduce_states())
    if inspect.isfunction(value) and "_torchdynamo_orig_callable" in vars(value):
        cells = dict(zip(value.__code__.co_freevars, value.__closure__ or (), strict=True))
        if "self" in cells:  # This is the decorator, which torch can pickle with its options.
            original = vars(value)["_torchdynamo_orig_callable"]
            return operator.call, (cells["self"].cell_contents, original)
    return None


def _from_states(kind: Any, states: dict[str, Any]) -> Any:
    return kind._rebuild(**states)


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


def _numpy_parts(view: Any) -> Reduced | None:
    owner = inner = view
    while (inner := getattr(inner, "base", None)) is not None:
        owner = inner if isinstance(inner, np.ndarray) else owner
    if owner is view or type(owner) is not np.ndarray or owner.dtype.hasobject:
        return None
    is_slice_of_huge = view.flags.forc and owner.nbytes > max(SMALL_BYTES, 4 * view.nbytes)
    if is_slice_of_huge or not owner.flags.forc or not view.size:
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
