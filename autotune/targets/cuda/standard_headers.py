"""Stands in for the headers of C and C++ that nvcc takes from the host, and that NVRTC lacks."""

import re
from functools import lru_cache

from autotune.targets.device.building.text import code, macro_names, words

_MATH_FUNCTIONS = (
    "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 "
    "fabs fdim floor fma fmax fmin fmod frexp hypot ldexp lgamma llrint llround log log10 log1p "
    "log2 lrint lround modf nearbyint nextafter pow remainder rint round scalbn sin sinh sqrt tan "
    "tanh tgamma trunc"
)
_MATH_CONSTANTS = {
    "INFINITY": "__builtin_huge_valf()",
    "HUGE_VALF": "__builtin_huge_valf()",
    "HUGE_VAL": "__builtin_huge_val()",
    "NAN": '__builtin_nanf("")',
    "M_E": "2.7182818284590452354",
    "M_LOG2E": "1.4426950408889634074",
    "M_LOG10E": "0.43429448190325182765",
    "M_LN2": "0.69314718055994530942",
    "M_LN10": "2.30258509299404568402",
    "M_PI": "3.14159265358979323846",
    "M_PI_2": "1.57079632679489661923",
    "M_PI_4": "0.78539816339744830962",
    "M_1_PI": "0.31830988618379067154",
    "M_2_PI": "0.63661977236758134308",
    "M_2_SQRTPI": "1.12837916709551257390",
    "M_SQRT2": "1.41421356237309504880",
    "M_SQRT1_2": "0.70710678118654752440",
}


def _in_std(names: str) -> str:
    return f"namespace std {{ {''.join(f'using ::{name}; ' for name in names.split())}}}\n"


def _from_toolkit(name: str) -> str:
    return (
        f"#include <cuda/std/{name}>\n"
        "namespace cuda { namespace std {} }\nnamespace std { using namespace ::cuda::std; }\n"
    )


_C_HEADERS = {
    **{name: _from_toolkit(f"c{name}") for name in ("stdint", "stddef", "float", "limits")},
    **dict.fromkeys(("assert", "stdbool", "stdarg", "ctype", "errno"), ""),
    "inttypes": "#include <stdint.h>\n",
    "stdio": _in_std("printf size_t"),
    "stdlib": _in_std("abs labs llabs malloc free size_t"),
    "string": _in_std("memcpy memset size_t"),
    "time": _in_std("clock clock_t"),
    "math": "".join(
        f"#ifndef {name}\n#define {name} {value}\n#endif\n"
        for name, value in _MATH_CONSTANTS.items()
    )
    + _in_std(re.sub(r"\w+", r"\g<0> \g<0>f", _MATH_FUNCTIONS))
    + _in_std("abs isfinite isinf isnan signbit"),
}
_IN_TOOLKIT = ("array", "complex", "functional", "limits", "tuple", "type_traits", "utility")
_FOR_THE_HOST = (
    *("iostream", "iomanip", "fstream", "sstream", "string", "vector", "map", "memory", "chrono"),
    *("random", "stdexcept", "unistd.h", "sys/time.h", "memory.h", "initializer_list", "new"),
    *("exception", "typeinfo", "numeric", "iterator", "list", "set", "unordered_map", "thread"),
    *("mutex", "ostream", "istream", "strings.h", "getopt.h", "omp.h", "pthread.h", "sys/stat.h"),
    *("cuda_profiler_api.h", "cublas_v2.h", "thrust/host_vector.h", "thrust/device_vector.h"),
)
_CUB_PARTS = {
    "block/block_": "adjacent_difference discontinuity exchange histogram load merge_sort "
    "radix_rank radix_sort reduce scan store",
    "warp/warp_": "exchange load merge_sort reduce scan store",
    "thread/thread_": "load operators reduce scan store",
    "iterator/": "arg_index_input_iterator cache_modified_input_iterator "
    "cache_modified_output_iterator",
    "util_": "ptx type",
}
"""NVRTC refuses the whole of CUB, so `cub/cub.cuh` gives the parts that a kernel can call."""
_ALGORITHM = """namespace std {
template <class at_T> constexpr const at_T& min(const at_T& at_a, const at_T& at_b) {
  return at_b < at_a ? at_b : at_a;
}
template <class at_T> constexpr const at_T& max(const at_T& at_a, const at_T& at_b) {
  return at_a < at_b ? at_b : at_a;
}
}
"""
_TEXTS = {
    **{f"{name}.h": text for name, text in _C_HEADERS.items()},
    **{f"c{name}": f"#include <{name}.h>\n" for name in _C_HEADERS},
    **{name: _from_toolkit(name) for name in _IN_TOOLKIT},
    **dict.fromkeys(_FOR_THE_HOST, "namespace std {}\n"),
    "algorithm": _ALGORITHM,
    "cub/cub.cuh": "".join(
        f"#include <cub/{start}{name}.cuh>\n"
        for start, names in _CUB_PARTS.items()
        for name in names.split()
    ),
    "sys/types.h": "typedef unsigned short ushort; typedef unsigned uint;\n",
}
STANDARD_HEADERS = {name: f"#pragma once\n{text}" for name, text in _TEXTS.items()}

_IMPLIED = {
    "math.h": re.compile("|".join(_MATH_CONSTANTS)),
    "limits.h": re.compile(r"[SU]?(CHAR|SHRT|INT|L?LONG)_(MIN|MAX)|CHAR_BIT"),
    "float.h": re.compile(r"(FLT|DBL)_(MIN|MAX|EPSILON)"),
    "stdint.h": re.compile(r"u?int(8|16|32|64|ptr)_t"),
    "sys/types.h": re.compile("uint|ushort"),
}


@lru_cache(maxsize=256)
def implied_headers(source: str, given: frozenset[str]) -> list[str]:
    """Those whose names a source uses and does not define, since nvcc includes them unasked.

    `given` holds the words in the values of macros and in the kernels' names.
    """
    typed = re.findall(r"\btypedef\b[^;]*?(\w+)\s*;|(\w+)\s*=(?!=)", code(source))
    own = macro_names(source) | {name for pair in typed for name in pair}
    return [
        header
        for header, names in _IMPLIED.items()
        if (used := set(filter(names.fullmatch, words(source) | given))) and not used & own
    ]
