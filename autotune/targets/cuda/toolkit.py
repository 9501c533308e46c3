"""Finds NVRTC and the toolkit's headers, and runs the compiler. None of this needs a driver."""

import ctypes
import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from autotune.errors import DeviceError

PRECOMPILED_BYTES = 2**30
_INSTALL = "`pip install '.[cuda]'` in autotune's source folder"
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@dataclass(frozen=True)
class Output:
    log: str
    image: bytes = b""
    """It is empty if the compilation failed."""
    symbols: tuple[str, ...] = ()
    """The mangled name of each expression that was asked for."""


def require_toolkit(driver_version: int, architecture: int) -> None:
    """The numbers are the driver's own: 12080 for CUDA 12.8, and 90 for an H100."""
    major, minor = version()
    if driver_version // 1000 < major:
        raise DeviceError(
            f"the NVIDIA driver supports CUDA {driver_version // 1000}."
            f"{driver_version % 1000 // 10}, so it cannot run what NVRTC {major}.{minor} compiles; "
            f"install a driver for CUDA {major}, or an older compiler with {_install(12)}"
        )
    known = _nvrtc().nvrtcGetSupportedArchs()[1]
    if architecture not in known:
        fix = f"install a newer one with {_install(13)}"
        if architecture < min(known):
            fix = f"install an older one with {_install(12)}" if major > 12 else "use a newer card"
        raise DeviceError(
            f"NVRTC {major}.{minor} cannot compile for this card, whose compute capability is "
            f"{architecture // 10}.{architecture % 10}; {fix}"
        )


def compiler_version() -> str:
    return "NVRTC {}.{}".format(*version())


@cache
def version() -> tuple[int, int]:
    try:
        _, major, minor = _nvrtc().nvrtcVersion()
    except RuntimeError as error:
        raise DeviceError(f"NVIDIA's compiler, NVRTC, cannot be loaded; run {_INSTALL}") from error
    return major, minor


@cache
def header_folders() -> tuple[Path, ...]:
    """Those of the runtime's headers and of CUB, Thrust and `cuda/std`, where they are found."""
    version()
    from cuda.pathfinder import find_nvidia_header_directory

    found = [find_nvidia_header_directory(library) for library in ("cudart", "nvcc", "cccl")]
    return tuple(dict.fromkeys(Path(folder) for folder in found if folder))


def target_name(architecture: int) -> str:
    """A cubin is built for one card, so it may use the instructions that only this one has."""
    return f"sm_{architecture}{'a' if architecture >= 90 else ''}"


def run_compiler(
    text: str, options: Sequence[str], headers: Mapping[str, str], expressions: Sequence[str]
) -> Output:
    """`headers` holds the text of those that are not files, by their names."""
    nvrtc = _nvrtc()
    _keep_freed_memory()
    texts, names = list(map(_bytes, headers.values())), list(map(_bytes, headers))
    _, program = nvrtc.nvrtcCreateProgram(_bytes(text), b"autotune.cu", len(names), texts, names)
    try:
        for expression in expressions:
            nvrtc.nvrtcAddNameExpression(program, _bytes(expression))
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), list(map(_bytes, options)))
        nvrtc.nvrtcGetProgramLog(program, raw := bytes(nvrtc.nvrtcGetProgramLogSize(program)[1]))
        log = raw.replace(b"\0", b"").decode(errors="replace")
        if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            return Output(log or status.name)
        nvrtc.nvrtcGetCUBIN(program, image := bytes(nvrtc.nvrtcGetCUBINSize(program)[1]))
        symbols = (nvrtc.nvrtcGetLoweredName(program, _bytes(one))[1] for one in expressions)
        return Output(log, image, tuple(symbol.decode() for symbol in symbols))
    finally:
        nvrtc.nvrtcDestroyProgram(program)


@cache
def can_precompile() -> bool:
    """The room that NVRTC reserves by default is too small for CUB's headers."""
    if version() < (12, 8):
        return False
    _nvrtc().nvrtcSetPCHHeapSize(PRECOMPILED_BYTES)
    return True


@cache
def _nvrtc() -> Any:
    try:
        from cuda.bindings import nvrtc
    except ImportError as error:
        raise DeviceError(f"CUDA kernels need NVIDIA's packages; run {_INSTALL}") from error
    return nvrtc


@cache
def _keep_freed_memory() -> None:
    """Otherwise each build hands its memory back, and the next one faults in every page again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_TRIM_THRESHOLD, 256 << 20)
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)


def _install(major: int) -> str:
    parts = "nvrtc,cudart,cccl," + ("crt" if major > 12 else "nvcc")
    return f"pip install -U 'cuda-bindings=={major}.*' 'cuda-toolkit[{parts}]=={major}.*'"


def _bytes(text: str) -> bytes:
    """NVRTC takes the byte 0xFF, a letter in many code pages, for the end of the text."""
    return text.encode(errors="surrogateescape").replace(b"\xff", rb"\377")
