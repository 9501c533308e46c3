"""The `[opencl]` table."""

import os
import re
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

from autotune.targets.device.building.options import separate
from autotune.targets.device.building.text import code
from autotune.targets.device.table import KernelTable

_DRIVER_MACRO = re.compile(
    r"(_|cl_|cles_|CL_|CLK_|FP_|FLT_|DBL_|HALF_|ATOMIC_|NV_|POCL_|LLVM_|CLANG_|as_|convert_).*"
    r"|M_(E|LOG2E|LOG10E|LN2|LN10|([12]_)?PI(_[24])?|2_SQRTPI|SQRT2|SQRT1_2)(_[FH])?"
    r"|[SU]?(CHAR|SHRT|INT|LONG)_(MIN|MAX|BIT)|MAXFLOAT|HUGE_VALF?|INFINITY|NAN|NULL"
    r"|IMAGE_SUPPORT|kernel_exec|linux|unix"
)
_KEEPS_QUOTES = re.compile(r'\\"|="[^"]+\.(h|hpp|inc|c|cl|clh|opencl)"$')


@cache
def take_pyopencl_options() -> str:
    """These leave the environment, or an option like fast math would reach the checking kernels."""
    return os.environ.pop("PYOPENCL_BUILD_OPTIONS", "")


@cache
def _pyopencl_headers() -> list[str]:
    package = find_spec("pyopencl")
    return ["-I", str(Path(package.origin).parent / "cl")] if package and package.origin else []


@lru_cache(maxsize=256)
def kernel_names(source: str) -> list[str]:
    return re.findall(r"kernel\b[^;{]*?\bvoid\s+(?!__attribute__)(\w+)\s*\(", code(source))


class OpenCLTable(KernelTable):
    key = "opencl"
    suffix = ".cl"
    build_variables = (
        "PYOPENCL_BUILD_OPTIONS",
        "POCL_EXTRA_BUILD_FLAGS",
        "POCL_WORK_GROUP_METHOD",
        "POCL_WORK_GROUP_SPECIALIZATION",
    )

    @staticmethod
    def kernel_names(source: str) -> list[str]:
        return kernel_names(source)

    @staticmethod
    def driver_may_define(name: str) -> bool:
        return bool(_DRIVER_MACRO.fullmatch(name))

    @staticmethod
    def unquoted(option: str) -> str:
        """Drivers drop double quotes, but without them a header's name would be of no use."""
        if option.startswith("-D") and not _KEEPS_QUOTES.search(option):
            return option.replace('"', "")
        return KernelTable.unquoted(option)

    @staticmethod
    def outside_options() -> tuple[str, ...]:
        given = f"{take_pyopencl_options()} {os.environ.get('POCL_EXTRA_BUILD_FLAGS', '')}"
        return (*map(OpenCLTable.unquoted, separate([given])), *_pyopencl_headers())
