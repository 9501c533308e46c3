"""Builds OpenCL programs with the device's driver."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import pyopencl as cl

from autotune.model import Status
from autotune.targets.backend import Rejection
from autotune.targets.device.building.compilations import Compilation
from autotune.targets.device.building.headers import Headers
from autotune.targets.device.building.line_numbers import places
from autotune.targets.device.building.merging import can_merge, merged
from autotune.targets.device.building.options import defined_macros, is_plain, without_files
from autotune.targets.device.building.sources import encoded
from autotune.targets.opencl.table import take_pyopencl_options


class OpenCLCompiler:
    def __init__(self, context: cl.Context, work: Path) -> None:
        self._context = context
        self._work = work
        self._extra_options = take_pyopencl_options()

    def compile(self, compilation: Compilation, headers: Headers) -> cl.Program:
        macros = defined_macros(compilation.options).items()
        options = without_files(compilation.options)
        # Drivers split their options at spaces and drop quotes, so such macros go into the text.
        defines = (f"#define {name} {text}\n" for name, text in macros if not is_plain(name + text))
        options = [word for word in options if is_plain(word) or not word.startswith("-D")]
        text = "".join(defines) + compilation.text + headers.stamp
        program = cl.Program(self._context, encoded(text))
        try:
            with headers.findable(self._work) as folders:
                own = " ".join([*options, *folders])
                program.build(options=["-cl-kernel-arg-info", own, self._extra_options])
        except cl.Error as error:
            raise _build_failure(_with_users_lines(str(error), text)) from None
        return program

    def can_merge(self, compilation: Compilation) -> bool:
        return can_merge(compilation)

    def compile_merged(self, suffixes: Mapping[Compilation, str]) -> cl.Program:
        whole = Compilation(merged(suffixes), (), next(iter(suffixes)).options)
        return self.compile(whole, Headers())

    def binary(self, program: cl.Program) -> bytes:
        return bytes(program.binaries[0])

    def load(self, binary: bytes) -> cl.Program | None:
        with suppress(cl.Error):
            program = cl.Program(self._context, self._context.devices, [binary])
            program.build()
            return program
        return None


def _with_users_lines(message: str, text: str) -> str:
    """NVIDIA's compiler and Oclgrind ignore `#line`, and count the lines of the whole text."""
    whole = "<kernel>" if '"input.cl"' in text else r"<kernel>|\binput\.cl"
    known = {str(at): f"{file}:{n}" for at, (file, n, _) in enumerate(places(text), 1) if file}
    return re.sub(rf"(?:{whole}):(\d+)", lambda found: known.get(found[1], found[0]), message)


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
