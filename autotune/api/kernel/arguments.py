"""One set of a kernel's arguments, from Python's values to what a study names."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from autotune.api.by_value import argument_text, is_by_value
from autotune.api.calls.values import is_bfloat16, on_host, plain, table_of
from autotune.api.kernel.arrays import Array
from autotune.api.kernel.parts import Parts, parts_of
from autotune.errors import StudyError, located, suggestion
from autotune.model import Value, spell
from autotune.store.faults import CALL_INPUT

_REAL = np.integer | np.floating | np.bool_ | int | float


@dataclass(frozen=True)
class Call:
    """The timed arguments, or those of a check."""

    number: int
    args: Mapping[str, Any]
    """With every array on the host."""
    originals: Mapping[str, Any]
    """The caller's own objects."""
    defines: Mapping[str, Value]
    values: Mapping[str, Value] = field(default_factory=dict)
    """The problem values that reach the kernel neither as arguments nor as macros."""
    bfloat16: frozenset[str] = frozenset()
    """The arrays that have that type on the device, and float32 here."""
    unpassed: frozenset[str] = frozenset()
    """The arrays that only fill a `__constant__` variable."""
    is_flat: bool = False
    """Whether the study knows only the arrays' lengths, and not their shapes."""

    @classmethod
    def read(cls, args: object, defines: object, problem: object) -> Self:
        if not isinstance(args, Mapping):
            raise StudyError('give a dict in the kernel\'s order, as in {"y": y, "x": x}', "args")
        halves = frozenset(name for name, given in args.items() if is_bfloat16(given))
        copies = {name: hosted(given, f"args.{name}") for name, given in args.items()}
        values = plain(table_of(problem, "problem"))
        return cls(0, copies, args, plain(table_of(defines, "defines")), values, halves)

    def __post_init__(self) -> None:
        for name, given in self.args.items():
            if not isinstance(given, _REAL | str | np.ndarray | None) and not is_by_value(given):
                raise StudyError(
                    f"give a numpy array or a real number, not {given!r:.60}. A complex number, a "
                    "numpy struct, a vector of `pyopencl.cltypes`, None for NULL, another "
                    'library\'s array, and text such as "local(4 * WG)" will also do',
                    f"{self.key}.{name}",
                )
            if type(given) is float and not np.isfinite(given):
                raise StudyError(
                    f'{given} needs a type, as in np.float32("{given}")', f"{self.key}.{name}"
                )
            if isinstance(given, np.ndarray) and not given.size:
                raise StudyError("the array is empty; pass None for NULL", f"{self.key}.{name}")
        made = {CALL_INPUT, *self.sizes}
        for name in (made | self.args.keys()) & self.defines.keys() | made & self.scalars.keys():
            # A kernel's own name for an array's length is welcome, if that is what it holds.
            if name == CALL_INPUT or name in self.defines or self.scalars[name] != self.sizes[name]:
                raise StudyError(f"the name `{name}` is taken; choose another", self.key)
        for name in self.numbers.keys() & {*self.args, *self.defines}:
            raise StudyError(f"the name `{name}` is taken; choose another", self.key)
        for name in self.values.keys() & {*made, *self.numbers, *self.args, *self.defines}:
            raise StudyError(f"the name `{name}` is taken; choose another", "problem")

    @property
    def key(self) -> str:
        return f"checks[{self.number}]" if self.number else "args"

    @property
    def arrays(self) -> dict[str, Array]:
        return {name: given for name, given in self.args.items() if isinstance(given, np.ndarray)}

    @property
    def scalars(self) -> dict[str, Value]:
        return {name: _number(one) for name, one in self.args.items() if isinstance(one, _REAL)}

    @property
    def by_value(self) -> dict[str, Any]:
        return {name: given for name, given in self.args.items() if is_by_value(given)}

    @cached_property
    def parts(self) -> dict[str, Parts]:
        parts = {}
        for name, given in self.by_value.items():
            with located(key=f"{self.key}.{name}"):
                parts[name] = parts_of(name, given)
        return parts

    @property
    def numbers(self) -> dict[str, Value]:
        return {name: n for parts in self.parts.values() for name, n in parts.values.items()}

    @property
    def sizes(self) -> dict[str, Value]:
        return {f"{name}_size": array.size for name, array in self.arrays.items()}

    @property
    def axes(self) -> dict[str, Value]:
        return {
            f"{name}_shape_{axis}": size
            for name, array in self.arrays.items()
            for axis, size in enumerate(array.shape)
        }

    @property
    def problem(self) -> dict[str, Value]:
        own = {**self.scalars, **self.defines, **self.sizes, CALL_INPUT: self.number, **self.values}
        return (own if self.is_flat else self.axes | own) | self.numbers

    @property
    def entries(self) -> dict[str, str]:
        """How each argument stands in the `args` of a launch."""
        return {
            name: entry(given, name)
            for name, given in self.args.items()
            if name not in self.unpassed
        }

    def varied(self, number: int, changes: Mapping[str, Any]) -> Self:
        key = f"checks[{number}]"
        if not isinstance(changes, Mapping):
            raise StudyError("a check is a dict of the arguments that differ", key)
        args, defines, values = dict(self.args), dict(self.defines), dict(self.values)
        known = [*args, *defines, *values]
        for name, given in changes.items():
            if name not in known:
                raise StudyError(f"unknown argument `{name}`; {suggestion(name, known)}", key)
            if name in args:
                args[name] = hosted(given, f"{key}.{name}")
                if name in self.unpassed:
                    args[name] = np.atleast_1d(args[name])
                if self._type_of(args[name]) != (wanted := self._type_of(self.args[name])):
                    raise StudyError(f"must be {wanted}, as in args", f"{key}.{name}")
            else:
                (defines if name in defines else values)[name] = plain(given)
        originals = {**self.originals, **changes}
        varied = replace(
            self, number=number, args=args, originals=originals, defines=defines, values=values
        )
        for name, parts in varied.parts.items():
            if parts.entry != self.parts[name].entry:
                raise StudyError(
                    "a NaN or an infinity must stand where args has it", f"{key}.{name}"
                )
        return varied

    def _type_of(self, given: object) -> str:
        if isinstance(given, np.ndarray):
            axes = "" if self.is_flat else f" with ndim {given.ndim}"
            return f"an array of {given.dtype if given.dtype.names else given.dtype.name}{axes}"
        if isinstance(given, np.void):
            return f"a struct of {given.dtype}"
        if isinstance(given, np.number):
            return f"an np.{given.dtype.name}"
        if isinstance(given, str | None):
            return repr(given)
        return "a plain number" if isinstance(given, _REAL) else type(given).__name__


def entry(given: Any, name: str = "") -> str:
    """A value as an entry of a launch's `args`. With a `name`, the problem holds its numbers."""
    if given is None:
        return "NULL"
    if is_by_value(given):
        return parts_of(name, given).entry if name else argument_text(given)
    if isinstance(given, np.number):
        return f"{given.dtype.name}({name or repr(_number(given))})"
    return given if isinstance(given, str) else name or spell(plain(given))


def _number(given: Any) -> Value:
    if not isinstance(given, np.floating | float):
        return int(given)
    # Through its text, so that np.float32(0.1) is stored and looked up as 0.1.
    return float(str(given)) if np.isfinite(given) else str(given)


def hosted(given: Any, key: str) -> Any:
    if type(given).__name__ == "LocalMemory":  # pyopencl's, which need not be imported here
        return f"local({given.size})"
    try:
        return on_host(given)
    except (TypeError, ValueError, RuntimeError, BufferError) as error:
        raise StudyError(
            f"cannot be copied to the host ({error}); pass a numpy array", key
        ) from None
