"""How far two right results of a kernel may differ by rounding. docs/triton.md has the method."""

from collections.abc import Iterable
from dataclasses import dataclass

from autotune.targets.triton.source import Source

STEPS = 16
"""One element may be off by this many rounding steps."""
TYPICAL_SHARE = 1 / 8
"""Over many elements, the root mean square may be this share of that."""
QUANTISED_SHARE = 1 / 1000
"""This share of the floats that are rounded to 8-bit integers may fall on the other side."""
SINGLE = 2**-15
"""Long sums in float32 lose far more than one rounding step."""
_MATRIX_UNITS = 2**-10
"""They round float32 to TF32, unless the tiles are too small for them."""
_COARSEST = 2**-7
_PRECISION = {
    **dict.fromkeys(("float64", "fp64"), 2**-40),
    **dict.fromkeys(("float32", "fp32"), SINGLE),
    **dict.fromkeys(("float16", "fp16"), 2**-10),
    **dict.fromkeys(("bfloat16", "bf16"), _COARSEST),
}


@dataclass(frozen=True)
class Tolerance:
    step: float
    """The relative size of one rounding step, in the least precise type that the kernel uses."""
    rtol: float | None = None
    atol: float | None = None
    has_floats: bool = True
    """Whether any argument holds floats, from which an integer output may be rounded."""

    @property
    def is_given(self) -> bool:
        return self.rtol is not None or self.atol is not None


def rounding_step(source: Source, dtypes: Iterable[object]) -> float:
    """An output in float32 is only as precise as the values that it was computed from."""
    names = {str(dtype).removeprefix("torch.") for dtype in dtypes} | source.casts
    steps = [_COARSEST for name in names if name.startswith(("float8", "fp8"))]
    step = max([*steps, *(_PRECISION[name] for name in names & _PRECISION.keys())], default=SINGLE)
    return max(step, _MATRIX_UNITS) if source.uses_matrix_units and step >= SINGLE else step
