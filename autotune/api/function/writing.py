"""Writes a call of `tune` out as a study, so that it gets every check that a study gets."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autotune.api.calls.errors import in_words_of
from autotune.api.calls.files import Files
from autotune.api.calls.keywords import SHARED, formulas, named, run_and_study
from autotune.api.calls.values import plain
from autotune.api.calls.written import Written
from autotune.api.function.choices import Choices, WithObjects
from autotune.api.function.inputs import device_of, inputs_of, problem_of, require_fit
from autotune.errors import StudyError, suggestion
from autotune.store.faults import CALL_INPUT, FUNCTION_LABEL
from autotune.study.tracked import PICKLED
from autotune.targets.pickled.digest import LayoutDigests
from autotune.targets.python.arguments import Given, names_among
from autotune.targets.python.table import BASELINE, libraries_in
from autotune.targets.registry import read_spec
from autotune.targets.saving import saving_in

if TYPE_CHECKING:
    from autotune.api.result import Result
    from autotune.report.findings import Findings

_NAMING = ("outputs", "scratch", "constant")
_PLAIN_KEYS = ("rtol", "atol", *_NAMING)


@contextmanager
def written_out(given: Mapping[str, Any]) -> Iterator[Written]:
    """`given` holds the call's arguments by name. Errors in the block are put in its words."""
    with (
        in_words_of(FUNCTION_LABEL, {"python": {}}),
        tempfile.TemporaryDirectory(prefix="autotune-") as work,
    ):
        yield _write(given, Path(work))


def _write(given: Mapping[str, Any], folder: Path) -> Written:
    function, keys = given["function"], given["keys"]
    for name in keys.keys() - SHARED - {"libraries"}:
        nearest = suggestion(name, (given.keys() | SHARED) - {"keys"})
        raise StudyError(f"unknown argument `{name}`; {nearest}")
    if not callable(function):
        raise StudyError(f"give a function, not {function!r:.60}", "function")
    run, study = run_and_study(keys)
    choices = Choices(given["parameters"])
    inputs = inputs_of(given["args"], given["kwargs"], given["checks"])
    names = [choices.keywords.get(name, name) for name in choices.table]
    for number, input in enumerate(inputs):
        require_fit(function, input, names, f"checks[{number}]" if number else "args")

    baseline = None if given["baseline"] is None else choices.named(given["baseline"])
    reference = _reference(given["reference"], inputs)
    files = Files()
    table = _functions(given, reference, choices, inputs, files)
    table |= {key: plain(given[key]) for key in _PLAIN_KEYS if given[key] not in (None, ())}
    taken = {*choices.table, *study.get("problem", ())}
    timed, *others = (problem_of(input, function, taken) for input in inputs)
    rules = named(given["constraints"], "rule")
    tests = {name: rule for name, rule in rules.items() if callable(rule)}
    if objects := choices.objects:
        tests = {name: WithObjects(rule, objects, {}) for name, rule in tests.items()}
    if baseline is None and reference is None:
        baseline = choices.first_allowed((rules | tests).values(), timed | study.get("problem", {}))
    data = {
        **study,
        "parameters": choices.table,
        "constraints": {name: rule for name, rule in rules.items() if not callable(rule)},
        "problem": {**timed, **study.get("problem", {}), CALL_INPUT: 0},
        "checks": [
            {name: one for name, one in own.items() if timed.get(name, one) != one}
            | {CALL_INPUT: number}
            for number, own in enumerate(others, 1)
        ],
        "metrics": formulas(given["metrics"], "metrics") or {},
        "python": table,
    } | ({} if baseline is None else {"baseline": baseline})
    spec = read_spec(data)
    with saving_in(folder):
        files.write(folder)
    if given["device"] is None:
        run["device"] = device_of(inputs[0].by_name(function))
    return Written(FUNCTION_LABEL, folder, data, spec, tests, run, partial(_result, choices))


def _reference(given: object, inputs: list[Given]) -> Callable[..., object] | None:
    if given is None or (isinstance(given, str) and given == BASELINE):
        return None
    if callable(given):
        require_fit(given, inputs[0], (), "reference")
        return given
    if len(inputs) > 1:
        raise StudyError("a fixed result cannot fit the checks too; give a function", "reference")
    return partial(_fixed, given)


def _fixed(result: object, /, *args: object, **kwargs: object) -> object:
    return result


def _functions(
    given: Mapping[str, Any], reference: object, choices: Choices, inputs: list[Given], files: Files
) -> dict[str, Any]:
    """The keys of the table that name files."""
    function, digests = given["function"], LayoutDigests()
    tuned = choices.taken_by(function)
    table: dict[str, Any] = {"function": files.function(tuned, "function", digests)}
    libraries = libraries_in(digests.words)
    for key, other in (("reference", reference), ("compare", given["compare"])):
        if other is not None:
            table[key] = files.function(other, key, LayoutDigests())
    for number, input in enumerate(inputs):
        arguments = input.by_name(function)
        listed = {key: names_among(_listed(given[key]), list(arguments), key) for key in _NAMING}
        # What `np.empty` has left in an output differs each time, and would prevent resuming.
        unread = {*listed["outputs"], "out"} & arguments.keys()
        read = {id(value) for name, value in arguments.items() if name not in unread}
        own = LayoutDigests(value for value in arguments.values() if id(value) not in read)
        try:
            files.function(input, f"args.{number}", own)
        except StudyError as error:
            why = error.message.partition("cannot be pickled")[2].partition(". Create")[0]
            raise StudyError(
                f"the function runs in another process, but these cannot be pickled{why}",
                f"checks[{number}]" if number else "args",
            ) from None
        if not number:
            libraries = libraries_in([*libraries, *own.words])
    table["args"] = f"args.{{{CALL_INPUT}}}{PICKLED}:function"
    return table | {"libraries": plain(given["keys"].get("libraries", libraries))}


def _listed(names: Any) -> list[Any]:
    return list(names) if isinstance(names, list | tuple) else [] if names is None else [names]


def _result(choices: Choices, findings: "Findings") -> "Result":
    from autotune.api.result import Result

    class ResultWithObjects(Result):
        @property
        def config(self) -> dict[str, Any] | None:
            named = super().config
            return named and choices.for_function(named)

    return (ResultWithObjects if choices.objects or choices.keywords else Result)(findings)
