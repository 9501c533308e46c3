"""Finds the argument of `tune_kernel` that an error about its study is due to."""

import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

from autotune.api.calls.errors import in_words_of
from autotune.store.faults import KERNEL_LABEL


def in_own_words(
    given: Mapping[str, Any], study: Mapping[str, Any]
) -> AbstractContextManager[None]:
    """`given` holds the call's arguments by name, and `study` the tables made from them."""
    listed = given["launches"] is not None or "plan" in given["keys"]
    return in_words_of(KERNEL_LABEL, study, lambda key: _argument_behind(key, given), listed)


def _argument_behind(key: str, given: Mapping[str, Any]) -> str:
    """The study's buffers and problem values are each made from several of the arguments."""
    table, name, inner, *_ = *re.split(r"(?<!\.)\.(?!\.)", key), "", ""
    holders = {**given, "problem": given["keys"].get("problem")}

    def holds(argument: str) -> bool:
        return isinstance(holders[argument], Mapping) and name in holders[argument]

    if table == "buffers" and inner == "role" and holds("roles"):
        return f"roles.{name}"
    if table == "buffers" and holds("buffers"):
        return key
    if table in ("buffers", "problem"):
        argument = next(filter(holds, ("problem", "defines")), "args")
        return f"{argument}.{name}" if name else argument
    return key
