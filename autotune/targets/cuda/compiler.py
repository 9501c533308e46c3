"""Builds CUDA programs with NVRTC, which needs neither a GPU nor its driver."""

import pickle
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from autotune.model import Status
from autotune.targets.backend import Rejection
from autotune.targets.cuda import toolkit
from autotune.targets.cuda.cubin import Cubin
from autotune.targets.cuda.merging import pointer_name, with_pointers
from autotune.targets.cuda.options import nvrtc_options
from autotune.targets.cuda.resources import kernels_in, source_name, variables_in
from autotune.targets.cuda.signatures import (
    describing_templates,
    signature_expression,
    signature_from,
)
from autotune.targets.device.compilations import Compilation
from autotune.targets.device.headers import Headers


class CudaCompiler:
    def __init__(self, architecture: int, work: Path) -> None:
        self._architecture = architecture
        self._work = work

    def compile(self, compilation: Compilation, headers: Headers) -> Cubin:
        pointers = [pointer_name(n) for n in range(len(compilation.instantiated))]
        options = [
            *nvrtc_options(compilation.options, f"sm_{self._architecture}"),
            *(f"-I{folder}" for folder in (*headers.folders, *toolkit.header_folders())),
            "-default-device",
            "--ptxas-options=-v",
            *(["--no-cache"] if toolkit.version() >= (12, 9) else []),
        ]
        text = describing_templates() + with_pointers(compilation)
        output = toolkit.run_compiler(
            text, options, [*pointers, *map(signature_expression, pointers)]
        )
        if not output.image:
            first = next((line for line in output.log.splitlines() if "error" in line), output.log)
            raise Rejection(Status.BUILD_FAILED, first[:300], output.log[:8000])
        found = kernels_in(output.image, output.log)
        kernels = {source_name(symbol): kernel for symbol, kernel in found.items()}
        for name, symbol, types in zip(
            compilation.instantiated, output.symbols, output.symbols[len(pointers) :], strict=False
        ):
            kernels[name] = replace(
                found[symbol], signature=signature_from(types, compilation.source, name)
            )
        return Cubin(output.image, kernels, variables_in(output.image))

    def can_merge(self, compilation: Compilation) -> bool:
        return False

    def compile_merged(self, suffixes: Mapping[Compilation, str]) -> Cubin:
        raise Rejection(Status.BUILD_FAILED, "these configurations cannot be built as one")

    def binary(self, program: Cubin) -> bytes:
        return pickle.dumps(program)

    def load(self, binary: bytes) -> Cubin | None:
        program: Cubin = pickle.loads(binary)
        return program
