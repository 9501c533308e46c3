"""Functions that have no file of their own, such as closures, saved so that workers can call them.

A saved function is a file that a study names as it names `file.py:function`. The same function does
not pickle to the same bytes twice, so the file starts with a digest that stands for its content.
"""

import functools
import inspect
import marshal
import pickle
import site
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from types import CodeType
from typing import Any

import cloudpickle

from autotune.errors import StudyError
from autotune.targets.pickled.digest import CACHED, digest_of

_INSTALLED = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


def pickled(function: Callable[..., Any]) -> bytes:
    """The content of the file. Raises `StudyError` if the function holds what cannot be sent."""
    saved = BytesIO()
    try:
        with _sent_whole(function):
            pickle.dump([str(Path(folder).absolute()) for folder in sys.path], saved)
            _Pickler(saved).dump(function)
            digest = digest_of(function)
    except Exception as error:  # An object's own pickling may raise anything.
        raise StudyError(
            f"the function runs in another process, but {_culprit(function)} cannot be pickled "
            f"({error}). Create that inside the function, or use plain values and numpy arrays"
        ) from None
    return f"{digest}\n".encode() + saved.getvalue()


def unpickled(path: Path) -> Callable[..., Any]:
    """The modules that the function uses are looked for where its own process found them."""
    with path.open("rb") as file:
        file.readline()
        sys.path += [folder for folder in pickle.load(file) if folder not in sys.path]
        function: Callable[..., Any] = pickle.load(file)
    return function


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        # A function under `functools.cache` is pickled by its name, which a worker does not know.
        if isinstance(value, CACHED):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, CodeType):  # cloudpickle drops the file's name, which errors need.
            return marshal.loads, (marshal.dumps(_without_file(value)),)
        return super().reducer_override(value)


def _without_file(code: CodeType) -> CodeType:
    """A warning reads its line from the file, which would then be tracked, unless it is in <>."""
    constants = (_without_file(one) if isinstance(one, CodeType) else one for one in code.co_consts)
    name = f"<{Path(code.co_filename).name.strip('<>')}>"
    return code.replace(co_filename=name, co_consts=tuple(constants))


def _cached(function: Callable[..., Any], settings: dict[str, Any]) -> Callable[..., Any]:
    cached: Callable[..., Any] = functools.lru_cache(**settings)(function)
    return cached


@contextmanager
def _sent_whole(function: Any) -> Iterator[None]:
    """Keeps workers from importing the function's own module, which may be the calling script."""
    module = sys.modules.get(getattr(_innermost(function), "__module__", ""))
    file = getattr(module, "__file__", None) or ""
    is_own = module is not None and file.endswith(".py") and not file.startswith(_INSTALLED)
    if not (module and is_own) or module.__name__ in cloudpickle.list_registry_pickle_by_value():
        yield
        return
    cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        cloudpickle.unregister_pickle_by_value(module)


def _innermost(function: Any) -> Any:
    function = inspect.unwrap(function)
    return _innermost(function.func) if isinstance(function, functools.partial) else function


def _culprit(function: Any) -> str:
    """Names the variable that cannot be pickled, if the function itself uses it."""
    if inspect.isfunction(function := _innermost(function)):
        used = inspect.getclosurevars(function)
        for name, value in {**used.globals, **used.nonlocals}.items():
            try:
                _Pickler(BytesIO()).dump(value)
            except Exception:
                return f"`{name}`, which it uses,"
    return "a value that it uses"
