"""Builds programs, and hands binaries from the builders to the worker that measures.

A driver spends much of a small build on loading its own library, so a builder compiles several
configurations as one program, with each one's names renamed. That is a shortcut for screening
only: whatever fails in such a merged build, and whatever can win, is built again by itself.
"""

import os
import pickle
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from autotune.targets.backend import Assignment, Rejection, Watchdog
from autotune.targets.device.building.compilations import Compilation
from autotune.targets.device.building.failures import explained, refuse_stray_words
from autotune.targets.device.building.headers import Headers, HeaderSearch

KEPT_LOADED = 128
KEPT_ON_DISK = 256


ProgramT = TypeVar("ProgramT")


class Compiler(Protocol[ProgramT]):
    """What a device API provides to build programs. A failed build raises `Rejection`."""

    def compile(self, compilation: Compilation, headers: Headers) -> ProgramT: ...

    def can_merge(self, compilation: Compilation) -> bool: ...

    def compile_merged(self, suffixes: Mapping[Compilation, str]) -> ProgramT:
        """Builds compilations with equal options as one. Each suffix marks that copy's kernels."""

    def binary(self, program: ProgramT) -> bytes:
        """What another worker needs to load the program."""

    def load(self, binary: bytes) -> ProgramT | None:
        """Returns None if the binary is refused."""


@dataclass(frozen=True)
class Built(Generic[ProgramT]):
    program: ProgramT
    suffix: str = ""
    """What marks this configuration's kernels in a merged build."""


class Programs(Generic[ProgramT]):
    def __init__(
        self,
        compiler: Compiler[ProgramT],
        assignment: Assignment,
        watchdog: Watchdog,
        hand_over: bool,
    ) -> None:
        """Without `hand_over`, building ahead only warms the driver's own cache."""
        self._compiler = compiler
        self._assignment = assignment
        self._watchdog = watchdog
        self._hand_over = hand_over
        self._search = HeaderSearch(assignment, assignment.target.table)
        self._loaded: dict[str, Built[ProgramT]] = {}
        self._written: list[Path] = []
        self._sharing_credit = 2
        self.slowest_build_s = 0.0
        self.headers: set[str] = set()
        """The full paths of headers that builds have read, beyond those in the sources' text."""

    def get(self, compilation: Compilation, *, alone: bool, from_source: bool) -> Built[ProgramT]:
        headers = self._search.read_by(compilation)
        if headers.paths and not self.headers:
            # Those of the other configurations count from the start, because the trial that
            # reads one may end in a crash, which reports nothing.
            self.headers |= self._search.read_by(compilation, self._assignment.parameters).paths
        self.headers |= headers.paths
        key = compilation.key + headers.digest
        names = [key] if alone or from_source else [key, f"{key}.shared"]
        for name in names:
            if built := self._loaded.pop(name, None) or (not from_source and self._read(name)):
                break
        else:
            name, built = key, Built(self._compile_alone(compilation, headers))
        self._loaded[name] = built
        if len(self._loaded) > KEPT_LOADED:
            del self._loaded[next(iter(self._loaded))]
        return built

    def build_afresh(self, compilation: Compilation) -> None:
        """Shows that the compiler still works, on a text that no cache has seen."""
        source = f"{compilation.source}\ntypedef int unseen_{uuid.uuid4().hex};"
        self._compile_alone(replace(compilation, source=source), self._search.read_by(compilation))

    def build_ahead(
        self, compilations: Sequence[Compilation], alone: bool
    ) -> dict[Compilation, Rejection]:
        """Returns the failures."""
        waiting = [
            compilation
            for compilation in dict.fromkeys(compilations)
            if not self._is_built(compilation.key, alone)
        ]
        if self._hand_over and not alone:
            for options in {compilation.options for compilation in waiting}:
                self._build_together(
                    [compilation for compilation in waiting if compilation.options == options]
                )
        failures = {}
        for compilation in waiting:
            headers = self._search.read_by(compilation)
            key = compilation.key + headers.digest
            try:
                if not self._is_built(key, alone):
                    self._write(self._compile_alone(compilation, headers), {key: ""})
            except Rejection as rejection:
                rejection.outcome = replace(rejection.outcome, read=headers.paths)
                failures[compilation] = rejection
        return failures

    def _build_together(self, compilations: Sequence[Compilation]) -> None:
        compilations = list(filter(self._compiler.can_merge, compilations))
        if len(compilations) < 2 or self._sharing_credit <= 0:
            return
        suffixes = {compilation: f"_at{number}" for number, compilation in enumerate(compilations)}
        try:
            with self._building():
                refuse_stray_words(compilations[0].options)
                program = self._compiler.compile_merged(suffixes)
        except Rejection:
            self._sharing_credit -= 1
        else:
            self._sharing_credit += 1
            self._write(program, {f"{u.key}.shared": suffix for u, suffix in suffixes.items()})

    def _compile_alone(self, compilation: Compilation, headers: Headers) -> ProgramT:
        try:
            with self._building():
                refuse_stray_words(compilation.options)
                return self._compiler.compile(compilation, headers)
        except Rejection as failure:
            programs = len(self._assignment.target.table.programs)
            raise explained(failure, compilation, programs) from None

    @contextmanager
    def _building(self) -> Iterator[None]:
        self._watchdog.expect("build", self._assignment.build_timeout_s)
        started = time.monotonic()
        yield
        self.slowest_build_s = max(self.slowest_build_s, time.monotonic() - started)

    def _path(self, name: str) -> Path:
        return self._assignment.work / f"{name}.program"

    def _is_built(self, key: str, alone: bool) -> bool:
        shared = not alone and self._path(f"{key}.shared").exists()
        return shared or self._path(key).exists()

    def _write(self, program: ProgramT, suffixes: dict[str, str]) -> None:
        if not self._hand_over:
            return
        binary = self._compiler.binary(program)
        partial = self._path(f"partial-{os.getpid()}")
        for name, suffix in suffixes.items():
            partial.write_bytes(pickle.dumps((binary, suffix, self.slowest_build_s)))
            self._written.append(partial.replace(self._path(name)))
        while len(self._written) > KEPT_ON_DISK:
            self._written.pop(0).unlink(missing_ok=True)

    def _read(self, name: str) -> Built[ProgramT] | None:
        with suppress(FileNotFoundError):
            binary, suffix, build_s = pickle.loads(self._path(name).read_bytes())
            self.slowest_build_s = max(self.slowest_build_s, build_s)
            self._watchdog.expect("build", self._assignment.build_timeout_s)
            if suffix:  # A driver may compile all the copies now, and crash or hang on any of them.
                self._watchdog.uses_merged_build()
            if (program := self._compiler.load(binary)) is not None:
                return Built(program, suffix)
        return None
