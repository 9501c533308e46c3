"""Tunes GPU kernels and command lines, and never lets a wrong answer win.

The names here are the whole public interface; docs/python.md describes them. Each is imported on
first use, so that importing the package costs an application almost nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from autotune.api.function.tune import tune as tune
    from autotune.api.kernel.tune import tune_kernel as tune_kernel
    from autotune.api.lookup import lookup as lookup
    from autotune.api.result import Result as Result
    from autotune.api.result import open_result as open_result
    from autotune.api.running import compare as compare
    from autotune.api.running import run as run
    from autotune.api.triton.entry import patch_triton as patch_triton
    from autotune.api.triton.entry import triton as triton
    from autotune.api.verifying import verify as verify
    from autotune.errors import AutotuneError as AutotuneError
    from autotune.model import Config as Config
    from autotune.model import Observation as Observation
    from autotune.model import Status as Status
    from autotune.report.verification import Verification as Verification
    from autotune.strategies import Brief as Brief
    from autotune.strategies import optuna_strategy as optuna_strategy

__version__ = "0.1.0"

_HOMES = {
    "AutotuneError": "errors",
    "Brief": "strategies",
    "Config": "model",
    "Observation": "model",
    "Result": "api.result",
    "Status": "model",
    "Verification": "report.verification",
    "compare": "api.running",
    "lookup": "api.lookup",
    "open_result": "api.result",
    "optuna_strategy": "strategies",
    "patch_triton": "api.triton.entry",
    "run": "api.running",
    "triton": "api.triton.entry",
    "tune": "api.function.tune",
    "tune_kernel": "api.kernel.tune",
    "verify": "api.verifying",
}
__all__ = list(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'autotune' has no attribute {name!r}")
        return getattr(import_module(f"autotune.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
