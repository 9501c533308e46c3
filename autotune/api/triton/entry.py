"""`autotune.triton` and `autotune.patch_triton`."""

import os
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

from autotune.api.triton.settings import TRIALS, Settings
from autotune.errors import AutotuneError

OLDEST_TRITON = (3, 6)


def triton(
    configs: Sequence[Any],
    key: Sequence[str],
    *args: Any,
    reference: Callable[..., object] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    scratch: Sequence[str] = (),
    trials: int = TRIALS,
    db: str | os.PathLike[str] | None = None,
    **kwargs: Any,
) -> Callable[[Any], Any]:
    """Takes the place of `@triton.autotune`, and accepts all of its arguments.

    Each configuration is checked against `reference`, or else against the majority. `rtol` and
    `atol` replace the default tolerance, and the arguments named in `scratch` are not compared.
    At most `trials` configurations are tried for each key. The results are kept in `db`.
    """
    settings = Settings(db, trials, reference, rtol, atol, scratch)
    _require_triton()
    from autotune.api.triton.autotuner import decorator

    return decorator(settings, configs, key, *args, **kwargs)


def patch_triton(*, trials: int = TRIALS, db: str | os.PathLike[str] | None = None) -> None:
    """Has autotune tune every kernel that would use Triton's autotuner or a subclass of it."""
    settings = Settings(db, trials)
    _require_triton()
    from autotune.api.triton.autotuner import patch

    patch(settings)


def _require_triton() -> None:
    try:
        import_module("torch")
        version = import_module("triton").__version__
    except ModuleNotFoundError as error:
        raise AutotuneError(
            f"tuning Triton kernels needs {error.name}; install autotune with its `triton` extra"
        ) from None
    if tuple(map(int, version.split(".")[:2])) < OLDEST_TRITON:
        oldest = ".".join(map(str, OLDEST_TRITON))
        raise AutotuneError(f"autotune needs Triton {oldest} or later, but this is {version}")
