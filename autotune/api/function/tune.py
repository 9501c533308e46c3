"""Tunes the keyword arguments of a Python function."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autotune.api.function.writing import written_out

if TYPE_CHECKING:
    from autotune.api.result import Result
    from autotune.strategies import StrategyFactory

Rule = str | Callable[..., object]
Names = str | Sequence[str | int]


def tune(
    function: Callable[..., object],
    parameters: Mapping[str, Iterable[Any]],
    *,
    # What runs
    args: object = (),
    kwargs: Mapping[str, Any] | None = None,
    # What is right
    reference: Callable[..., object] | object = None,
    compare: Callable[[Any, Any], object] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    checks: Sequence[object] = (),
    outputs: Names = (),
    scratch: Names = (),
    constant: Names = (),
    # What is sought
    constraints: Sequence[Rule] | Mapping[str, Rule] = (),
    baseline: Mapping[str, Any] | None = None,
    metrics: Mapping[str, str] | None = None,
    # How it is run
    db: str | Path | None = None,
    trials: int | None = None,
    time: str | float | None = None,
    strategy: "str | StrategyFactory | None" = None,
    seed: int | None = None,
    device: str | int | Sequence[str | int] | None = None,
    progress: bool = False,
    **keys: Any,
) -> "Result":
    """Finds the fastest configuration for `function(*args, **kwargs, **config)` that is right.

    Right is what `reference(*args, **kwargs)` returns and writes or, without one, what the
    `baseline` does, which by default is the first that is allowed. Each of `checks` is another
    tuple of arguments that a winner must get right. The function runs in other processes, on copies
    of the arguments. With `db`, a call with the same functions and data resumes.

    `outputs`, `scratch` and `constant` name the arguments that the function writes, those that it
    may spoil, and those that always hold the same values. Any other key of a study file, such as
    `timeout` or `objective`, and any other keyword of `run`, is a keyword under its own name.
    """
    with written_out(given := dict(locals())) as written:
        return written.tune(given)
