"""Works out the launches, the programs and the scratch buffers of one configuration."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace

import numpy as np

from autotune.errors import StudyError, located, suggestion
from autotune.formats.c_types import macro
from autotune.model import Config, Device, Status, Value
from autotune.study.expression import Expression, UndefinedError
from autotune.study.inactive import fill_active
from autotune.study.template import fill_flags
from autotune.targets import functions
from autotune.targets.backend import Assignment, Rejection
from autotune.targets.device.launches import Argument, LaunchPlan, LaunchTable, resolve_names
from autotune.targets.device.table import KernelTable
from autotune.targets.device.text import may_use, words


@dataclass(frozen=True)
class Compilation:
    """One program to build. Configurations share it if they agree on every macro that it uses."""

    source: str
    macros: tuple[tuple[str, str], ...]
    options: tuple[str, ...]

    @property
    def text(self) -> str:
        return "".join(f"#define {name} {value}\n" for name, value in self.macros) + self.source

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(repr((self.text, self.options)).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Launch:
    key: str
    compilation: Compilation
    kernel: str
    global_size: tuple[int, ...]
    local_size: tuple[int, ...] | None
    args: Sequence[tuple[Argument, np.generic | int | None]]
    """Each argument has its scalar, its bytes of local memory, or None if it is a buffer."""


@dataclass(frozen=True)
class Scratch:
    name: str
    dtype: str
    shape: tuple[int, ...]
    zeroed: bool


@dataclass(frozen=True)
class LaunchList:
    launches: Sequence[Launch]
    scratch: Sequence[Scratch]


def plan(assignment: Assignment, table: KernelTable, config: Config, input: int) -> LaunchList:
    """Raises `Rejection` if this configuration has no launch on this input."""
    constants = assignment.inputs[input]
    scope = {**constants, **config}
    launches, buffers, key = table.launches, table.buffers, f"{table.key}.launches"
    if table.plan:
        key = f"{table.key}.plan"
        given = {**dict.fromkeys(assignment.parameters), **scope}  # An inactive one is None.
        offered = {**given, "config": dict(config), "device": _namespace(assignment.device)}
        returned = functions.call(table.plan, assignment.folder, key, offered)
        try:
            made = LaunchPlan.read(
                {"launches": returned} if isinstance(returned, list) else returned
            )
        except StudyError as error:
            raise StudyError(f"{table.plan} returned a mistake: {error}", key) from None
        launches = made.launches
        extra = {name: b.model_copy(update={"role": "scratch"}) for name, b in made.scratch.items()}
        buffers = extra | buffers
    try:
        macros = table.macros(config, constants)
        options = tuple(fill_flags(table.options, scope))
        planned = []
        for number, launch in enumerate(launches, 1):
            with located(key=f"{key}[{number}]"):
                launch = resolve_names(launch, buffers, [*constants, *assignment.parameters])
                own = {name: macro(v) for name, v in fill_active(launch.defines, scope).items()}
                compilation = _compilation(
                    table, assignment.sources, launch.kernel, macros | own, options
                )
                planned.append(_launch(f"{key}[{number}]", launch, compilation, scope))
        scratch = [
            Scratch(name, buffer.dtype, sizes(buffer.shape, scope), buffer.fill is not None)
            for name, buffer in buffers.items()
            if buffer.role == "scratch"
        ]
    except UndefinedError as error:
        raise Rejection(Status.LAUNCH_FAILED, str(error)) from None
    return LaunchList(planned, scratch)


def sizes(expressions: Sequence[Expression], scope: Mapping[str, Value]) -> tuple[int, ...]:
    """A size of zero is refused, because a launch that does nothing would be the fastest of all."""
    found = tuple(expression.integer(scope) for expression in expressions)
    for expression, size in zip(expressions, found, strict=True):
        if not 0 < size < 2**62:
            raise UndefinedError(f"the size `{expression.text}` is {size}; it must be 1 or more")
    return found


def _namespace(device: Device) -> SimpleNamespace:
    return SimpleNamespace(
        name=device.name, type=device.type, vendor=device.vendor, **device.limits
    )


def _launch(
    key: str, table: LaunchTable, compilation: Compilation, scope: Mapping[str, Value]
) -> Launch:
    items = sizes(table.global_size, scope)
    local = sizes(table.local, scope) if table.local else None
    if local:
        items = tuple(-(-n // group) * group for n, group in zip(items, local, strict=True))
    args = [(argument, _value(argument, scope)) for argument in table.args]
    return Launch(key, compilation, table.kernel, items, local, args)


def _value(argument: Argument, scope: Mapping[str, Value]) -> np.generic | int | None:
    if argument.value is None:
        return None
    if argument.kind == "local":
        return sizes([argument.value], scope)[0]
    if argument.kind == "number":
        return _untyped(argument, argument.value(scope))
    dtype = np.dtype(argument.kind)
    number = argument.value.integer(scope) if dtype.kind in "iu" else argument.value(scope)
    try:
        with np.errstate(over="raise"):
            scalar: np.generic = dtype.type(number)
    except (ArithmeticError, ValueError):
        raise UndefinedError(f"{number!r} does not fit `{argument.text}`") from None
    return scalar


def _untyped(argument: Argument, value: Value) -> np.generic:
    """Holds the value exactly until the kernel's own type is known."""
    if isinstance(value, str):
        raise UndefinedError(f"`{argument.text}` is the text {value!r}, but a kernel takes numbers")
    if isinstance(value, int) and -(2**63) <= value < 2**64:
        return np.int64(value) if value < 2**63 else np.uint64(value)
    try:
        return np.float64(value)
    except OverflowError:
        raise UndefinedError(f"`{argument.text}` is too large for any type") from None


def _compilation(
    table: KernelTable,
    sources: Mapping[str, str],
    kernel: str,
    macros: Mapping[str, str],
    options: tuple[str, ...],
) -> Compilation:
    holding = [text for text in sources.values() if kernel in words(text)]
    if not holding and len(sources) > 1:
        known = [name for text in sources.values() for name in table.kernel_names(text)]
        raise StudyError(f"no source has a kernel `{kernel}`; {suggestion(kernel, known)}")
    defining = [text for text in holding if kernel in table.kernel_names(text)]
    source = [*defining, *holding, *sources.values()][0]
    outside = " ".join([*options, *macros.values()])
    given = frozenset(re.findall(r"\b[^\W\d]\w*", outside))
    used = [(name, value) for name, value in macros.items() if may_use(source, name, given)]
    return Compilation(source, tuple(used), options)
