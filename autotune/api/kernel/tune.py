"""Tunes an OpenCL or CUDA kernel on arrays that the caller holds."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from autotune.api.kernel.reference import Results
from autotune.api.kernel.sources import Source
from autotune.api.kernel.writing import written_out
from autotune.model import Value

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from autotune.api.result import Result
    from autotune.strategies import StrategyFactory

Size = int | str | Sequence[int | str]
Role = Literal["input", "output", "inout", "scratch"]
Rule = str | Callable[..., object]


def tune_kernel(
    source: Source,
    args: Mapping[str, Any],
    parameters: Mapping[str, "Sequence[Value] | NDArray[np.generic] | Mapping[str, Any]"],
    *,
    # What runs
    global_size: Size | None = None,
    local_size: Size | None = None,
    kernel: str | None = None,
    language: Literal["opencl", "cuda"] | None = None,
    launches: Sequence[Mapping[str, Any]] | Callable[..., object] | None = None,
    buffers: Mapping[str, Mapping[str, Any]] | None = None,
    join: bool | Source = False,
    defines: Mapping[str, Value] | None = None,
    options: Sequence[str | Mapping[str, str]] = (),
    # What is right
    reference: Callable[..., Results] | Results | Literal["baseline"] | None = None,
    compare: Callable[..., object] | None = None,
    roles: Mapping[str, Role] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    checks: Sequence[Mapping[str, Any]] = (),
    # What is sought
    constraints: Sequence[Rule] | Mapping[str, Rule] = (),
    baseline: Mapping[str, Value] | None = None,
    metrics: Mapping[str, str] | None = None,
    # How it is run
    db: str | Path | None = None,
    trials: int | None = None,
    time: str | float | None = None,
    strategy: "str | StrategyFactory | None" = None,
    seed: int | None = None,
    device: str | int | Sequence[str | int] | None = None,
    jobs: int | None = None,
    progress: bool = False,
    **keys: Any,
) -> "Result":
    """Finds the fastest configuration that gives the reference's results.

    `args` are the kernel's arguments in its order: arrays, which are never changed, and
    scalars. Sizes are expressions over the parameters, the scalars and each array's `NAME_size`.
    Every function is called with the values that it names; the reference returns the outputs by
    name. Each of `checks` replaces some arguments, to make another input that a winner must get
    right. With `db`, a call with the same kernel, functions and data resumes.

    `parameters`, `launches`, `buffers` and `metrics` hold what those tables of a study file do.
    Any other key of a study file, such as `objective`, `cache`, or CUDA's `grid` and `block`, and
    any other keyword of `run`, such as `confirm`, is a keyword under its own name.
    """
    with written_out(given := dict(locals())) as written:
        return written.tune(given)
