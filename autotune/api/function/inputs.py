"""The timed arguments of a call and those of its checks, and what a study knows of each."""

import inspect
import keyword
import math
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from autotune.api.calls.values import table_of
from autotune.errors import StudyError, suggestion
from autotune.model import Value
from autotune.store.faults import CALL_INPUT
from autotune.study.expression import RESERVED
from autotune.targets.python.arguments import Given
from autotune.targets.python.arrays import JAX, TORCH, library_of
from autotune.targets.python.trees import walk

MAX_TEXT = 60
_ADVICE = {
    "args": ". Each item of `args` is one argument, in order, so a single list is args=(items,)",
    "checks": ". Each check is a whole tuple of arguments, as in checks=[(a, b)]",
    "reference": ". It gets `args` and `kwargs`, and none of the parameters",
}


def inputs_of(args: object, kwargs: object, checks: Any) -> list[Given]:
    """A check is a tuple in place of `args`, or a dict of the `kwargs` that differ."""
    keywords = dict(table_of(kwargs, "kwargs"))
    if type(args) is dict and not keywords:
        raise StudyError("give a tuple; for keywords use `kwargs`, and for one dict (d,)", "args")
    timed = Given(_positional(args), keywords)
    if not isinstance(checks, list | tuple):
        raise StudyError("give a list with a tuple of arguments for each check", "checks")
    return [
        timed,
        *(
            Given(timed.args, keywords | check)
            if type(check) is dict
            else Given(_positional(check), keywords)
            for check in checks
        ),
    ]


def _positional(args: Any) -> tuple[Any, ...]:
    return tuple(args) if type(args) in (tuple, list) else (args,)


def require_fit(function: Any, given: Given, parameters: Collection[str], key: str) -> None:
    """Explains a call that could not be made, before any worker is started."""
    try:
        signature = inspect.signature(function, follow_wrapped=not inspect.isfunction(function))
    except (TypeError, ValueError):  # Some built-in functions have no signature.
        return
    declared = signature.parameters
    if not any(one.kind is one.VAR_KEYWORD for one in declared.values()):
        for name in (name for name in parameters if name not in declared):
            raise StudyError(
                f"the function takes no `{name}`; {suggestion(name, declared)}", "parameters"
            )
    for name in given.kwargs.keys() & parameters:
        raise StudyError(f"`{name}` is also a parameter; remove it from one of them", "kwargs")
    try:
        signature.bind(*given.args, **given.kwargs, **dict.fromkeys(parameters))
    except TypeError as error:
        shown = [
            *["…"] * min(len(given.args), 8),
            *(f"{n}=…" for n in (*given.kwargs, *parameters)),
        ]
        name = getattr(function, "__name__", "function")
        advice = _ADVICE.get(key.partition("[")[0], "")
        raise StudyError(f"cannot call {name}({', '.join(shown)}): {error}{advice}", key) from None


def problem_of(
    given: Given, function: Callable[..., Any], taken: Collection[str]
) -> dict[str, Value]:
    """Scalars by their names, and the sizes of the other arguments."""
    values = dict(
        pair for name, value in given.by_name(function).items() for pair in _values(name, value)
    )

    def is_free(name: str) -> bool:
        is_reserved = (
            name in taken or name in RESERVED or name == CALL_INPUT or keyword.iskeyword(name)
        )
        return name.isidentifier() and name.isascii() and not is_reserved

    return {name: value for name, value in values.items() if is_free(name)}


def _values(name: str, value: Any) -> Iterator[tuple[str, Value]]:
    name = name.replace("[", "_").removesuffix("]")
    value = value.item() if isinstance(value, np.generic) else value
    is_word = type(value) is str and len(value) <= MAX_TEXT and value.isprintable()
    is_number = type(value) in (bool, int, float) and abs(value) < 2**63
    if is_word or is_number:
        yield name, value
    elif isinstance(shape := getattr(value, "shape", None), tuple):
        yield f"{name}_size", math.prod(map(int, shape))
        yield from ((f"{name}_shape_{axis}", int(size)) for axis, size in enumerate(shape))
    else:
        with suppress(TypeError):
            yield f"{name}_size", len(value)


def device_of(arguments: Mapping[str, Any]) -> int | str | None:
    """The number of the card that the arrays are on, or "cpu" if JAX has put them on the host."""
    places: set[int | str] = set()
    for _, node, _ in walk("", list(arguments.values())):
        library = library_of(node)
        if library is JAX:
            places |= {
                d.local_hardware_id if d.platform == "gpu" else "cpu" for d in node.devices()
            }
        elif library is TORCH and node.is_cuda and not sys.modules["torch"].version.hip:
            places.add(node.device.index)
        elif library and type(node).__module__.startswith("cupy"):
            places.add(node.device.id)
    if len(cards := sorted(place for place in places if isinstance(place, int))) > 1:
        raise StudyError(f"the arrays are on the cards {cards}; a function is tuned on one", "args")
    return cards[0] if cards else next(iter(places), None)
