"""Takes nested values apart, and puts them together again with other leaves.

Containers are read by the methods of their built-in types, so that a subclass has no chance to
compute what it should already hold.
"""

import copy
import dataclasses
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from enum import Enum
from inspect import isawaitable
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from autotune.targets.python.arrays import library_of

LONG_LIST = 16
"""A longer list of numbers or of texts is one leaf, like an array."""
SCALARS = (type(None), bool, int, float, complex, str, bytes, *set(np.sctypeDict.values()))
_SCALARS = frozenset(SCALARS)


class Branch(NamedTuple):
    label: str
    """What it is, such as "a sequence of 3". Containers with the same label can be compared."""
    children: dict[str, Any]
    """By what each adds to the path, such as `[0]` or `.mean`."""


def is_lazy(value: object) -> bool:
    """Whether it is known to stand for work that has not been done."""
    is_dask = hasattr(type(value), "__dask_graph__") and value.__dask_graph__() is not None  # type: ignore[attr-defined]
    is_pending = isinstance(value, Iterator | Future) or isawaitable(value)
    return is_dask or is_pending or type(value).__name__ in ("LazyFrame", "ApplyResult")


def is_long_list(value: Any) -> bool:
    if type(value) not in (list, tuple) or len(value) <= LONG_LIST:
        return False
    kinds = set(map(type, value))
    return len(kinds) == 1 and kinds <= _SCALARS - {type(None)}


def as_array(items: Any) -> Any:
    """A long list. numpy's own text types would pad each text to the longest."""
    return np.array(items, dtype=object if isinstance(items[0], str | bytes) else None)


def walk(path: str, node: Any, above: tuple[int, ...] = ()) -> Iterator[tuple[str, Any, str]]:
    """Every node with its path, and with its label if it is a container."""
    if id(node) in above:
        return
    branch = _branch(node)
    yield path, node, branch.label if branch else ""
    for step, child in branch.children.items() if branch else ():
        yield from walk(path + step, child, (*above, id(node)))


def mapped(
    path: str, node: Any, leaf: Callable[[str, Any], Any], above: tuple[int, ...] = ()
) -> Any:
    """A copy of the containers, with what `leaf` returns in place of each leaf."""
    if id(node) in above:
        return node
    if _is_pandas(node) or _is_sparse(node) or isinstance(node, np.ma.MaskedArray):
        return _mapped_table(path, node, leaf)
    if not (branch := _branch(node)):
        return leaf(path, node)
    inside = (*above, id(node))
    new = [mapped(path + step, child, leaf, inside) for step, child in branch.children.items()]
    if isinstance(node, tuple):
        return _tuple_like(node, new)
    if isinstance(node, list | dict):
        other = copy.copy(node)
        for key, child in zip(
            node if isinstance(node, dict) else range(len(new)), new, strict=True
        ):
            other[key] = child
        return other
    other = copy.deepcopy(node, {id(child): child for child in branch.children.values()})
    for step, child in zip(branch.children, new, strict=True):
        object.__setattr__(other, step.removeprefix("."), child)
    return other


def _tuple_like(node: Any, items: list[Any]) -> Any:
    if hasattr(node, "n_sequence_fields"):  # It is written in C, as torch's results are.
        return type(node)(items)
    other = tuple.__new__(type(node), items)
    getattr(other, "__dict__", {}).update(getattr(node, "__dict__", {}))
    return other


