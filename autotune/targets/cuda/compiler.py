"""Builds CUDA programs with NVRTC, which needs neither a GPU nor its driver."""

import os
import pickle
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from autotune.model import Status
from autotune.targets.backend import Rejection
from autotune.targets.cuda import merging, toolkit
from autotune.targets.cuda.cubin import Cubin
from autotune.targets.cuda.failures import build_failure, missing_kernel
from autotune.targets.cuda.host_code import without_host_code
from autotune.targets.cuda.options import nvrtc_options
from autotune.targets.cuda.resources import kernels_in, source_name, variables_in
from autotune.targets.cuda.signatures import (
    describing_header,
    mangled_types,
    signature_expression,
    signature_from,
)
from autotune.targets.cuda.standard_headers import STANDARD_HEADERS
from autotune.targets.device.compilations import Compilation
from autotune.targets.device.headers import Headers

MAX_PRECOMPILED = 3
"""How many precompiled headers one process writes. That of CUB takes tens of megabytes."""


class CudaCompiler:
    def __init__(self, architecture: int, work: Path) -> None:
        """`architecture` is the card's compute capability without its point: 90 for an H100."""
        self._architecture = architecture
        self._work = work
        self._with_host_code: set[str] = set()
        self._preambles: Counter[tuple[str, ...]] = Counter()
        self._precompiled: set[tuple[str, ...]] = set()

    def compile(self, compilation: Compilation, headers: Headers) -> Cubin:
        """A kernel that the source lacks is left out. An ambiguous name raises `StudyError`."""
        device_code = self._device_code(compilation)
        output = self._run({device_code: ""}, headers.folders)
        if output.image:
            return _cubin(output, {compilation: ""})
        if missing := missing_kernel(compilation, output.log):
            others = tuple(name for name in compilation.instantiated if name != missing)
            return self.compile(replace(compilation, instantiated=others), headers)
        if (stripped := without_host_code(compilation.source)) != device_code.source:
            second = self._run({replace(compilation, source=stripped): ""}, headers.folders)
            if second.image or missing_kernel(compilation, second.log):
                self._with_host_code.add(compilation.source)
                return self.compile(compilation, headers)
            if "Unresolved extern" not in second.log:
                output = second
        raise build_failure(output.log)

    def can_merge(self, compilation: Compilation) -> bool:
        return merging.can_merge(compilation)

    def compile_merged(self, suffixes: Mapping[Compilation, str]) -> Cubin:
        output = self._run({self._device_code(one): end for one, end in suffixes.items()}, ())
        if not output.image:
            raise build_failure(output.log)
        cubin = _cubin(output, suffixes)
        if cubin.symbols:
            raise Rejection(Status.BUILD_FAILED, "a source with variables is built alone")
        return cubin

    def binary(self, program: Cubin) -> bytes:
        return pickle.dumps(program)

    def load(self, binary: bytes) -> Cubin | None:
        program: Cubin = pickle.loads(binary)
        return program

    def _device_code(self, compilation: Compilation) -> Compilation:
        if compilation.source in self._with_host_code:
            return replace(compilation, source=without_host_code(compilation.source))
        return compilation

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
        """The options that save and reuse the parsed preamble, once it has been seen before."""
        key = (preamble, *options)
        self._preambles[key] += 1
        if self._preambles[key] > 1 and len(self._precompiled) < MAX_PRECOMPILED:
            self._precompiled.add(key)
        if key not in self._precompiled or toolkit.version() < (12, 8):
            return []
        # A precompiled header holds addresses, so only the process that wrote it can use it.
        folder = self._work / f"precompiled-{os.getpid()}"
        folder.mkdir(parents=True, exist_ok=True)
        return ["--pch", f"--pch-dir={folder}", "--pch-messages=false"]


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
