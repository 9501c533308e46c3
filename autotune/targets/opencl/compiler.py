"""Builds OpenCL programs with the device's driver."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import pyopencl as cl

from autotune.model import Status
from autotune.targets.backend import Rejection
from autotune.targets.device.compilations import Compilation
from autotune.targets.device.headers import Headers
from autotune.targets.device.merging import can_merge, renamed
from autotune.targets.device.options import without_folders
from autotune.targets.device.sources import encoded
from autotune.targets.opencl.table import take_pyopencl_options


class OpenCLCompiler:
    def __init__(self, context: cl.Context, work: Path) -> None:
        self._context = context
        self._work = work
        self._extra_options = take_pyopencl_options()

    def compile(self, compilation: Compilation, headers: Headers) -> cl.Program:
        program = cl.Program(self._context, encoded(compilation.text + headers.stamp))
        try:
            with headers.findable(self._work) as folders:
                own = " ".join([*without_folders(compilation.options), *folders])
                program.build(options=["-cl-kernel-arg-info", own, self._extra_options])
        except cl.Error as error:
            raise _build_failure(str(error)) from None
        return program

    def can_merge(self, compilation: Compilation) -> bool:
        return can_merge(compilation)

    def compile_merged(self, suffixes: Mapping[Compilation, str]) -> cl.Program:
        text = "".join(renamed(compilation, suffix) for compilation, suffix in suffixes.items())
        return self.compile(Compilation(text, (), next(iter(suffixes)).options), Headers())

    def binary(self, program: cl.Program) -> bytes:
        return bytes(program.binaries[0])

    def load(self, binary: bytes) -> cl.Program | None:
        with suppress(cl.Error):
            program = cl.Program(self._context, self._context.devices, [binary])
            program.build()
            return program
        return None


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
