"""The arguments that a kernel declares. The compiler is asked, and its answers are remembered."""

import hashlib
import os
import pickle
import re
from collections.abc import Callable, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from autotune.targets.device.arguments.type_dependencies import dependencies_of
from autotune.targets.device.building.compilations import Compilation
from autotune.targets.device.building.options import defined_macros
from autotune.targets.device.building.sources import encoded


class Member(NamedTuple):
    """A number or a vector in a struct, however deep it lies in arrays and nested structs."""

    offset: int
    dtype: str
    width: int = 1
    name: str = ""
    """Its path from the struct, such as `rows[1].scale`, if the compiler tells it."""
    pointer: "Declaration | None" = None
    """What it points to, if it is a pointer."""

    @property
    def size(self) -> int:
        return self.width * (2 if self.dtype == "bfloat16" else np.dtype(self.dtype).itemsize)


@dataclass(frozen=True)
class Element:
    """The type of a scalar, or the one that a pointer points to."""

    size: int
    dtype: str | None
    """That of the number, or of a vector's parts. It is None for a struct or an array."""
    width: int = 1
    spelling: str = "struct"
    """The language's own name for it."""
    members: frozenset[str] = frozenset()
    """For a struct or an array, the dtypes of its floats and of its widest integers, if known."""
    layout: tuple[Member, ...] = ()
    """For a struct that is passed by value, its members in their order, if known."""


@dataclass(frozen=True)
class Declaration:
    kind: Literal["scalar", "buffer", "local", "image"]
    type_name: str
    name: str
    element: Element | None = None
    """None if any type will do, or if the compiler could not say."""
    is_alias: bool = False
    """Whether the type has a name that the source gave it."""

    def __str__(self) -> str:
        meaning = ""
        if self.is_alias and self.element:
            struct = f"{self.element.size} bytes"
            meaning = f" (that is, {self.element.spelling if self.element.dtype else struct})"
        return f"`{self.type_name} {self.name}`{meaning}"


Signature = tuple[Declaration, ...]
"""It is empty if the driver does not tell."""


def members_of(filled: bytes, alignment: int) -> frozenset[str]:
    """The dtypes in a struct, told from its bytes when every member is -1."""

    def holds(dtype: str) -> bool:
        size = np.dtype(dtype).itemsize
        values = np.frombuffer(filled, dtype, len(filled) // size)
        with np.errstate(invalid="ignore"):
            return size <= alignment and bool((values == -1).any())

    integers = [dtype for dtype in ("int64", "int32", "int16", "int8") if holds(dtype)]
    return frozenset([*filter(holds, ("float16", "float32", "float64")), *integers[:1]])


def all_macros(compilation: Compilation) -> dict[str, str]:
    """Those of the parameters, of `defines` and of the options."""
    return {**defined_macros(compilation.options), **dict(compilation.macros)}


@lru_cache(maxsize=256)
def _digest(source: str) -> str:
    """A function may give every configuration a source of its own, too many to keep."""
    return hashlib.sha256(encoded(source)).hexdigest()


class SignatureCache:
    """It is kept in the work folder too, so that a new worker need not ask again."""

    def __init__(self, work: Path, headers: Callable[[], Set[str]]) -> None:
        """`headers` gives the paths of those that builds have read beside the sources."""
        self._work = work
        self._headers = headers
        self._known: dict[tuple[object, ...], Signature] = {}

    def get(
        self,
        compilation: Compilation,
        kernel: str,
        ask: Callable[[], Signature],
        is_current: Callable[[Signature], bool],
        instance: str = "",
    ) -> Signature:
        """`is_current` compares a remembered answer with what the driver tells without a build.

        `instance` tells apart the instances of a template whose types differ.
        """
        # These options define macros of the compiler's own, which an `#if` may test.
        modes = [word for word in compilation.options if re.search("-std=|fast", word)]
        deciding = self.deciding_macros(compilation, kernel)
        shared = (kernel, instance, _digest(compilation.source), *deciding.items(), *modes)
        for key in (shared, (kernel, instance, compilation.key)):
            known = self._known[key] if key in self._known else self._read(key)
            if known is None:
                break
            if is_current(known):
                return known
        self._write(key, signature := ask())
        return signature

    def deciding_macros(self, compilation: Compilation, kernel: str) -> dict[str, str]:
        """The macros that can change the types of the kernel's arguments."""
        macros = all_macros(compilation)
        dependencies = dependencies_of(compilation.source, frozenset(self._headers()))
        names = dependencies.of_kernel(kernel, macros)
        return {name: value for name, value in macros.items() if name in names}

    def _path(self, key: tuple[object, ...]) -> Path:
        return self._work / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.signature"

    def _read(self, key: tuple[object, ...]) -> Signature | None:
        with suppress(OSError):
            self._known[key] = pickle.loads(self._path(key).read_bytes())
        return self._known.get(key)

    def _write(self, key: tuple[object, ...], signature: Signature) -> None:
        self._known[key] = signature
        partial = self._work / f"partial-{os.getpid()}.signature"
        with suppress(OSError):  # Without the file, the next worker merely asks again.
            partial.write_bytes(pickle.dumps(signature))
            partial.replace(self._path(key))
