"""The `[opencl]` table."""

import re
from functools import cache

from autotune.targets.device.table import KernelTable
from autotune.targets.device.text import code


@cache
def kernel_names(source: str) -> list[str]:
    return re.findall(r"kernel\b[^;{]*?\bvoid\s+(?!__attribute__)(\w+)\s*\(", code(source))


class OpenCLTable(KernelTable):
    key = "opencl"
    build_variables = (
        "PYOPENCL_BUILD_OPTIONS",
        "POCL_EXTRA_BUILD_FLAGS",
        "POCL_WORK_GROUP_METHOD",
        "POCL_WORK_GROUP_SPECIALIZATION",
    )

    @staticmethod
    def kernel_names(source: str) -> list[str]:
        return kernel_names(source)
