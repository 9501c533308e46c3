"""Asks of a function's study whether its check can fail, and whether each parameter is used."""

import dis
import functools
import inspect
from collections.abc import Callable, Collection, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np

from autotune.study.fingerprint import listing
from autotune.targets.audit import check_warning
from autotune.targets.device.checking import spoiling
from autotune.targets.device.checking.tolerance import Array
from autotune.targets.python.arrays import library_of
from autotune.targets.python.expectation import Judge
from autotune.targets.python.problem import Problem
from autotune.targets.python.snapshots import OPAQUE, RESULT, Leaf, changed_paths, snapshot
from autotune.targets.python.trees import mapped

AUDITED_LEAVES = 32


def check_warnings(problem: Problem, who: str) -> Iterator[str]:
    """`who` is the reference, in words."""
    judge, expectation = problem.judge, problem.judge.expectation
    if judge.compare:
        yield from filter(None, [_audit_compare(judge)])
    else:
        yield from _audit_tolerances(problem, who)
        if opaque := [path for path, leaf in expectation.leaves.items() if leaf.label == OPAQUE]:
            yield (
                f"These parts of the outputs {OPAQUE}, and are not checked: {listing(opaque)}. "
                "If the function changes them, judge the outputs with `compare`."
            )
    if not expectation.decoys_differ:
        why = (
            f"{who} gives other values the same answer"
            if expectation.way
            else "no other values of the arguments could be tried"
        )
        yield (
            f"A configuration that remembers its answer might win, because {why}. Add a check with "
            "another answer, and make sure that nothing is cached between calls."
        )


def _audit_tolerances(problem: Problem, who: str) -> Iterator[str]:
    expectation, comparer = problem.judge.expectation, problem.judge.comparer
    start = snapshot({name: problem.start[name] for name in expectation.outputs}, copies=False)
    start = {path: leaf.on_host() for path, leaf in start.items()}
    changed = set(changed_paths(start, expectation.leaves))
    valued = {p: x for p, x in expectation.leaves.items() if x.value is not None and p in changed}
    if all(map(is_blank, valued.values())):
        what = "gives only zeros, NaNs or empty values" if valued else "changes nothing"
        yield (
            "The check cannot be trusted: it passes a function that computes nothing, because "
            f"{who} {what}. Check it and the arguments."
        )
        return
    floats = (
        (path, leaf)
        for path, leaf in valued.items()
        if (leaf.dtype or isinstance(leaf.value, float | np.inexact)) and not is_blank(leaf)
        if leaf.host.dtype.kind in "fc"
    )
    for path, leaf in islice(floats, AUDITED_LEAVES):
        right, tolerance = leaf.host, comparer.tolerance(path)
        if warning := check_warning(
            f"`{path}`",
            chain(spoiling.blanks(right), spoiling.small_error(right)),
            functools.partial(_passes, tolerance.exceeded, right),
            f"The tolerance, rtol = {tolerance.rtol:.3g} and atol = {tolerance.atol:.3g}, is too "
            "large for these values. Lower it, or remove it to get the default.",
        ):
            yield warning
            return


def _passes(exceeded: Callable[[Array, Array], Array], right: Array, spoiled: Array) -> bool:
    return not exceeded(spoiled, right).any()


def is_blank(leaf: Leaf) -> bool:
    if not leaf.dtype:
        return not leaf.value or leaf.value != leaf.value
    values = leaf.host
    return not values.size or (values.dtype.kind in "biufc" and not np.nan_to_num(values).any())


def _audit_compare(judge: Judge) -> str | None:
    """A comparison may rightly be loose, so it is shown only results that are wholly wrong."""

    def spoiled(fill: float) -> Any:
        def spoil(path: str, value: Any) -> Any:
            if (library := library_of(value)) and (
                host := library.on_host(value)
            ).dtype.kind in "biufc":
                return library.like(
                    value, np.full_like(host, fill if host.dtype.kind in "fc" else 0)
                )
            if isinstance(value, float | np.inexact):
                return type(value)(fill)
            return type(value)() if isinstance(value, int | str | bytes | list | tuple) else value

        return mapped(RESULT, judge.expectation.whole, spoil)

    return check_warning(
        "the result",
        [("a result that is all zeros", spoiled(0)), ("a result that is all NaN", spoiled(np.nan))],
        lambda result: judge.objection_of_compare(result) is None,
        "Make `compare` return False for that. It must look at every element, and must not let NaN "
        "pass.",
    )


def idle_warnings(function: Callable[..., Any], parameters: Collection[str]) -> Iterator[str]:
    """Reads the function's bytecode, which shows only whether it ever looks at a parameter."""
    while (inner := _inside(function)) is not function:
        function = inner
    if not inspect.isfunction(function):
        return
    code = function.__code__
    if {"locals", "vars", "eval", "exec"} & set(code.co_names):
        return
    used = set(code.co_cellvars)
    for step in dis.get_instructions(code):
        if "LOAD_FAST" in step.opname:
            used.update(step.argval if isinstance(step.argval, tuple) else [step.argval])
    declared = inspect.signature(function, follow_wrapped=False).parameters
    rest = next((one.name for one in declared.values() if one.kind is one.VAR_KEYWORD), None)
    for name in parameters:
        if (name if name in declared else rest) not in (*used, None):
            yield f"The parameter {name} has no effect: {function.__name__}() never reads it."


def _inside(function: Any) -> Any:
    """What a partial, a bound method or a compiled function calls.

    Any other wrapper is left as it is, since it may use a parameter itself or call something else.
    """
    if isinstance(function, functools.partial):
        return function.func
    if type(function).__name__ in ("PjitFunction", "WithObjects"):
        return function.__wrapped__
    names = ("__func__", "py_func", "_torchdynamo_orig_callable")
    return next((getattr(function, name) for name in names if hasattr(function, name)), function)
