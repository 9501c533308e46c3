"""Builds programs, and hands binaries from the builders to the worker that measures.

A driver spends much of a small build on loading its own library, so a builder compiles several
configurations as one program, with each one's names renamed. That is a shortcut for screening
only: if it fails each is built by itself, and whatever can win is always built alone.
"""

import os
import pickle
import re
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import pyopencl as cl

from autotune.model import Status
from autotune.targets.backend import Assignment, Rejection, Watchdog
from autotune.targets.device.headers import Headers, HeaderSearch
from autotune.targets.device.options import defined_macros, without_folders
from autotune.targets.device.plans import Compilation
from autotune.targets.device.preprocessor.lines import has_includes
from autotune.targets.device.text import declares_variable, file_scope_names, macro_names, words
from autotune.targets.opencl.table import take_pyopencl_options

KEPT_LOADED = 128
KEPT_ON_DISK = 256


@dataclass(frozen=True)
class Built:
    program: cl.Program
    suffix: str = ""
    """What was added to the kernels' names in a shared build."""

    @property
    def kernels(self) -> list[str]:
        return str(self.program.get_info(cl.program_info.KERNEL_NAMES)).split(";")

    def holds(self, kernel: str) -> bool:
        return kernel + self.suffix in self.kernels


class Programs:
    def __init__(
        self, context: cl.Context, assignment: Assignment, watchdog: Watchdog, hand_over: bool
    ) -> None:
        """Without `hand_over`, building ahead only warms the driver's own cache."""
        self._context = context
        self._assignment = assignment
        self._watchdog = watchdog
        self._hand_over = hand_over
        self._extra_options = take_pyopencl_options()
        self._search = HeaderSearch(assignment, assignment.target.table)
        self._loaded: dict[str, Built] = {}
        self._written: list[Path] = []
        self._sharing_credit = 2
        self.slowest_build_s = 0.0
        self.headers: set[str] = set()
        """The full paths of headers that builds have read, beyond those in the sources' text."""

    def get(self, compilation: Compilation, *, alone: bool, from_source: bool) -> Built:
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
        text = f"{compilation.text}\ntypedef int unseen_{uuid.uuid4().hex};"
        self._compile(text, compilation.options, self._search.read_by(compilation))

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
        compilations = [compilation for compilation in compilations if _can_share(compilation)]
        if len(compilations) < 2 or self._sharing_credit <= 0:
            return
        suffixes = {compilation: f"_at{number}" for number, compilation in enumerate(compilations)}
        text = "".join(_renamed(compilation, suffix) for compilation, suffix in suffixes.items())
        try:
            program = self._compile(text, compilations[0].options, Headers())
        except Rejection:
            self._sharing_credit -= 1
        else:
            self._sharing_credit += 1
            self._write(program, {f"{u.key}.shared": suffix for u, suffix in suffixes.items()})

    def _compile_alone(self, compilation: Compilation, headers: Headers) -> cl.Program:
        try:
            return self._compile(compilation.text, compilation.options, headers)
        except Rejection as failure:
            if clashes := [
                name
                for name, _ in compilation.macros
                if declares_variable(compilation.source, name)
            ]:
                why = f"{failure} ({clashes[0]} is a #define, so no variable may share its name)"
                raise Rejection(Status.BUILD_FAILED, why, failure.outcome.log) from None
            raise

    def _compile(self, text: str, options: Sequence[str], headers: Headers) -> cl.Program:
        self._watchdog.expect("build", self._assignment.build_timeout_s)
        started = time.monotonic()
        program = cl.Program(self._context, text + headers.stamp)
        try:
            with headers.findable(self._assignment.work) as folders:
                own = " ".join([*without_folders(options), *folders])
                program.build(options=["-cl-kernel-arg-info", own, self._extra_options])
        except cl.Error as error:
            raise _build_failure(str(error)) from None
        self.slowest_build_s = max(self.slowest_build_s, time.monotonic() - started)
        return program

    def _path(self, name: str) -> Path:
        return self._assignment.work / f"{name}.program"

    def _is_built(self, key: str, alone: bool) -> bool:
        shared = not alone and self._path(f"{key}.shared").exists()
        return shared or self._path(key).exists()

    def _write(self, program: cl.Program, suffixes: dict[str, str]) -> None:
        if not self._hand_over:
            return
        (binary,) = program.binaries
        partial = self._path(f"partial-{os.getpid()}")
        for name, suffix in suffixes.items():
            partial.write_bytes(pickle.dumps((binary, suffix, self.slowest_build_s)))
            self._written.append(partial.replace(self._path(name)))
        while len(self._written) > KEPT_ON_DISK:
            self._written.pop(0).unlink(missing_ok=True)

    def _read(self, name: str) -> Built | None:
        with suppress(FileNotFoundError, cl.Error):
            binary, suffix, build_s = pickle.loads(self._path(name).read_bytes())
            self.slowest_build_s = max(self.slowest_build_s, build_s)
            self._watchdog.expect("build", self._assignment.build_timeout_s)
            program = cl.Program(self._context, self._context.devices, [binary])
            return Built(program.build(), suffix)
        return None


def _can_share(compilation: Compilation) -> bool:
    """Whether renaming reaches every kernel, and no state can leak into the next copy."""
    source = compilation.source
    stateful = {"undef", "FP_CONTRACT", "clang", "__COUNTER__"} & words(source)
    return not stateful and not has_includes(source) and bool(file_scope_names(source))


def _renamed(compilation: Compilation, suffix: str) -> str:
    declared = file_scope_names(compilation.source) - dict(compilation.macros).keys()
    defined = {*declared, *macro_names(compilation.source), *dict(compilation.macros)}
    given = {name.partition("(")[0] for name in defined_macros(compilation.options)}
    return "".join(
        [
            *(f"#define {name} {name}{suffix}\n" for name in sorted(declared)),
            f"{compilation.text}\n",
            *(f"#undef {name}\n" for name in sorted(defined - given)),
        ]
    )


def _build_failure(message: str) -> Rejection:
    # pyopencl wraps the compiler's log in its own remarks.
    log = (
        re.sub(
            r"(?s)\A.*?Build on <.*?>:\s*| <Spelling=[^>]*>|\(options: .*\Z", "", message
        ).strip()
        or message
    )
    lines = [line.strip() for line in log.splitlines() if line.strip()]
    first = next((line for line in lines if "error" in line.lower()), lines[0])
    return Rejection(Status.BUILD_FAILED, first[:300], log[:8000])
