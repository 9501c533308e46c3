"""Finds and calls the Python functions that a study names as `file.py:function`."""

import ast
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Set
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from autotune.errors import RunError, StudyError, located, suggestion
from autotune.study.target_table import NamedFile
from autotune.study.tracked import PICKLED
from autotune.targets.reads import Accesses, FunctionWatch, worth_tracking
from autotune.targets.reads.paths import prefixes


class StudyAccesses:
    """The files that a study's own code has used in this process.

    There is one for the process, as there is one `sys.modules`: only a first import reads a file.
    """

    def __init__(self) -> None:
        self.seen = Accesses()
        self._tracked: tuple[Accesses, Accesses] = Accesses(), Accesses()

    def add(self, accesses: Accesses) -> None:
        if accesses.read or accesses.written:
            self.seen |= accesses

    def to_track(self, headers: Set[str], work: Path) -> tuple[frozenset[str], frozenset[str]]:
        """What an outcome reports as read and as written. It is worked out only after a change."""
        now = Accesses(self.seen.read | headers, self.seen.written)
        if now != self._tracked[0]:
            inside = prefixes([work])
            written = frozenset(path for path in now.written if not path.startswith(inside))
            self._tracked = now, Accesses(worth_tracking(now, [work]), written)
        return self._tracked[1].read, self._tracked[1].written

    @contextmanager
    def watch(self) -> Iterator[None]:
        watch = FunctionWatch()
        try:
            with watch:
                yield
        finally:
            self.add(watch.accesses)


ACCESSES = StudyAccesses()


class FunctionError(RunError):
    """A study's function was called, and raised the exception that is this one's context."""


def function_name(text: str) -> tuple[str, str] | None:
    """The two parts of `file.py:function`, if that is what the text is."""
    found = re.fullmatch(rf"(.+(?:\.py|{re.escape(PICKLED)})):(\w+)", text)
    return (found[1], found[2]) if found else None


def files_named(key: str, name: str, folder: Path) -> Iterator[NamedFile]:
    """The file with this name or, for a function, its file and those beside it that it imports."""
    if function := function_name(name):
        for module in with_imports(folder / function[0], set()):
            yield NamedFile(key, str(Path(function[0]).with_name(module.name)), module)
    else:
        yield NamedFile(key, name, folder / name)


def with_imports(module: Path, seen: set[Path]) -> Iterator[Path]:
    """A Python file, and the files beside it that it imports."""
    seen.add(module)
    yield module
    if module.suffix == PICKLED:
        return
    try:
        nodes = list(ast.walk(ast.parse(module.read_bytes())))
    except (OSError, SyntaxError, ValueError):
        return  # Whoever reads or runs the file reports the error.
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    for sibling in (module.parent / f"{name}.py" for name in names):
        if sibling.is_file() and sibling not in seen:
            yield from with_imports(sibling, seen)


def call(name: str, folder: Path, key: str, offered: Mapping[str, Any]) -> Any:
    """Passes the function those of the offered values that it names."""
    function, arguments = _bound(name, folder, key, offered)
    try:
        with ACCESSES.watch():
            return function(**arguments)
    except (Exception, SystemExit) as error:
        path = folder / name.rpartition(":")[0]
        raise FunctionError(f"{key} failed: {_explain(error, path)}") from None


def arguments_for(name: str, folder: Path, key: str, offered: Mapping[str, Any]) -> dict[str, Any]:
    """What `call` would pass."""
    return _bound(name, folder, key, offered)[1]


def _bound(
    name: str, folder: Path, key: str, offered: Mapping[str, Any]
) -> tuple[Callable[..., Any], dict[str, Any]]:
    function = find(name, folder, key)
    with located(key=key):
        return function, named_arguments(function, offered)


def find(name: str, folder: Path, key: str, *, afresh: bool = False) -> Callable[..., Any]:
    """With `afresh`, its file is loaded again, so that it has none of the first copy's state."""
    file, attribute = function_name(name) or ("", "")
    with located(key=key), ACCESSES.watch():
        module = _load(folder / file)
        if afresh:
            module, sys.modules[module.__name__] = _load.__wrapped__(folder / file), module
        function: Callable[..., Any] | None = getattr(module, attribute, None)
        if not callable(function):
            known = [name for name, item in vars(module).items() if inspect.isfunction(item)]
            raise StudyError(
                f"{file} has no function `{attribute}`; {suggestion(attribute, known)}"
            )
    return function


def named_arguments(function: Callable[..., Any], offered: Mapping[str, Any]) -> dict[str, Any]:
    arguments = {}
    for name, declared in inspect.signature(function).parameters.items():
        if declared.kind is declared.VAR_KEYWORD:
            return dict(offered)
        if name in offered:
            arguments[name] = offered[name]
        elif declared.default is declared.empty:
            raise StudyError(
                f"{getattr(function, '__name__', 'function')}() asks for the unknown `{name}`; "
                f"{suggestion(name, offered)}"
            )
    return arguments


@cache
def _load(path: Path) -> ModuleType:
    # The text is compiled each time, because cached bytecode misses an edit in the same second.
    module = ModuleType(f"autotune_study_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    sys.path.append(str(path.parent))
    sys.dont_write_bytecode = True
    try:
        if path.suffix == PICKLED:
            from autotune.targets.pickled import unpickled

            vars(module)["function"] = unpickled(path)
        else:
            exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise RunError(f"{path.name} failed to load: {_explain(error, path)}") from None
    return module


def _explain(error: BaseException, path: Path) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    if path.suffix == PICKLED:  # Its code keeps the name of the file in which it was typed.
        files = (Path(frame.filename) for frame in frames)
        path = next((file for file in files if Path(__file__).parents[1] not in file.parents), path)
    lines = [frame.lineno for frame in frames if frame.filename == str(path)]
    place = f" ({path.name.strip('<>')}, line {lines[-1]})" if lines else ""
    return f"{type(error).__name__}: {error}{place}"
