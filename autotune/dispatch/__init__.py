"""Choosing a few configurations for many problems, and the code that picks among them.

Nothing here measures or stores anything. `select` says what to keep, `fit` makes the rule for
any problem, and `routes` lists what that rule can return, so that the caller can check it. Each
name is imported on first use, so that consulting a stored `Rule` does not load numpy.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from autotune.dispatch.checks import Route as Route
    from autotune.dispatch.checks import routes as routes
    from autotune.dispatch.dispatcher import Dispatcher as Dispatcher
    from autotune.dispatch.dispatcher import fit as fit
    from autotune.dispatch.planning import Cell as Cell
    from autotune.dispatch.planning import worth_measuring as worth_measuring
    from autotune.dispatch.rule import Rule as Rule
    from autotune.dispatch.selection import Selection as Selection
    from autotune.dispatch.selection import Step as Step
    from autotune.dispatch.selection import select as select
    from autotune.dispatch.source.c import c_source as c_source
    from autotune.dispatch.source.python import python_source as python_source
    from autotune.dispatch.table import FAILED as FAILED
    from autotune.dispatch.table import Row as Row
    from autotune.dispatch.validity import Validity as Validity

_NAMES = {
    "checks": ("Route", "routes"),
    "dispatcher": ("Dispatcher", "fit"),
    "planning": ("Cell", "worth_measuring"),
    "rule": ("Rule",),
    "selection": ("Selection", "Step", "select"),
    "source.c": ("c_source",),
    "source.python": ("python_source",),
    "table": ("FAILED", "Row"),
    "validity": ("Validity",),
}

if not TYPE_CHECKING:
    __all__ = [name for names in _NAMES.values() for name in names]

    def __getattr__(name: str) -> object:
        for module in (module for module, names in _NAMES.items() if name in names):
            return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
