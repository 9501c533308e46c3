"""The source of the checking kernels, for the types that a study's outputs have."""

from collections.abc import Iterable
from importlib.resources import files

from autotune.targets.device.building.compilations import Compilation

_INTEGERS = {"8": "char", "16": "short", "32": "int", "64": "long long"}
_ARGUMENTS = {
    "float16": "Half, float, real_agrees",
    "bfloat16": "BrainFloat, float, real_agrees",
    "float32": "float, float, real_agrees",
    "float64": "double, double, real_agrees",
    "complex64": "float2, float, complex_agrees",
    "complex128": "double2, double, complex_agrees",
    **{f"{u}int{bits}": f"{c}, float, EXACT" for bits, c in _INTEGERS.items() for u in ("", "u")},
}


def checks_for(dtypes: Iterable[str]) -> Compilation:
    """It has the kernel `changed`, and `differs_DTYPE` for each of the dtypes."""
    source = files(__package__).joinpath("check.cu").read_text()
    kernels = (f"DIFFERS(differs_{dtype}, {_ARGUMENTS[dtype]})\n" for dtype in sorted(set(dtypes)))
    return Compilation(source + "".join(kernels), (), ())
