"""Keeps what one configuration does to the worker's process from reaching the next."""

import gc
import os
import sys
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import psutil
from threadpoolctl import ThreadpoolController

BUSY_WINDOW_S = 0.06
_CLOCKS = ("perf_counter", "process_time", "monotonic", "time")
_TORCH_FLAGS = {
    "cudnn": ("enabled", "benchmark", "deterministic", "allow_tf32"),
    "mkldnn": ("enabled",),
    "cuda.matmul": (
        "allow_fp16_accumulation",
        "allow_fp16_reduced_precision_reduction",
        "allow_bf16_reduced_precision_reduction",
    ),
}
_TORCH_ATTENTION = ("flash", "mem_efficient", "math", "cudnn")
_TORCH_SETTINGS = ("num_threads", "default_dtype", "float32_matmul_precision")


class _Setting(NamedTuple):
    get: Callable[[], Any]
    set: Callable[[Any], object]


class Settings:
    """Each configuration finds the process's global settings as it last left them itself.

    So a number of threads that one sets, even if only in its first call, holds for it alone.
    """

    def __init__(self) -> None:
        self._known: dict[str, _Setting] = {}
        self._defaults: dict[str, Any] = {}
        self._own: dict[Hashable, dict[str, Any]] = {}
        self._owner: Hashable = None
        self._modules = 0

    def switch_to(self, owner: Hashable) -> None:
        if owner == self._owner:
            return
        if len(sys.modules) != self._modules:
            self._known = dict(_settings())
            self._modules = len(sys.modules)
        now = {name: setting.get() for name, setting in self._known.items()}
        self._defaults = now | self._defaults
        self._own[self._owner] = {n: one for n, one in now.items() if one != self._defaults[n]}
        wanted = self._defaults | self._own.get(owner, {})
        for name, setting in self._known.items():
            if now[name] != wanted[name]:
                setting.set(wanted[name])
        self._owner = owner


def _settings() -> Iterator[tuple[str, _Setting]]:
    yield "environment", _Setting(os.environ.copy, _set_environment)
    yield "folder", _Setting(os.getcwd, os.chdir)
    yield "collector", _Setting(gc.isenabled, lambda on: gc.enable() if on else gc.disable())
    yield "thresholds", _Setting(gc.get_threshold, lambda limits: gc.set_threshold(*limits))
    yield "switching", _Setting(sys.getswitchinterval, sys.setswitchinterval)
    yield "tracer", _Setting(sys.gettrace, sys.settrace)
    yield "profiler", _Setting(sys.getprofile, sys.setprofile)
    yield "float errors", _Setting(np.geterr, lambda modes: np.seterr(**modes))
    if sys.platform == "linux":
        yield "cores", _Setting(partial(os.sched_getaffinity, 0), partial(os.sched_setaffinity, 0))
    if numba := sys.modules.get("numba"):
        yield "numba", _Setting(numba.get_num_threads, numba.set_num_threads)
    for pool in ThreadpoolController().lib_controllers:
        yield pool.filepath, _Setting(pool.get_num_threads, pool.set_num_threads)
    if torch := sys.modules.get("torch"):
        yield from _torch_settings(torch)


def _torch_settings(torch: Any) -> Iterator[tuple[str, _Setting]]:
    def of_functions(owner: Any, getter: str, setter: str) -> _Setting:
        both = (getattr(owner, name, None) for name in (getter, setter))
        return _Setting(*(partial(_unless_refused, function) for function in both))

    yield "gradients", _Setting(torch.is_grad_enabled, torch.set_grad_enabled)
    for name in _TORCH_SETTINGS:
        yield name, of_functions(torch, f"get_{name}", f"set_{name}")
    cuda = torch.backends.cuda
    yield "blas", of_functions(cuda, "preferred_blas_library", "preferred_blas_library")
    for name in _TORCH_ATTENTION:
        yield f"{name} attention", of_functions(cuda, f"{name}_sdp_enabled", f"enable_{name}_sdp")
    for backend, flags in _TORCH_FLAGS.items():
        for flag in flags:
            place = attrgetter(backend)(torch.backends), flag
            both = (partial(_unless_refused, access, *place) for access in (getattr, setattr))
            yield f"{backend}.{flag}", _Setting(*both)


def _unless_refused(function: Any, *arguments: Any) -> Any:
    """An older torch lacks some settings, and a newer one may refuse older names for precision."""
    try:
        return function(*arguments)
    except (AttributeError, RuntimeError, TypeError):
        return None


def _set_environment(wanted: dict[str, str]) -> None:
    for name in os.environ.keys() - wanted.keys():
        del os.environ[name]
    os.environ.update(wanted)


class Instruments:
    """The functions that time and check a call, which no configuration may replace."""

    def __init__(self) -> None:
        own = [module for name, module in sys.modules.items() if name.startswith(__package__)]
        self._originals = [
            (module, name, value)
            for module in (np, *own)
            for name, value in vars(module).items()
            if callable(value)
        ]
        clocks = [name + unit for name in _CLOCKS for unit in ("", "_ns")]
        self._originals += [(time, name, getattr(time, name)) for name in clocks]

    def replaced(self) -> str | None:
        for module, name, original in self._originals:
            if vars(module).get(name) is not original:
                return f"{module.__name__}.{name}"
        return None


def has_busy_thread(known: set[threading.Thread]) -> bool:
    """Whether a Python thread that is not among these keeps computing, unlike an idle pool's."""
    new = {thread.native_id for thread in threading.enumerate() if thread not in known}

    def used_s() -> float:
        return sum(t.user_time + t.system_time for t in psutil.Process().threads() if t.id in new)

    for _ in range(2 if new else 0):  # A library's threads may spin for a moment before they sleep.
        before_s = used_s()
        time.sleep(BUSY_WINDOW_S)
        if used_s() - before_s < BUSY_WINDOW_S / 10:
            return False
    return bool(new)
