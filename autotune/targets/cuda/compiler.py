"""Builds CUDA programs with NVRTC, which needs neither a GPU nor its driver."""

import os
import pickle
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from autotune.model import Status
from autotune.targets.backend import Rejection
from autotune.targets.cuda import merging, toolkit
from autotune.targets.cuda.cubin import Cubin
from autotune.targets.cuda.failures import build_failure, wrong_name
from autotune.targets.cuda.host_code import MISSING_FUNCTION, without_host_code
from autotune.targets.cuda.language import is_constant
from autotune.targets.cuda.options import nvrtc_options
from autotune.targets.cuda.resources import kernels_in, source_name, variables_in
from autotune.targets.cuda.signatures import (
    describing_header,
    mangled_types,
    signature_expression,
    signature_from,
)
from autotune.targets.cuda.standard_headers import STANDARD_HEADERS
from autotune.targets.device.building.compilations import Compilation
from autotune.targets.device.building.headers import Headers

MAX_PRECOMPILED = 3
"""How many precompiled headers one process writes. That of CUB takes 350 MB."""
PRECOMPILING_ROOM = 8 * 2**30
"""With less free space than this in the work folder, the builders could fill it."""
_IGNORE_LINE_WARNING = "--diag-suppress=20283"
"""It says that what follows a `#line` is not precompiled, which is as intended."""


class CudaCompiler:
    def __init__(self, architecture: int, work: Path) -> None:
        """`architecture` is the card's compute capability without its point: 90 for an H100."""
        self._architecture = architecture
        self._work = work
        self._with_host_code: set[str] = set()
        self._precompiled: set[tuple[str, ...]] = set()

    def compile(self, compilation: Compilation, headers: Headers) -> Cubin:
        """A name that is no kernel's does not fail the build. The cubin says what is wrong."""
        logs: dict[bool, str] = {}
        is_known = compilation.source in self._with_host_code
        for strips in (is_known, not is_known):
            tried = _device_code(compilation) if strips else compilation
            if strips and tried == compilation:
                continue
            output = self._run({tried: ""}, headers.folders)
            if output.image:
                if strips:
                    self._with_host_code.add(compilation.source)
                return _cubin(output, {compilation: ""})
            if wrong := wrong_name(compilation, output.log):
                return Cubin(b"", {}, {}, wrong_names=dict([wrong]))
            logs[strips] = output.log
            if "ptxas error" in output.log:  # All that is left is the kernel's own fault.
                break
        # A kernel that calls an emptied function shows that this was no host code after all.
        if True in logs and not re.search(f"Unresolved extern.*{MISSING_FUNCTION}", logs[True]):
            raise build_failure(logs[True])
        raise build_failure(logs[False])

    def can_merge(self, compilation: Compilation) -> bool:
        return merging.can_merge(compilation)

    def compile_merged(self, suffixes: Mapping[Compilation, str]) -> Cubin:
        copies = {
            _device_code(one) if one.source in self._with_host_code else one: suffix
            for one, suffix in suffixes.items()
        }
        output = self._run(copies, ())
        if not output.image:
            raise build_failure(output.log)
        cubin = _cubin(output, suffixes)
        sources = {one.source for one in suffixes}
        if not all(any(is_constant(text, name) for text in sources) for name in cubin.symbols):
            raise Rejection(Status.BUILD_FAILED, "a source with variables is built alone")
        return cubin

    def binary(self, program: Cubin) -> bytes:
        return pickle.dumps(program)

    def load(self, binary: bytes) -> Cubin | None:
        program: Cubin = pickle.loads(binary)
        return program

    def _run(self, suffixes: Mapping[Compilation, str], folders: Sequence[Path]) -> toolkit.Output:
        first = next(iter(suffixes))
        preamble = "".join(dict.fromkeys(map(merging.preamble, suffixes)))
        body = merging.merged(suffixes) if suffixes[first] else merging.alone(first)
        options = [
            *nvrtc_options(first.options, toolkit.target_name(self._architecture)),
            *(f"-I{folder}" for folder in (*folders, *toolkit.header_folders())),
            "-default-device",
            "--ptxas-options=-v",
        ]
        if toolkit.version() >= (12, 9):
            # The cache is the driver's. It would start the driver, and a hit would have no log.
            options.append("--no-cache")
        if precompiling := self._precompiling(preamble, options):
            preamble += "#pragma nv_hdrstop\n"
        pointers = [
            merging.pointer_name(number, suffix)
            for compilation, suffix in suffixes.items()
            for number in range(len(compilation.instantiated))
        ]
        return toolkit.run_compiler(
            preamble + body,
            [*options, *precompiling],
            STANDARD_HEADERS | describing_header(),
            [text for pointer in pointers for text in (pointer, signature_expression(pointer))],
        )

    def _precompiling(self, preamble: str, options: Sequence[str]) -> list[str]:
        """The options that save the parsed preamble, or reuse it."""
        key = (preamble, *options)
        if key not in self._precompiled:
            has_room = shutil.disk_usage(self._work).free > PRECOMPILING_ROOM
            if len(self._precompiled) >= MAX_PRECOMPILED or not has_room:
                return []
            if not toolkit.can_precompile():
                return []
            self._precompiled.add(key)
        # A precompiled header holds addresses, so only the process that wrote it can use it.
        folder = self._work / f"precompiled-{os.getpid()}"
        folder.mkdir(parents=True, exist_ok=True)
        return ["--pch", f"--pch-dir={folder}", "--pch-messages=false", _IGNORE_LINE_WARNING]


def _device_code(compilation: Compilation) -> Compilation:
    source = without_host_code(compilation.source, merging.given_words(compilation))
    return replace(compilation, source=source)


def _cubin(output: toolkit.Output, suffixes: Mapping[Compilation, str]) -> Cubin:
    found = kernels_in(output.image, output.log)
    # In a merged build, a kernel's own name already ends with the suffix of its copy.
    copies = {merging.namespace(suffix) for suffix in suffixes.values()}
    kernels = {
        "::".join(part for part in source_name(symbol).split("::") if part not in copies): kernel
        for symbol, kernel in found.items()
    }
    answers = iter(output.symbols)
    for compilation, suffix in suffixes.items():
        for name in compilation.instantiated:
            kernel, described = found[next(answers)], next(answers)
            kernels[name + suffix] = replace(
                kernel,
                signature=signature_from(described, compilation.source, name),
                mangled_types=mangled_types(described),
            )
    return Cubin(output.image, kernels, variables_in(output.image))
