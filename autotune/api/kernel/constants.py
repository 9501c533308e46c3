"""What fills a CUDA kernel's `__constant__` variables: arrays of `args`, or further ones."""

from dataclasses import replace

import numpy as np

from autotune.api.calls.values import is_bfloat16, table_of
from autotune.api.kernel.arguments import Call, hosted
from autotune.errors import StudyError


def with_constants(call: Call, constants: object) -> tuple[Call, dict[str, str]]:
    """Also gives the name of each variable's array."""
    names = {}
    for symbol, given in table_of(constants, "constants").items():
        same = [name for name in call.arrays if call.originals.get(name) is given]
        if same or isinstance(given, str):
            names[symbol] = same[0] if same else given
            continue
        names[symbol] = name = str(symbol).rpartition("::")[2]
        array = hosted(given, key := f"constants.{symbol}")
        if not isinstance(array, np.ndarray | np.generic) or not array.size:
            raise StudyError("give an array, a numpy scalar, or the name of an array in args", key)
        if name in call.args:
            raise StudyError(f"`{name}` is another value in args; rename that", key)
        call = replace(
            call,
            args={**call.args, name: np.atleast_1d(array)},
            originals={**call.originals, name: given},
            unpassed=call.unpassed | {name},
            bfloat16=call.bfloat16 | {name} if is_bfloat16(given) else call.bfloat16,
        )
    return call, names