def _branch(node: Any) -> Branch | None:
    if type(node) in _SCALARS or is_long_list(node):
        return None
    if isinstance(node, list | tuple):
        items = list((list if isinstance(node, list) else tuple).__iter__(node))  # type: ignore[arg-type]
        return Branch(f"a sequence of {len(items)}", {f"[{i}]": x for i, x in enumerate(items)})
    if isinstance(node, dict):
        keys = (key.item() if isinstance(key, np.generic) else key for key in dict.keys(node))
        return Branch(
            "a dict", dict(zip((f"[{k!r}]" for k in keys), dict.values(node), strict=True))
        )
    if isinstance(node, np.ma.MaskedArray):
        return Branch("a masked array", {".data": node.filled(), ".mask": np.ma.getmaskarray(node)})
    if library_of(node) or is_lazy(node):
        return None
    if _is_pandas(node):
        return _pandas_branch(node)
    if _is_sparse(node):
        rows = node.tocsr(copy=True)
        rows.sum_duplicates()
        rows.eliminate_zeros()
        places = {".indptr": rows.indptr.astype(int), ".indices": rows.indices.astype(int)}
        return Branch(f"a sparse array of shape {node.shape}", {**places, ".data": rows.data})
    return _object_branch(node)


def _object_branch(node: Any) -> Branch | None:
    kind = type(node)
    if isinstance(node, (*SCALARS, type, Enum, ModuleType)) or hasattr(kind, "__array__"):
        return None
    if callable(node) and not dataclasses.is_dataclass(node):  # A model is code, and not data.
        return None
    state: Any = getattr(node, "__dict__", {})
    slots = (name for base in kind.__mro__ for name in vars(base).get("__slots__", ()))
    state = {**state, **{n: getattr(node, n) for n in slots if n[:2] != "__" and hasattr(node, n)}}
    public = {name: value for name, value in state.items() if not name.startswith("_")}
    if not public and kind.__eq__ is not object.__eq__:  # type: ignore[comparison-overlap]
        return None
    children = {f".{name}": value for name, value in (public or state).items()}
    return Branch(f"a {kind.__name__}", children) if children else None


def _is_pandas(node: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(node, pandas.DataFrame | pandas.Series)


def _is_sparse(node: object) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(node))


def _columns(table: Any) -> dict[str, Any]:
    if table.ndim == 1:
        return {".values": table}
    names = table.columns
    steps = [f"[{name!r}]" if names.is_unique else f".iloc[:, {i}]" for i, name in enumerate(names)]
    return {step: table.iloc[:, place] for place, step in enumerate(steps)}


def _pandas_branch(table: Any) -> Branch:
    columns = {".index": table.index, **_columns(table)}
    children = dict(part for step, own in columns.items() for part in _column_parts(step, own))
    label = "a Series" if table.ndim == 1 else f"a DataFrame with the columns {list(table.columns)}"
    return Branch(label, children)


def _column_parts(step: str, column: Any) -> Iterator[tuple[str, Any]]:
    """numpy has neither categories nor time zones, and turns integers with gaps into floats."""
    dtype = column.dtype
    categories = getattr(dtype, "categories", None)
    if categories is not None or getattr(dtype, "tz", None):
        yield f"{step}.dtype", "category" if categories is not None else f"a time in {dtype.tz}"
    kind = dtype.kind if categories is None else categories.dtype.kind
    if kind in "iu" and column.hasnans:
        yield f"{step}.isna()", np.asarray(column.isna())
        whole = column.astype("Int64" if kind == "i" else "UInt64")
        yield step, whole.to_numpy(f"{kind}8", na_value=0)
    else:
        yield step, column.to_numpy()


def _mapped_table(path: str, table: Any, leaf: Callable[[str, Any], Any]) -> Any:
    """Only its numbers are leaves here, so the labels and the pattern stay valid."""
    other = table.copy()
    if isinstance(table, np.ma.MaskedArray):
        other.data[...] = leaf(f"{path}.data", np.array(table.data))
    elif _is_sparse(table):
        if table.format not in ("dok", "lil"):
            other.data[...] = leaf(f"{path}.data", table.data.copy())
    else:
        for place, (step, column) in enumerate(_columns(table).items()):
            if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iufc":
                values = np.array(leaf(path + step, column.to_numpy(copy=True)))
                other.iloc[slice(None) if table.ndim == 1 else (slice(None), place)] = values
    return other
