"""Compiles configurations in threads, which Triton's compiler mostly lets run side by side."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import Context

import triton

from autotune.model import Config

MAX_THREADS = 32


def compile_threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_THREADS)


class Compiler:
    """A failure is not reported here. The launch compiles again, and raises it."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(compile_threads(), "autotune-compile")
        # The mode holds only in this context, so the user's hooks compile as they always do. It
        # is never left, because leaving waits for every compilation, even after Ctrl-C.
        self._context = Context()
        self._context.run(triton.AsyncCompileMode(self._threads).__enter__)
        self._pending: dict[Config, triton.FutureKernel] = {}

    def submit(self, config: Config, compile: Callable[[], object]) -> None:
        with suppress(Exception):
            if isinstance(kernel := self._context.run(compile), triton.FutureKernel):
                self._pending[config] = kernel

    @property
    def is_busy(self) -> bool:
        return bool(self._pending)

    def wait_for(self, config: Config) -> None:
        if (kernel := self._pending.pop(config, None)) is not None:
            kernel.result(ignore_errors=True)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        for config in list(self._pending):
            self.wait_for(config)
