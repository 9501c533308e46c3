"""Choosing a few configurations for many problems, and the code that picks among them.

Nothing here measures or stores anything. `select` says what to keep, `fit` makes the rule for
any problem, and `routes` lists what that rule can return, so that the caller can check it.
"""

from autotune.dispatch.checks import Route, routes, sizes_between
from autotune.dispatch.dispatcher import Dispatcher, fit
from autotune.dispatch.planning import Cell, worth_measuring
from autotune.dispatch.selection import Selection, Step, select
from autotune.dispatch.table import FAILED, Row
from autotune.dispatch.validity import Validity

__all__ = [
    "FAILED",
    "Cell",
    "Dispatcher",
    "Route",
    "Row",
    "Selection",
    "Step",
    "Validity",
    "fit",
    "routes",
    "select",
    "sizes_between",
    "worth_measuring",
]
