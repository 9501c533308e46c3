"""Functions that have no file of their own, such as closures, saved so that workers can call them.

A saved function is a file that a study names as it names `file.py:function`. The same function does
not pickle to the same bytes twice, so the file starts with a digest that stands for its content.
"""

import functools
import inspect
import marshal
import os
import pickle
import site
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib import import_module
from io import BytesIO
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, BinaryIO

import cloudpickle

from autotune.errors import StudyError
from autotune.targets.pickled.digest import CACHED, Digests, is_imported, members_of
from autotune.targets.pickled.frameworks import (
    Views,
    aliased_class,
    compiled_parts,
    cupy_kernel_parts,
    jitted_parts,
)
from autotune.targets.reads.installation import OWN_PACKAGE

_INSTALLED = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


def pickled(function: Callable[..., Any], digests: Digests | None = None) -> bytes:
    """The content of the file. Raises `StudyError` if the function holds what cannot be sent."""
    saved = BytesIO()
    pickle.dump([str(Path(folder).absolute()) for folder in sys.path], saved)
    with _sent_whole(_own_modules(function)):
        try:
            Pickler(saved).dump(function)
            digest = (digests or Digests()).text(function)
        except Exception as error:  # An object's own pickling may raise anything.
            raise StudyError(
                f"the function runs in another process, but {_culprit(function)} cannot be pickled "
                f"({error}). Create or import that inside the function, or use plain values and "
                "numpy arrays"
            ) from None
    return f"{digest}\n".encode() + saved.getvalue()


def unpickled(path: Path) -> Callable[..., Any]:
    """The modules that the function uses are looked for where its own process found them."""
    with path.open("rb") as file:
        file.readline()
        sys.path += [folder for folder in pickle.load(file) if folder not in sys.path]
        function: Callable[..., Any] = pickle.load(file)
    return function


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file)
        self._views = Views()

    def reducer_override(self, value: Any) -> Any:
        others = compiled_parts, jitted_parts, cupy_kernel_parts, aliased_class
        for reduce in (self._views.reduce, *others):
            if reduced := reduce(value):
                return reduced
        # A function under `functools.cache` is pickled by its name, which a worker does not know.
        if isinstance(value, CACHED):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, CodeType):  # cloudpickle drops the file's name, which errors need.
            return marshal.loads, (marshal.dumps(_without_file(value)),)
        if isinstance(value, ModuleType) and not is_imported(value):
            # Unlike cloudpickle's way, this lets two modules import each other.
            file = {"__file__": vars(value).get("__file__")}
            return ModuleType, (value.__name__,), file | members_of(value)
        # cloudpickle refuses a module of a subclass, such as `torch.backends` or `torch.ops`.
        if isinstance(value, ModuleType) and type(value) is not ModuleType:
            return import_module, (value.__name__,)
        return super().reducer_override(value)


def _without_file(code: CodeType) -> CodeType:
    """A warning reads its line from the file, which would then be tracked, unless it is in <>."""
    constants = (_without_file(one) if isinstance(one, CodeType) else one for one in code.co_consts)
    name = f"<{Path(code.co_filename).name.strip('<>')}>"
    return code.replace(co_filename=name, co_consts=tuple(constants))


def _cached(function: Callable[..., Any], settings: dict[str, Any]) -> Callable[..., Any]:
    cached: Callable[..., Any] = functools.lru_cache(**settings)(function)
    return cached


def _own_modules(function: Any) -> list[ModuleType]:
    """The user's modules that are single files, and the function's own even if it is in a package.

    A worker that imported one would run a script again, or miss a value that the caller has set.
    """
    home, found = getattr(_innermost(function), "__module__", None), []
    for name, module in list(sys.modules.items()):
        is_part = "." in name and name != home
        if is_part or type(module) is not ModuleType or module.__name__ != name:
            continue
        file = str(vars(module).get("__file__"))
        is_own = file.endswith(".py") and not file.startswith(
            (*_INSTALLED, f"{OWN_PACKAGE}{os.sep}")
        )
        is_single = not module.__package__ and name not in sys.stdlib_module_names
        if is_own and (is_single or name == home):
            found.append(module)
    return found


@contextmanager
def _sent_whole(modules: Iterable[ModuleType]) -> Iterator[None]:
    already = cloudpickle.list_registry_pickle_by_value()
    with ExitStack() as undo:
        for module in modules:
            if module.__name__ not in already:
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


def _innermost(function: Any) -> Any:
    function = inspect.unwrap(function)
    return _innermost(function.func) if isinstance(function, functools.partial) else function


def _culprit(function: Any) -> str:
    """Names the variable that cannot be pickled, if the function itself uses it."""
    if inspect.isfunction(function := _innermost(function)):
        used = inspect.getclosurevars(function)
        if name := _unpicklable(values := {**used.globals, **used.nonlocals}):
            module = values[name]
            if isinstance(module, ModuleType) and (member := _unpicklable(members_of(module))):
                return f"your module `{name}` is sent along whole, and `{name}.{member}`"
            return f"`{name}`, which it uses,"
    return "a value that it uses"


def _unpicklable(values: Mapping[str, Any]) -> str | None:
    for name, value in values.items():
        try:
            Pickler(BytesIO()).dump(value)
        except Exception:
            return name
    return None
