"""Small kernels that are appended to a source, and write out what its types are."""

import re
from collections.abc import Sequence

import numpy as np

from autotune.formats.c_types import C_TYPES
from autotune.targets.device.arguments.signatures import Element, all_macros
from autotune.targets.device.arguments.struct_layouts import END
from autotune.targets.device.building.compilations import Compilation
from autotune.targets.device.building.text import macro_names

PROBE = "autotune_probe"
MAX_MEMBERS = 256
_NUMBERS = {c: dtype for dtype, c in C_TYPES.items() if np.dtype(dtype).kind != "c"}
BUILT_IN = {
    name: Element(np.dtype(dtype).itemsize * (4 if width == 3 else width), dtype, width, name)
    for c, dtype in _NUMBERS.items()
    for width in (1, 2, 3, 4, 8, 16)
    for name in [f"{c}{width}" if width > 1 else c]
} | {"signed char": Element(1, "int8", 1, "char"), "bool": Element(1, "uint8", 1, "bool")}


_EXTENSIONS = ("cl_khr_fp64", "cl_khr_fp16")


def identity_probe(compilation: Compilation, aliases: Sequence[str]) -> str:
    """Writes three ints for each type: its size, its alignment, and its place in `BUILT_IN`.

    Places count from 1, so that 0 means none.
    """
    lines = [f"__kernel void {PROBE}(__global int *{PROBE}_out) {{"]
    for number, alias in enumerate(aliases):
        size, alignment, place = (f"{PROBE}_out[{3 * number + offset}]" for offset in range(3))
        lines.append(f"{size} = sizeof({alias}); {alignment} = __alignof__({alias}); {place} = 0;")
        for code, (name, element) in enumerate(BUILT_IN.items(), 1):
            test = f"if (__builtin_types_compatible_p({alias}, {name})) {place} = {code};"
            if element.dtype == "float64":
                test = f"#ifdef cl_khr_fp64\n{test}\n#endif"
            elif element.dtype == "float16" and element.width > 1:
                test = f"#ifdef cl_khr_fp16\n{test}\n#endif"
            lines.append(test)
    return _appendix(compilation, "\n".join([*lines, "}"]))


def member_probe(compilation: Compilation, alias: str, fills: Sequence[Sequence[str]]) -> str:
    """Writes one struct for each list of initialisers, and `END`. C ignores those too many."""
    structs, values = ", ".join(f"{{{', '.join(fill)}}}" for fill in fills), f"{PROBE}_values"
    return _appendix(
        compilation,
        f"""
        #pragma clang diagnostic ignored "-Weverything"
        __constant struct {{ {alias} {PROBE}_all[{len(fills)}]; uchar {PROBE}_end; }}
            {values} = {{{{{structs}}}, {END}}};
        __kernel void {PROBE}(__global uchar *{PROBE}_out) {{
            for (int {PROBE}_i = 0; {PROBE}_i <= sizeof({values}.{PROBE}_all); {PROBE}_i++)
                {PROBE}_out[{PROBE}_i] = ((volatile __constant uchar *)&{values})[{PROBE}_i];
        }}""",
    )


def _appendix(compilation: Compilation, body: str) -> str:
    # The source may have given a type's name another meaning, as in `#define float double`.
    defined = {*macro_names(compilation.source), *all_macros(compilation)} - {*_EXTENSIONS}
    taken = [f"#undef {name}" for name in sorted(defined & set(re.findall(r"\w+", body)))]
    enabled = [f"#ifdef {e}\n#pragma OPENCL EXTENSION {e} : enable\n#endif" for e in _EXTENSIONS]
    return "\n".join(["\n", *taken, *enabled, body, ""])
