"""All that the kernel contract needs to know of a target: its table, and how its kernels are spelt.

`TEST_DEVICE` chooses what is tested. It is a value for `--device`, by default `cpu`, after the
table's key and a colon if that is not `opencl`.
"""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from string import Template

from autotune.formats.c_types import C_TYPES
from autotune.model import Device


@dataclass(frozen=True)
class Language:
    table: str
    suffix: str
    words: Mapping[str, str]
    """What stands for each `$word` in the contract's kernels."""
    types: Mapping[str, str]
    """The type for each dtype."""
    copy: Callable[[str], str]
    """A statement that sets `to[i]` to `from[i]`, plus the int `off`, for a dtype."""
    ticks: Callable[[Device], tuple[str, list[str]]]
    """A function `ticks()` that gives another number in each launch, with its build options."""

    def spell(self, text, **more):
        """Fills in a kernel or a study, in which `$table` and `$suffix` are known too."""
        return Template(text).substitute(self.words, table=self.table, suffix=self.suffix, **more)


def _opencl_copy(dtype):
    if dtype == "float16":
        return "vstore_half(vload_half(i, from) + off, i, to);"
    return f"to[i] = from[i] + ({C_TYPES[dtype]})(off);"


def _opencl_ticks(device):
    if "NVIDIA" in device.platform:
        read = 'ulong t; asm volatile("mov.u64 %0, %%clock64;" : "=l"(t)); return t;'
        return f"ulong ticks() {{ {read} }}", []
    if "Portable" in device.platform:
        counter = "#ifdef __x86_64__\n__builtin_ia32_rdtsc\n#else\n__builtin_readcyclecounter\n"
        return f"ulong ticks() {{ return\n{counter}#endif\n(); }}", []
    return "__global uint launches = 0;\nulong ticks() { return ++launches; }", ["-cl-std=CL2.0"]


OPENCL = Language(
    table="opencl",
    suffix=".cl",
    words={
        "half_header": "",
        "kernel": "__kernel",
        "function": "",
        "global": "__global",
        "local": "__local",
        "constant": "__constant",
        "barrier": "barrier(CLK_LOCAL_MEM_FENCE)",
        "index": "get_global_id(0)",
        "local_index": "get_local_id(0)",
        "nan": "NAN",
    },
    types=C_TYPES,
    copy=_opencl_copy,
    ticks=_opencl_ticks,
)

_CUDA_TYPES = {
    **C_TYPES,
    **{f"uint{bits}": f"unsigned {C_TYPES[f'int{bits}']}" for bits in (8, 16, 32)},
    "int8": "signed char",
    "int64": "long long",
    "uint64": "unsigned long long",
    "float16": "__half",
}


def _cuda_copy(dtype):
    if dtype == "float16":
        return "to[i] = __float2half(__half2float(from[i]) + off);"
    return f"to[i] = from[i]; to[i]{'.y' * dtype.startswith('complex')} += off;"


CUDA = Language(
    table="cuda",
    suffix=".cu",
    words={
        "half_header": "#include <cuda_fp16.h>",
        "kernel": "__global__",
        "function": "__device__",
        "global": "",
        "local": "__shared__",
        "constant": "__constant__",
        "barrier": "__syncthreads()",
        "index": "blockIdx.x * blockDim.x + threadIdx.x",
        "local_index": "threadIdx.x",
        "nan": "__int_as_float(0x7fc00000)",
    },
    types=_CUDA_TYPES,
    copy=_cuda_copy,
    ticks=lambda device: ("__device__ unsigned long long ticks() { return clock64(); }", []),
)
LANGUAGES = {"opencl": OPENCL, "cuda": CUDA}

_table, _, SELECTOR = os.environ.get("TEST_DEVICE", "cpu").rpartition(":")
LANGUAGE = LANGUAGES[_table or "opencl"]
