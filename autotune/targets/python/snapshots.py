"""What a result or an argument holds at one moment, as a flat table of leaves."""

import copy
from collections.abc import Mapping
from contextlib import suppress
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from autotune.targets.device.checking.tolerance import Array
from autotune.targets.python.arrays import NUMPY, library_of
from autotune.targets.python.trees import SCALARS, as_array, is_lazy, is_long_list, walk

RESULT = "result"
LAZY, OPAQUE, DELETED = "is yet to be computed", "cannot be compared", "has been deleted"
_TAIL = 16
_PLAIN = (set, frozenset, bytearray)


class Leaf(NamedTuple):
    value: Any = None
    """An array of any library, or a value that `==` can compare."""
    label: str = ""
    """For a container, or for what has no value: words that stand for it."""
    special: str = ""
    """The name of its type, if that type could put off its work until it is read."""
    dtype: str = ""
    """For an array. It stays as it was when the array is copied to the host."""

    @property
    def host(self) -> Array:
        return (library_of(self.value) or NUMPY).on_host(self.value)

    def on_host(self) -> "Leaf":
        return self._replace(value=self.host) if self.dtype else self

    def __str__(self) -> str:
        if self.special and (self.label or self.dtype):
            return f"{'an' if self.special[0] in 'AEIOaeio' else 'a'} {self.special}"
        if self.dtype and self.value.ndim:
            return f"an array of shape {tuple(self.value.shape)}"
        return self.label or f"{self.host.item() if self.dtype else self.value!r:.60}"


Snapshot = dict[str, Leaf]


class StillWrittenError(Exception):
    """An array changed while it was being copied. The argument is its path."""


def snapshot(roots: Mapping[str, Any], *, copies: bool = True) -> Snapshot:
    """Raises `StillWrittenError`. Without `copies`, it holds only until the arrays are written."""
    nodes = [found for name, root in roots.items() for found in walk(name, root)]
    # Copying a large array lets other threads run, and gives them time to finish. So the end of
    # each array is read first.
    tails = {path: _tail(node) for path, node, _ in nodes if copies and type(node) is np.ndarray}
    leaves = {path: _leaf(node, label, copies) for path, node, label in nodes}
    for path, tail in tails.items():
        if tail != _tail(leaves[path].value):
            raise StillWrittenError(path)
    return leaves


def root_of(path: str, roots: Mapping[str, object]) -> str:
    return next(root for root in roots if f"{path}.".startswith((f"{root}.", f"{root}[")))


def changed_paths(before: Snapshot, after: Snapshot) -> list[str]:
    """Where anything differs, if only in the last bit."""
    paths = {**before, **after}
    return [p for p in paths if not (p in before and p in after and _same(before[p], after[p]))]


def _same(one: Leaf, other: Leaf) -> bool:
    if one[1:] != other[1:]:
        return False
    if library := library_of(one.value):
        return library is library_of(other.value) and library.same_bits(one.value, other.value)
    ours, theirs = one.value, other.value
    return type(ours) is type(theirs) and bool(
        ours == theirs or (ours != ours and theirs != theirs)
    )


def _tail(array: Array) -> bytes:
    return array.flat[-_TAIL:].tobytes() if array.dtype.kind in "biufc" else b""


def _leaf(node: Any, label: str, copies: bool) -> Leaf:
    kind = type(node)
    if label:
        return Leaf(label=label, special=kind.__name__ * _overrides_reading(kind))
    if kind in SCALARS:
        return Leaf(node)
    if library := library_of(node):
        if library.is_deleted(node):
            return Leaf(label=DELETED)
        special = "" if library.is_plain(node) else kind.__name__
        value = library.copy(node) if copies or special else node
        return Leaf(value, special=special, dtype=library.dtype(node))
    if is_long_list(node):
        return Leaf(array := as_array(node), dtype=array.dtype.name)
    if is_lazy(node):
        return Leaf(label=LAZY, special=kind.__name__)
    if name := _name_of_code(node):
        return Leaf(name)
    if hasattr(kind, "__array__"):
        with suppress(TypeError):  # JAX refuses this for the key of a random generator.
            return Leaf(array := np.array(node), special=kind.__name__, dtype=array.dtype.name)
    elif not callable(node):
        with suppress(Exception):  # An object's own copying and comparing may raise anything.
            if (other := copy.deepcopy(node)) == node:
                return Leaf(other, special=kind.__name__ * (kind not in _PLAIN))
    return Leaf(label=OPAQUE, special=kind.__name__)


def _name_of_code(node: Any) -> str | None:
    """A class, such as `np.float32`, or a library's function is known by its name."""
    is_code = isinstance(node, type | FunctionType | BuiltinFunctionType | np.ufunc)
    if not is_code or not isinstance(getattr(node, "__self__", None), ModuleType | None):
        return None
    name = getattr(node, "__qualname__", node.__name__)
    return None if "<" in name else name  # A lambda or a closure may hold any values.


def _overrides_reading(kind: type) -> bool:
    own = [base for base in kind.__mro__ if base.__module__ not in ("builtins", "collections")]
    reading = {"__getitem__", "__iter__", "__missing__", "__getattribute__"}
    return issubclass(kind, list | tuple | dict) and any(reading & vars(b).keys() for b in own)
