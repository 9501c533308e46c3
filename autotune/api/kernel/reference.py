"""The results that a call expects. Its reference runs in the caller's process, and only once."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from autotune.api.calls.values import on_host
from autotune.api.kernel.arguments import Call
from autotune.api.kernel.arrays import Array, as_rows, copy_of
from autotune.errors import StudyError, suggestion

Results = Mapping[str, Any]
Reference = Callable[..., Results] | Results | str | None


def expected_of(
    calls: Sequence[Call], reference: Reference, others: Collection[str], *, any_form: bool
) -> Sequence[Mapping[str, Array] | None]:
    """The results for each call, which are None where the baseline gives them.

    `others` are the buffers that are no array of the call. A custom comparison takes `any_form`.
    """
    if reference is None and any_form:
        return [{}] * len(calls)
    if reference is None or isinstance(reference, str):
        if reference != "baseline":
            raise StudyError('give a function, a dict of arrays or "baseline"', "reference")
        return [None] * len(calls)
    if len(calls) > 1 and not callable(reference):
        raise StudyError("fixed results cannot fit the checks too; give a function", "reference")
    return [_expected(call, reference, others, any_form) for call in calls]


def _expected(
    call: Call,
    reference: Callable[..., Results] | Results,
    others: Collection[str],
    any_form: bool,
) -> dict[str, Array]:
    results = _results(call, reference) if callable(reference) else reference
    if not isinstance(results, Mapping) or not results:
        raise StudyError(
            f"gives {type(results).__name__}; give a dict of the outputs by name, such as "
            f'{{"NAME": …}}. The arrays are {", ".join(call.arrays) or "under `buffers`"}',
            "reference",
        )
    expected = {}
    for name in sorted(results, key=str):
        if not (any_form or name in call.arrays or name in others):
            nearest = suggestion(str(name), call.arrays)
            raise StudyError(f"`{name}` is not an array in args; {nearest}", "reference")
        array = np.asarray(on_host(results[name]))
        if array.dtype.hasobject or array.dtype.kind not in "biufcV":
            raise StudyError(f"gives {array.dtype} values for `{name}`, not numbers", "reference")
        expected[name] = array if any_form or name in others else _fitted(call, name, array)
    return expected


def _results(call: Call, reference: Callable[..., Results]) -> object:
    offered = {**call.axes, **call.problem, **call.by_value, **call.arrays}
    # A problem holds NaN and infinity as text.
    offered |= {name: float(one) for name, one in call.scalars.items() if isinstance(one, str)}
    offered |= {name: None for name, given in call.args.items() if given is None}
    declared = inspect.signature(reference).parameters.values()
    if any(p.kind is p.VAR_KEYWORD for p in declared):
        named = {*call.problem, *call.args, *(p.name for p in declared)}
        wanted = [name for name in offered if name in named]
    else:
        wanted = [p.name for p in declared if p.name in offered or p.default is p.empty]
    for name in set(wanted) - offered.keys():
        raise StudyError(f"unknown name `{name}`; {suggestion(name, offered)}", "reference")
    # Copies, so that a reference that works in place spoils nothing.
    copies = {
        name: copy_of(call.originals[name], array)
        for name, array in call.arrays.items()
        if name in wanted
    }
    return reference(**{name: offered[name] for name in wanted} | copies)


def _fitted(call: Call, name: str, array: Array) -> Array:
    own = call.arrays[name]
    if own.dtype.names:  # The results may also be rows of the members.
        own, array = as_rows(own), as_rows(array)
    shapes = array.squeeze().shape, own.squeeze().shape
    if array.size != own.size or (min(map(len, shapes)) > 1 and shapes[0] != shapes[1]):
        raise StudyError(
            f"gives shape {array.shape} for `{name}`, whose shape in {call.key} is {own.shape}; "
            "make them agree",
            "reference",
        )
    return array.ravel() if call.is_flat else array.reshape(own.shape)
