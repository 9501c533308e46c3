"""Tunes a kernel that is given as a string, with numpy arrays.

The call is written out as a study in a temporary folder, so it gets every check that a study file
gets. The reference and the constraints run in the caller's process, so nothing is pickled.
"""

import inspect
import shutil
import tempfile
import weakref
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from autotune.api.arguments import EXPECTED, Argument, Call, Results, fill_of, plain
from autotune.api.options import Options
from autotune.api.running import run_study
from autotune.errors import StudyError, located, suggestion
from autotune.model import Value
from autotune.store.faults import KERNEL_LABEL
from autotune.study.load import Study, read_text
from autotune.targets.opencl.table import kernel_names
from autotune.targets.registry import read_spec
from autotune.targets.saving import saving_in

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from autotune.api.result import Result
    from autotune.strategies import StrategyFactory

Size = int | str | Sequence[int | str]
Role = Literal["input", "output", "inout", "scratch"]
_SOURCE = "kernel.cl"


def tune_kernel(
    source: str | Path,
    args: Mapping[str, Argument],
    parameters: Mapping[str, "Sequence[Value] | NDArray[np.generic] | Mapping[str, Any]"],
    *,
    global_size: Size,
    local_size: Size | None = None,
    reference: Callable[..., Results] | Results | Literal["baseline"],
    kernel: str | None = None,
    roles: Mapping[str, Role] | None = None,
    defines: Mapping[str, Value] | None = None,
    options: Sequence[str] = (),
    rtol: float | None = None,
    atol: float | None = None,
    constraints: Sequence[str | Callable[..., object]] = (),
    baseline: Mapping[str, Value] | None = None,
    checks: Sequence[Mapping[str, Argument | Value]] = (),
    db: str | Path | None = None,
    trials: int | None = None,
    time: str | float | None = None,
    strategy: "str | StrategyFactory | None" = None,
    seed: int | None = None,
    device: str | int | None = None,
    jobs: int | None = None,
    progress: bool = False,
) -> "Result":
    """Finds the fastest configuration that gives the reference's results.

    `args` are the kernel's arguments in its order: arrays, which are never changed, and
    scalars. Sizes are expressions over the parameters, the scalars and each array's `NAME_size`.
    `reference` and each constraint are called with the values that they name; the reference
    returns the outputs by name. Each of `checks` replaces some arguments, to make another input
    that a winner must get right. A parameter may also be given as in a study file, such as
    `{"values": [8, 16], "when": "TILED"}`. With `db`, a call with the same kernel and data resumes.
    """
    chosen = Options(trials=trials, time=time, seed=seed, device=device, jobs=jobs)
    given = [constraints] if isinstance(constraints, str) or callable(constraints) else constraints
    rules = {f"rule_{number}": rule for number, rule in enumerate(given, 1)}
    with located(file=KERNEL_LABEL), tempfile.TemporaryDirectory(prefix="autotune-") as work:
        if not isinstance(args, Mapping):
            raise StudyError('give a dict in the kernel\'s order, as in {"y": y, "x": x}', "args")
        timed = Call(0, args, plain(defines or {}))
        calls = [timed, *(timed.varied(number, check) for number, check in enumerate(checks, 1))]
        expected = _expected(calls, reference)
        buffers = _buffers(timed, reference, list(expected[0] or ()), roles or {})
        text = source if isinstance(source, str) else read_text(source)
        launch = {"kernel": kernel or _only_kernel(text), "args": timed.launch_args}
        launch |= _given({"global": plain(global_size), "local": plain(local_size)})
        target = {
            "source": _SOURCE if isinstance(source, str) else str(source.absolute()),
            "options": options if isinstance(options, str) else list(options),
            "defines": {name: name for name in timed.defines},
            "reference": "baseline" if expected[0] is None else EXPECTED,
            "buffers": buffers,
            "launches": [launch],
        }
        data = {
            "parameters": plain(parameters),
            "constraints": {name: rule for name, rule in rules.items() if not callable(rule)},
            "problem": timed.problem,
            "checks": [_differences(call.problem, timed.problem) for call in calls[1:]],
            "opencl": target | _given({"rtol": plain(rtol), "atol": plain(atol)}),
        } | _given({"baseline": plain(baseline)})
        spec = read_spec(data)  # first, because the arguments' names become the files'
        folder = Path(work)
        filled = [name for name, buffer in buffers.items() if "fill" in buffer]
        with saving_in(folder):
            (folder / _SOURCE).write_text(text, encoding="utf-8")
            for call, results in zip(calls, expected, strict=True):
                call.write(folder, filled, results)
        functions = {name: rule for name, rule in rules.items() if callable(rule)}

        def run(database: Path) -> "Result":
            study = Study(
                KERNEL_LABEL, folder, database, data, spec, functions, names_db=db is not None
            )
            findings = run_study(study, chosen, strategy, progress=progress)
            from autotune.api.result import Result

            return Result(findings)

        return _in_own_database(run) if db is None else run(Path(db))


def _in_own_database(run: Callable[[Path], "Result"]) -> "Result":
    """The database lasts as long as the result, which reads its trials from it."""
    folder = Path(tempfile.mkdtemp(prefix="autotune-"))
    try:
        result = run(folder / "kernel.sqlite")
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    weakref.finalize(result, shutil.rmtree, folder, ignore_errors=True)
    return result


def _expected(
    calls: Sequence[Call], reference: Callable[..., Results] | Results | str
) -> "Sequence[Mapping[str, NDArray[Any]] | None]":
    if isinstance(reference, str):
        if reference != "baseline":
            raise StudyError('give a function, a dict of arrays or "baseline"', "reference")
        return [None] * len(calls)
    if len(calls) > 1 and not callable(reference):
        raise StudyError("fixed results cannot fit the checks too; give a function", "reference")
    return [call.expected(reference) for call in calls]


def _buffers(
    call: Call, reference: object, outputs: Sequence[str], roles: Mapping[str, Role]
) -> dict[str, dict[str, str]]:
    """What the reference returns is an output, and one that it also reads is worked on in place."""
    for name in roles.keys() - call.arrays.keys():
        nearest = suggestion(name, call.arrays)
        raise StudyError(f"`{name}` is not an array in args; {nearest}", "roles")
    if not outputs and not {"output", "inout"} & set(roles.values()):
        raise StudyError('name what the baseline writes, as in roles={"y": "output"}', "roles")
    read = inspect.signature(reference).parameters if callable(reference) else ()
    inferred = {name: "inout" if name in read else "output" for name in outputs}
    buffers = {}
    for name, array in call.arrays.items():
        role = roles.get(name, inferred.get(name, "input"))
        buffers[name] = {"dtype": array.dtype.name, "shape": f"{name}_size", "role": role}
        if role in ("input", "inout"):
            buffers[name]["fill"] = fill_of(name)
    return buffers


def _only_kernel(source: str) -> str:
    names = list(dict.fromkeys(kernel_names(source)))
    if len(names) > 1:
        raise StudyError(f"the source has {', '.join(names)}; choose one with kernel=", "kernel")
    if not names:
        raise StudyError(
            "no kernel was found; give OpenCL C as a string or a file as a pathlib.Path, and "
            "kernel= if a macro declares it",
            "source",
        )
    return names[0]


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _differences(values: Mapping[str, Value], base: Mapping[str, Value]) -> dict[str, Value]:
    return {name: value for name, value in values.items() if value != base[name]}
