"""The arguments of one input, which every call gets in the same memory and with the same values."""

import copy
import inspect
import os
import pickle
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from autotune.errors import RunError, StudyError, suggestion
from autotune.study.tracked import PICKLED
from autotune.targets import functions
from autotune.targets.backend import Assignment
from autotune.targets.pickled import Pickler, unpickled
from autotune.targets.python.arrays import TORCH, library_of
from autotune.targets.python.guards import Guards
from autotune.targets.python.randomness import seed_generators
from autotune.targets.python.snapshots import RESULT, snapshot
from autotune.targets.python.table import PythonTable
from autotune.targets.python.trees import SCALARS, is_long_list, mapped

Values = Mapping[str, Any]
"""Each argument by its name, the positional ones first."""


@dataclass(frozen=True)
class Given:
    """What a call passes. It is callable only so that it can be saved as a function is.

    Its name, its module and its fields are part of the fingerprint of every call of `tune`.
    """

    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = field(default_factory=dict)

    def __call__(self) -> Self:
        return self

    def by_name(self, function: Callable[..., Any]) -> dict[str, Any]:
        try:
            declared = list(inspect.signature(function).parameters.values())
        except (TypeError, ValueError):  # Some built-in functions have no signature.
            declared = []
        names = [one.name for one in declared if one.kind <= one.POSITIONAL_OR_KEYWORD]
        names += [f"args[{place}]" for place in range(len(names), len(self.args))]
        named = {**dict(zip(names, self.args, strict=False)), **self.kwargs}
        return {f"the argument {n}" if n == RESULT else n: value for n, value in named.items()}


def names_among(chosen: Sequence[str | int], names: Sequence[str], key: str) -> list[str]:
    """The arguments that a key of the table lists by name or by position."""
    known = {name.removeprefix("the argument "): name for name in names}
    known |= {str(place): name for place, name in enumerate(names)}
    for one in map(str, chosen):
        if one not in known:
            raise StudyError(f"there is no argument `{one}`; {suggestion(one, names)}", key)
    return [known[str(one)] for one in chosen]


class Arguments:
    def __init__(self, given: Given, function: Callable[..., Any]) -> None:
        self._positional, self._keywords = len(given.args), list(given.kwargs)
        self._live: dict[str, Any] = {}
        self._kept: dict[str, Any] = {}
        self._holds: Values | None = None
        self._intact: Collection[str] = ()
        self.guards = Guards()
        self.original = self.mapped(given.by_name(function), self._keep)
        """A copy that no function ever sees."""
        self.guards.seal()
        self.before = snapshot(self.original, copies=False)

    @staticmethod
    def mapped(values: Values, leaf: Callable[[str, Any], Any]) -> dict[str, Any]:
        return {name: mapped(name, value, leaf) for name, value in values.items()}

    def load(self, values: Values) -> dict[str, Any]:
        """The objects to pass. Arrays are the same ones each time, and the rest are new copies."""
        intact = self._intact if values is self._holds else ()
        self._holds, self._intact = None, ()
        fill, keep = self._filled, lambda path, value: self._filled(path, value, is_intact=True)
        return {n: mapped(n, value, keep if n in intact else fill) for n, value in values.items()}

    def confirm(self, values: Values, intact: Collection[str]) -> None:
        """Notes the arguments that a call has left as they were, and so need no restoring."""
        self._holds, self._intact = values, intact

    def spread(self, loaded: Values) -> tuple[tuple[Any, ...], dict[str, Any]]:
        values = tuple(loaded.values())
        keywords = dict(zip(self._keywords, values[self._positional :], strict=True))
        return values[: self._positional], keywords

    def _keep(self, path: str, value: Any) -> Any:
        if library := library_of(value):
            self._live[path], self._kept[path] = (
                self.guards.around(path, value),
                library.copy(value),
            )
            return self._kept[path]
        return value

    def _filled(self, path: str, value: Any, *, is_intact: bool = False) -> Any:
        if not (library := library_of(value)):
            if is_long_list(value):
                return copy.copy(value)
            return value if type(value) in SCALARS or callable(value) else _copied(value)
        live = self._live[path]
        if library is TORCH and live.is_leaf:
            live.grad = None
        if library.is_deleted(live):
            live = self._live[path] = library.copy(self._kept[path])
        if not library.is_writable(live):
            return live if value is self._kept[path] else library.copy(value)
        if not is_intact:
            library.assign(live, value)
        return live


def _copied(value: object) -> object:
    try:
        return copy.deepcopy(value)
    except TypeError:  # A module, for instance, is pickled by its name.
        return value


def given_for(
    assignment: Assignment, table: PythonTable, input: int, function: Callable[..., Any]
) -> Given:
    """They are made once for a run, so that all workers get the same values."""
    # A function sees its card as number 0, whichever index `device` holds.
    constants = {name: one for name, one in assignment.inputs[input].items() if name != "device"}
    folder = assignment.folder
    if table.args is None:
        declared = inspect.signature(function).parameters
        return Given(kwargs={name: one for name, one in constants.items() if name in declared})
    maker = table.args.partly(constants)
    if (file := maker.rpartition(":")[0]).endswith(PICKLED):
        return _read(lambda: unpickled(folder / file)())
    functions.find(maker, folder, "python.args")  # Its module may define the arguments' classes.
    saved = assignment.work / f"arguments-{input}.pickle"
    if not saved.exists():
        seed_generators()
        made = functions.call(maker, folder, "python.args", constants)
        is_named = type(made) is dict
        given = Given(kwargs=made) if is_named else Given(made if type(made) is tuple else (made,))
        save_once(saved, given, "python.args")
    return _read(lambda: load_saved(saved))


def _read(load: Callable[[], Any]) -> Given:
    try:
        given: Given = load()
    except Exception as error:  # An object's own unpickling may raise anything.
        raise RunError(f"the arguments failed to load: {type(error).__name__}: {error}") from None
    return given


def save_once(path: Path, value: object, key: str) -> None:
    """The first worker's file stands. It is saved with the files that making it has read."""
    partial = path.with_suffix(f".{os.getpid()}")
    try:
        with partial.open("wb") as file:
            Pickler(file).dump((value, functions.ACCESSES.seen))
        if not path.exists():
            partial.replace(path)
    except (TypeError, AttributeError, pickle.PicklingError) as error:
        raise StudyError(f"gives a value that cannot be pickled ({error})", key) from None
    finally:
        partial.unlink(missing_ok=True)


def load_saved(path: Path) -> Any:
    with path.open("rb") as file:
        value, accesses = pickle.load(file)
    functions.ACCESSES.add(accesses)
    return value
