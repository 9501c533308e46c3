"""Finds the files that a program or a Python function really reads and writes."""

from .accesses import Accesses
from .functions import FunctionWatch
from .programs import ProgramWatch, why_unavailable
from .syscalls import is_build_tool
from .tracking import lasting_writes, worth_tracking

__all__ = [
    "Accesses",
    "FunctionWatch",
    "ProgramWatch",
    "is_build_tool",
    "lasting_writes",
    "why_unavailable",
    "worth_tracking",
]
