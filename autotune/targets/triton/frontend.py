"""Runs Triton's front end once for configurations that differ only in warps, stages or registers.

The front end is Python, so threads cannot share its work, and it would limit a parallel
compilation. Most of the later stages release the interpreter's lock.
"""

import threading
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any

from triton._C.libtriton import ir
from triton.compiler import ASTSource

_LATER_OPTIONS = ("num_warps", "num_stages", "maxnreg")
_thread = threading.local()


class FrontEndResults:
    """The modules that the front end has made, as files."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        """The front end edits the warnings filters, which two threads cannot do at once."""
        self._files: dict[Hashable, Path] = {}

    def serve_this_thread(self) -> None:
        _thread.results = self

    def module(
        self, source: ASTSource, options: Any, context: Any, make: Callable[..., Any]
    ) -> Any:
        early = [item for item in vars(options).items() if item[0] not in _LATER_OPTIONS]
        key = source.hash(), repr(early)
        with self._lock:
            if key not in self._files:
                module = make(watched := _WatchedOptions(options))
                # A kernel can ask for its number of warps, and then needs a module of its own.
                if not watched.read.intersection((*_LATER_OPTIONS, "hash")):
                    path = self._folder / f"{len(self._files)}.ttir"
                    path.write_text(str(module), encoding="utf-8")
                    self._files[key] = path
                return module
        module = ir.parse_mlir_module(str(self._files[key]), context)
        module.context = context
        return module


class SharedSource(ASTSource):  # type: ignore[misc]
    def make_ir(self, target: Any, options: Any, functions: Any, modules: Any, context: Any) -> Any:
        def make(options: Any) -> Any:
            return ASTSource.make_ir(self, target, options, functions, modules, context)

        results = getattr(_thread, "results", None)
        return results.module(self, options, context, make) if results else make(options)


class _WatchedOptions:
    def __init__(self, options: Any) -> None:
        self._options = options
        self.read: set[str] = set()

    def __getattr__(self, name: str) -> Any:
        self.read.add(name)
        return getattr(self._options, name)
