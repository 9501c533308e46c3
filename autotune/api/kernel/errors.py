"""Puts an error about the study that stands for a call into the words of that call."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from autotune.errors import AutotuneError, StudyError
from autotune.report.call_wording import for_call
from autotune.store.faults import KERNEL_LABEL


@contextmanager
def in_own_words(given: Mapping[str, Any], study: Mapping[str, Any]) -> Iterator[None]:
    """`given` holds the call's arguments by name, and `study` the tables made from them."""
    listed = given["launches"] is not None or "plan" in given["keys"]
    try:
        yield
    except StudyError as error:
        error.file = KERNEL_LABEL
        error.key = _argument_behind(for_call(error.key, study, listed=listed), given)
        error.message = for_call(error.message, study, listed=listed)
        error.args = error.message, error.key
        raise
    except AutotuneError as error:
        error.args = (for_call(str(error), study, listed=listed),)
        raise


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
