"""How C spells numpy's types and a parameter's value."""

from autotune.model import Value

C_TYPES = {
    "int8": "char",
    "uint8": "uchar",
    "int16": "short",
    "uint16": "ushort",
    "int32": "int",
    "uint32": "uint",
    "int64": "long",
    "uint64": "ulong",
    "float16": "half",
    "float32": "float",
    "float64": "double",
    "complex64": "float2",
    "complex128": "double2",
}
DTYPES = {**{c: dtype for dtype, c in C_TYPES.items()}, **{dtype: dtype for dtype in C_TYPES}}


def vector_name(dtype: str, width: int) -> str:
    """OpenCL's name, unless numpy has a scalar of that name, as it has `int8`."""
    name = f"{C_TYPES.get(dtype, dtype)}{width}"
    return name if dtype in C_TYPES and name not in C_TYPES else f"{dtype}x{width}"


def macro(value: Value) -> str:
    """Booleans become 1 and 0, because `#if True` is false."""
    return str(int(value) if isinstance(value, bool) else value)
