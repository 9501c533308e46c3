"""A digest of what a function does: its code, and every value that is pickled with it.

It leaves out what differs between two runs of one script or notebook: file names, line numbers,
addresses and the order of sets. What is imported counts by its name, and its file is tracked.
"""

import dis
import functools
import hashlib
import sys
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

import cloudpickle
import numpy as np

from autotune.targets.pickled.frameworks import aliased_class, compiled_parts, cupy_kernel_parts

CACHED: Any = type(functools.cache(int))
_CODE = ("code", "consts", "names", "varnames", "freevars", "cellvars", "exceptiontable")
_CALLING = ("argcount", "posonlyargcount", "kwonlyargcount")
_HEAP_TYPE = 1 << 9
_BOOKKEEPING = ("__dict__", "__weakref__", "__slotnames__", "__firstlineno__", "_abc_impl")


class Digests:
    def __init__(self) -> None:
        # Each value is kept beside its digest, so that no other can take its address.
        self._known: dict[int, tuple[object, bytes]] = {}

    @property
    def words(self) -> set[str]:
        """The names and texts that have been met, which tell what libraries the code uses."""
        return {value for value, _ in self._known.values() if type(value) is str}

    def text(self, value: object) -> str:
        return self.of(value).hex()[:32]

    def of(self, value: Any) -> bytes:
        if id(value) not in self._known:
            # This is what a value that holds itself finds.
            self._known[id(value)] = value, f"cycle {getattr(value, '__qualname__', '')}".encode()
            digest = hashlib.sha256(type(value).__name__.encode())
            for piece in self._pieces(value):
                digest.update(piece)
            self._known[id(value)] = value, digest.digest()
        return self._known[id(value)][1]

    def _pieces(self, value: Any) -> Iterator[bytes]:
        kind = type(value)
        if value is None or kind in (bool, int, float, complex, str):
            yield ascii(value).encode()
        elif kind in (bytes, bytearray):
            yield value
        elif kind in (set, frozenset):
            yield from sorted(map(self.of, value))
        elif kind is np.ndarray and value.dtype.kind not in "OVT":
            yield f"{value.dtype.str} {value.shape}".encode()
            yield value.tobytes()
        else:
            yield from map(self.of, _parts(value))


class LayoutDigests(Digests):
    """For code that is timed, where an array's layout and device count as well as its values."""

    def __init__(self, unread: Iterable[object] = ()) -> None:
        """What the arrays in `unread` hold does not count, since it is only overwritten."""
        super().__init__()
        self._unread = {id(array) for array in unread}

    def _pieces(self, value: Any) -> Iterator[bytes]:
        kind, is_read = type(value), id(value) not in self._unread
        if kind is np.ndarray:
            yield self.of(["numpy", str(value.dtype), value.shape, value.strides])
            yield from super()._pieces(value) if is_read else ()
        elif (kind.__module__, kind.__name__) == ("cupy", "ndarray"):
            yield self.of(["cupy", str(value.dtype), value.shape, value.strides])
            yield value.tobytes() if is_read else b""
        elif (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
            dense = value.detach().to_dense()
            kept = str(value.dtype), str(value.layout), value.device.type, value.requires_grad
            yield self.of([*kept, tuple(value.shape), dense.stride()])
            flat = dense.cpu().resolve_conj().resolve_neg().flatten()
            flat = flat.clone(memory_format=torch.contiguous_format)
            yield flat.view(torch.uint8).numpy().tobytes() if is_read and len(flat) else b""
        else:
            yield from super()._pieces(value)


def _parts(value: Any) -> list[Any]:
    kind = type(value)
    if compiled := compiled_parts(value):  # Numba gives each function a random name.
        maker, parts = compiled[1]
        return [maker, {**parts, "uuid": None} if isinstance(parts, dict) else parts]
    if alias := aliased_class(value):
        return list(alias[1])
    if kind in (list, tuple):
        return list(value)
    if kind is dict:
        return list(value.items())
    if kind in (np.ndarray, np.void) and value.dtype.names:  # Padding holds any bytes.
        return [value.dtype, *(value[name] for name in value.dtype.names)]
    if kind.__module__ == "torch" and hasattr(value, "untyped_storage"):  # It pickles an address.
        return [str(value.dtype), value.tolist()]
    if isinstance(value, ModuleType):
        return [value.__name__] if is_imported(value) else [members_of(value)]
    if isinstance(value, TypeVar):  # cloudpickle gives it a random number.
        return [value.__name__]
    if isinstance(value, CodeType):
        return [getattr(value, f"co_{name}") for name in (*_CODE, *_CALLING)]
    if isinstance(value, CACHED):
        return [value.__wrapped__]
    if isinstance(value, FunctionType | type) and is_imported(value):
        return [value.__module__, value.__qualname__]
    if isinstance(value, FunctionType):
        names = sorted(set(_global_names(value.__code__)) & value.__globals__.keys())
        used = {name: value.__globals__[name] for name in names}
        defaults = value.__defaults__, value.__kwdefaults__
        return [value.__code__, defaults, value.__closure__, used, vars(value)]
    if isinstance(value, type):
        members = {name: one for name, one in vars(value).items() if name not in _BOOKKEEPING}
        return [value.__name__, value.__bases__, members]
    reducer = cloudpickle.Pickler.dispatch_table.get(kind)
    reduced = reducer(value) if reducer else cupy_kernel_parts(value) or value.__reduce_ex__(4)
    if isinstance(reduced, str):
        return [reduced]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def is_imported(value: ModuleType | FunctionType | type) -> bool:
    """Whether a worker finds it by its name. Otherwise all that it holds is sent."""
    if isinstance(value, ModuleType):
        return value.__name__ in sys.modules and not _is_sent_whole(value.__name__)
    # Types such as that of a function have no name to be found by, and cannot differ.
    if isinstance(value, type) and not value.__flags__ & _HEAP_TYPE:
        return True
    found: object = sys.modules.get(value.__module__)
    for name in value.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is value and not _is_sent_whole(value.__module__)


def _is_sent_whole(module: str) -> bool:
    whole = {"__main__", *cloudpickle.list_registry_pickle_by_value()}
    return any(f"{module}.".startswith(f"{name}.") for name in whole)


def members_of(module: ModuleType) -> dict[str, Any]:
    """They are sorted, because `from numpy import *` gives another order in each process."""
    return {name: vars(module)[name] for name in sorted(vars(module)) if not name.startswith("__")}


def _global_names(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL"):
            yield instruction.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)
