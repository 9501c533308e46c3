"""Compiles configurations in threads."""

import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import Context
from pathlib import Path
from typing import Any

import triton
from triton.compiler import ASTSource

from autotune.model import Config
from autotune.targets.triton.frontend import FrontEndResults, SharedSource
from autotune.targets.triton.libdevice import LibraryParts
from autotune.targets.triton.source import jit_function

MAX_THREADS = 32


def compile_threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_THREADS)


class Compiler:
    """A failure is not reported here. The launch compiles again, and raises it."""

    def __init__(self, kernel: Any) -> None:
        """`kernel` is what the autotuner wraps."""
        self._kernel = jit_function(kernel)
        self._folder = tempfile.TemporaryDirectory(prefix="autotune-")
        self._front_end = FrontEndResults(Path(self._folder.name))
        self._library = LibraryParts(Path(self._folder.name))
        self._threads = ThreadPoolExecutor(compile_threads(), "autotune-compile", self._prepare)
        # The mode holds only in this context, so the user's hooks compile as they always do. It
        # is never left, because leaving waits for every compilation, even after Ctrl-C.
        self._context = Context()
        self._context.run(triton.AsyncCompileMode(self._threads).__enter__)
        self._pending: dict[Config, triton.FutureKernel] = {}

    def submit(self, config: Config, compile: Callable[[], object]) -> None:
        # A kernel gets this attribute in its first call on a device. Gluon's have another class.
        if getattr(self._kernel, "ASTSource", None) is ASTSource:
            self._kernel.ASTSource = SharedSource
        with suppress(Exception):
            if isinstance(kernel := self._context.run(compile), triton.FutureKernel):
                self._pending[config] = kernel

    @property
    def is_busy(self) -> bool:
        return bool(self._pending)

    def wait_for(self, config: Config) -> None:
        kernel = self._pending.pop(config, None)
        if kernel is not None and kernel.result(ignore_errors=True) is None:
            self._forget(kernel)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        for config in list(self._pending):
            self.wait_for(config)
        self._folder.cleanup()

    def _forget(self, failed: triton.FutureKernel) -> None:
        """Triton 3.7 and 3.8 cache a compilation that has failed or has been cancelled."""
        for cache, *_ in self._kernel.device_caches.values():
            for key in [key for key, kernel in cache.items() if kernel is failed]:
                del cache[key]

    def _prepare(self) -> None:
        self._front_end.serve_this_thread()
        self._library.serve_this_thread()
