"""Calls the Python functions that a study names as `file.py:function`."""

import inspect
import sys
import traceback
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from autotune.errors import RunError, StudyError, located, suggestion
from autotune.study.opencl import function_name


def call(name: str, folder: Path, key: str, offered: Mapping[str, Any]) -> Any:
    """Passes the function those of the offered values that it names."""
    file, attribute = function_name(name) or ("", "")
    with located(key=key):
        module = _load(folder / file)
        function = getattr(module, attribute, None)
        if not callable(function):
            known = [name for name, item in vars(module).items() if inspect.isfunction(item)]
            raise StudyError(
                f"{file} has no function `{attribute}`; {suggestion(attribute, known)}"
            )
        arguments = named_arguments(function, offered)
    try:
        return function(**arguments)
    except (Exception, SystemExit) as error:
        raise RunError(f"{key} failed: {_explain(error, folder / file)}") from None


def named_arguments(function: Callable[..., Any], offered: Mapping[str, Any]) -> dict[str, Any]:
    arguments = {}
    for name, declared in inspect.signature(function).parameters.items():
        if declared.kind is declared.VAR_KEYWORD:
            return dict(offered)
        if name in offered:
            arguments[name] = offered[name]
        elif declared.default is declared.empty:
            raise StudyError(
                f"{function.__name__}() asks for the unknown `{name}`; {suggestion(name, offered)}"
            )
    return arguments


@cache
def _load(path: Path) -> ModuleType:
    # Compiled from the text each time: cached bytecode misses an edit within the same second.
    module = ModuleType(f"autotune_study_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    sys.path.append(str(path.parent))
    sys.dont_write_bytecode = True
    try:
        exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise RunError(f"{path.name} failed to load: {_explain(error, path)}") from None
    return module


def _explain(error: BaseException, path: Path) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(path)]
    place = f" ({path.name}, line {lines[-1]})" if lines else ""
    return f"{type(error).__name__}: {error}{place}"
