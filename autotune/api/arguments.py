"""A kernel's arguments and expected results, from numpy values to what a study names."""

import inspect
import zipfile
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from autotune.errors import StudyError, suggestion
from autotune.model import Value
from autotune.targets.saving import save_whole

Argument = NDArray[Any] | np.number[Any] | float | str
Results = Mapping[str, ArrayLike]
INPUT = "check"
"""The problem value that chooses a set of files: 0 is timed, and the checks follow."""
EXPECTED = f"expected.{{{INPUT}}}.npz"


def fill_of(name: str) -> str:
    return f"{name}.{{{INPUT}}}.npy"


@dataclass(frozen=True)
class Call:
    """One set of arguments: the timed one, or a check."""

    number: int
    args: Mapping[str, Argument]
    defines: Mapping[str, Value]

    def __post_init__(self) -> None:
        for name, given in self.args.items():
            scalar = isinstance(given, np.integer | np.floating | np.bool_ | int | float)
            if not (scalar or isinstance(given, str) or (np.ndim(given) and name in self.arrays)):
                raise StudyError(
                    f"give a numpy array or a real number, not {given!r:.60}",
                    f"{self._key}.{name}",
                )
            if isinstance(given, np.ndarray) and not given.size:
                raise StudyError("the array is empty", f"{self._key}.{name}")
        made = {INPUT, *(f"{name}_size" for name in self.arrays)}
        for name in (made | self.args.keys()) & self.defines.keys() | made & self.scalars.keys():
            # A kernel's own name for an array's length is welcome, if that is what it holds.
            if name == INPUT or name in self.defines or self.scalars[name] != self.sizes[name]:
                raise StudyError(f"the name `{name}` is taken; choose another", self._key)

    @property
    def _key(self) -> str:
        return f"checks[{self.number}]" if self.number else "args"

    @property
    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: given for name, given in self.args.items() if isinstance(given, np.ndarray)}

    @property
    def scalars(self) -> dict[str, Value]:
        # Through its text, so that np.float32(0.1) is stored and looked up as 0.1.
        return {
            name: float(str(given)) if isinstance(given, np.floating | float) else int(given)
            for name, given in self.args.items()
            if not isinstance(given, np.ndarray | str)
        }

    @property
    def sizes(self) -> dict[str, Value]:
        return {f"{name}_size": array.size for name, array in self.arrays.items()}

    @property
    def problem(self) -> dict[str, Value]:
        return {**self.scalars, **self.defines, **self.sizes, INPUT: self.number}

    @property
    def launch_args(self) -> list[str]:
        return [
            f"{given.dtype.name}({name})"
            if isinstance(given, np.number)
            else (given if isinstance(given, str) else name)
            for name, given in self.args.items()
        ]

    def varied(self, number: int, changes: Mapping[str, Any]) -> "Call":
        key, known = f"checks[{number}]", [*self.arrays, *self.scalars, *self.defines]
        if not isinstance(changes, Mapping):
            raise StudyError("a check is a dict of the arguments that differ", key)
        args, defines = dict(self.args), dict(self.defines)
        for name, given in changes.items():
            if name not in known:
                raise StudyError(f"unknown argument `{name}`; {suggestion(name, known)}", key)
            if name in defines:
                defines[name] = plain(given)
            elif _type_of(given) != _type_of(args[name]):
                raise StudyError(f"must be {_type_of(args[name])}, as in args", f"{key}.{name}")
            else:
                args[name] = given
        return Call(number, args, defines)

    def expected(self, reference: Callable[..., Results] | Results) -> dict[str, NDArray[Any]]:
        results = self._call(reference) if callable(reference) else reference
        if not isinstance(results, Mapping) or not results:
            raise StudyError(
                f"gives {type(results).__name__}; give a dict of the outputs by name, such as "
                f'{{"{next(iter(self.arrays), "y")}": …}}',
                "reference",
            )
        for name in results.keys() - self.arrays.keys():
            nearest = suggestion(str(name), self.arrays)
            raise StudyError(f"`{name}` is not an array in args; {nearest}", "reference")
        return {name: self._flat(name, results[name]) for name in sorted(results)}

    def write(
        self, folder: Path, filled: Collection[str], expected: Mapping[str, NDArray[Any]] | None
    ) -> None:
        """The same values give the same bytes, which is what lets a later call resume."""
        scope = {INPUT: self.number}
        for name in filled:
            save_whole(folder / fill_of(name).format_map(scope), self.arrays[name].ravel())
        if expected is not None:
            with zipfile.ZipFile(folder / EXPECTED.format_map(scope), "w") as archive:
                for name, values in expected.items():
                    # A bare ZipInfo carries a fixed date instead of today's.
                    with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as to:
                        np.save(to, values)

    def _call(self, reference: Callable[..., Results]) -> object:
        offered = {**self.problem, **self.arrays}
        declared = inspect.signature(reference).parameters.values()
        if any(p.kind is p.VAR_KEYWORD for p in declared):
            wanted = list(offered)
        else:
            wanted = [p.name for p in declared if p.name in offered or p.default is p.empty]
        for name in set(wanted) - offered.keys():
            raise StudyError(f"unknown name `{name}`; {suggestion(name, offered)}", "reference")
        # Copies, so that a reference that works in place spoils nothing.
        copies = {name: array.copy() for name, array in self.arrays.items() if name in wanted}
        return reference(**{name: offered[name] for name in wanted} | copies)

    def _flat(self, name: str, values: ArrayLike) -> NDArray[Any]:
        array, own = np.asarray(values), self.arrays[name]
        if array.dtype.kind not in "biufc":
            raise StudyError(f"gives {array.dtype} values for `{name}`, not numbers", "reference")
        shapes = array.squeeze().shape, own.squeeze().shape
        if array.size != own.size or (min(map(len, shapes)) > 1 and shapes[0] != shapes[1]):
            raise StudyError(
                f"gives shape {array.shape} for `{name}`, whose shape in {self._key} is "
                f"{own.shape}; make them agree",
                "reference",
            )
        return array.ravel()


def plain(given: Any) -> Any:
    """Python's own numbers and lists, from numpy's and from ranges and tuples."""
    if isinstance(given, np.generic | np.ndarray):
        return given.tolist()
    if isinstance(given, Mapping):
        return {name: plain(value) for name, value in given.items()}
    if isinstance(given, range) and given.step > 0 and given:
        return {"min": given[0], "max": given[-1], "step": given.step}  # bounded when it is read
    return [plain(item) for item in given] if isinstance(given, list | tuple | range) else given


def _type_of(given: object) -> str:
    if isinstance(given, np.ndarray):
        return f"an array of {given.dtype.name}"
    if isinstance(given, np.number):
        return f"an np.{given.dtype.name}"
    return "a plain number" if isinstance(given, int | float | np.bool_) else type(given).__name__
