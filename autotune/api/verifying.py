"""Runs a winner again, against today's files. It never searches."""

import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autotune.api.candidates import Candidate, exported_winner, stored_winner
from autotune.api.loading import load_study
from autotune.api.options import Options
from autotune.api.running import watching
from autotune.api.session import open_session
from autotune.api.setup import set_up
from autotune.api.verified import restore_result, store_fault
from autotune.errors import AutotuneError, StudyError
from autotune.model import Config, Status, Value
from autotune.report.verification import Verification
from autotune.store import database, queries
from autotune.store.faults import Fault
from autotune.store.matching import match
from autotune.study.case import Case
from autotune.study.cases import has_several
from autotune.study.load import Study
from autotune.targets.base import Target
from autotune.targets.registry import read_spec
from autotune.tuning.identity import Identity

if TYPE_CHECKING:
    from autotune.tuning.session import Session


@dataclass(frozen=True)
class _Known:
    """What the database holds about today's files."""

    expected: Mapping[str, bytes] = field(default_factory=dict)
    faults: Mapping[str, Fault] = field(default_factory=dict)


def verify(
    study: str | Path,
    *,
    max_slowdown: str | float | None = None,
    config: str | Path | None = None,
    db: str | Path | None = None,
    device: str | int | None = None,
    problem: Mapping[str, Value] | None = None,
    progress: bool = False,
) -> Verification:
    """Runs the stored winner, or the one in the exported JSON file `config`, on every input.

    The result is true if it is right and takes at most `max_slowdown`, such as "5%" or 0.05, longer
    than it did. Raises `AutotuneError` if the study is wrong or there is nothing to verify.
    """
    allowed = None if max_slowdown is None else _share(max_slowdown)
    loaded, selector = load_study(study, db), None if device is None else str(device)
    if has_several(loaded, problem):
        from autotune.api.problems.verifying import verify_problems

        options = Options(1, device=device, jobs=0, problem=problem, unlimited=True)
        _refuse_several_devices(options)
        return verify_problems(loaded, Path(config) if config else None, options, allowed, progress)
    if config is None:
        candidate = stored_winner(loaded, selector, problem or {})
    else:
        candidate = exported_winner(loaded, Path(config), problem or {})
    options = Options(
        1,
        device=device,
        jobs=0,
        problem=candidate.settings,
        prefer=candidate.device,
        unlimited=True,
    )
    _refuse_several_devices(options)
    # The runs go to a database of their own, so that only a failure changes the real one.
    with tempfile.TemporaryDirectory(prefix="autotune-") as folder, watching(progress) as observer:
        scratch = Path(folder) / "verify.sqlite"
        tried = replace(_with_check(loaded, candidate), scratch=scratch)
        with set_up(tried, options, observer) as setup:
            opened = open_session(setup, options, observer, {})
            return verify_case(setup.case, setup.target, candidate, allowed, opened)


def verify_case(
    case: Case,
    target: Target[Any],
    candidate: Candidate,
    allowed: float | None,
    opened: AbstractContextManager["Session"],
) -> Verification:
    """`allowed` is the share by which it may be slower. The session is entered only if need be."""
    path, scratch, warnings = case.study.database, case.study.scratch, list(case.warnings)
    assert scratch
    stored_s = _comparable_time(case, candidate, required=allowed is not None)
    values = _values(case, candidate, warnings)
    known = _known(path, case)
    try:
        chosen = case.configure(values)
    except StudyError as error:
        why = f"is no longer allowed: {error.message}"
        return Verification(values, why, None, stored_s, 0, warnings)
    if fault := Identity(case, target).fault_of(chosen, known.faults):
        why = f"has failed before with these files: it {fault}"
        return Verification(dict(chosen), why, None, stored_s, 0, warnings)
    warnings += _caveats(case, candidate, chosen, known, limited=allowed is not None)
    limit_s = stored_s * (1 + allowed) if stored_s and allowed is not None else None
    with opened as session:
        verified = session.verify(chosen, limit_s, known.expected)
        warnings += session.warnings
    trial, measurements = verified.trial, verified.measurements
    if verified.is_own_fault and path.is_file():
        warnings += store_fault(path, scratch, case, trial)
    elif measurements and path.is_file():
        warnings += restore_result(path, case, chosen)
    if not measurements:
        how = "is wrong" if trial.status is Status.WRONG else f"ends as {trial.status}"
        why = f"{how}: {trial.reason}"
        return Verification(dict(chosen), why, None, stored_s, trial.runs, warnings)
    time_s = measurements["time_s" if candidate.confirmed else "min_s"]
    reason = case.goal.broken_limit(chosen, measurements)
    if limit_s and stored_s and time_s > limit_s:
        reason = f"is right, but {time_s / stored_s - 1:.1%} slower; the limit is {allowed:.1%}"
    return Verification(dict(chosen), reason, time_s, stored_s, trial.runs, warnings)


def _refuse_several_devices(options: Options) -> None:
    if options.names_several:
        raise AutotuneError("a winner is verified on one device; name just one")


def _share(given: str | float) -> float:
    """A bare 5 is refused, because it could mean either 5% or five times."""
    found = re.fullmatch(r"\s*\+?(\d+\.?\d*|\.\d+)\s*(%?)\s*", str(given))
    if not found or (not found[2] and float(found[1]) >= 1):
        raise AutotuneError(f"--max-slowdown takes a percentage such as 5%, not `{given}`")
    return float(found[1]) / (100 if found[2] else 1)


def _comparable_time(case: Case, candidate: Candidate, *, required: bool) -> float | None:
    shared = {name: value for name, value in candidate.problem.items() if name in case.problem}
    if candidate.time_s is None:
        why = "the file holds no time"
    elif candidate.device != case.device.name:
        why = f"the stored time is from {candidate.device}, and this is {case.device.name}"
    elif any(case.problem[name] != value for name, value in shared.items()):
        why = f"the stored time is for {Config(shared)}, and this is {Config(case.problem)}"
    else:
        return candidate.time_s
    if required:
        raise AutotuneError(f"--max-slowdown cannot be judged, because {why}; tune again first")
    return None


def _with_check(study: Study, candidate: Candidate) -> Study:
    if not candidate.also:
        return study
    data = {**study.data, "checks": [*study.data.get("checks", []), dict(candidate.also)]}
    return replace(study, data=data, spec=read_spec(data))


def _caveats(
    case: Case, candidate: Candidate, chosen: Config, known: _Known, *, limited: bool
) -> Iterator[str]:
    """What a pass would not show."""
    if candidate.also:
        yield (
            f"The file is for {Config(case.problem)}, which is not the study's problem. The time "
            "is for the file's, and both are checked; --set chooses one."
        )
    if chosen == case.baseline and case.spec.target_table.trusts_baseline and not known.expected:
        yield "This is the baseline, which is also the reference, so it is only held to itself."
    if limited and not case.goal.follows_time:
        yield "--max-slowdown is about the time, and not about the study's objective."


def _values(case: Case, candidate: Candidate, warnings: list[str]) -> dict[str, Value]:
    """The study may have gained or lost parameters since. A new one keeps its default."""
    values = {**case.defaults, **candidate.values}
    if not candidate.values.keys() & case.parameters.keys():
        raise AutotuneError(
            f"{Config(candidate.values) or 'the configuration'} has none of the study's parameters"
        )
    if missing := case.conditions.lacking(values):
        raise AutotuneError(
            f"the winner has no value for {', '.join(missing)}; tune again, or add a [baseline]"
        )
    active = case.conditions.active({n: values[n] for n in case.parameters if n in values})
    added = {name: value for name, value in active.items() if name not in candidate.values}
    dropped = [name for name in candidate.values if name not in case.parameters]
    if added and dropped:
        raise AutotuneError(
            f"the winner has {', '.join(dropped)} where the study has {', '.join(added)}; mend "
            "the names, or tune again"
        )
    if added:
        warnings.append(
            f"The winner has no value for a parameter, so it runs with {Config(added)}."
        )
    if dropped:
        warnings.append(f"The study has no parameter {', '.join(dropped)}, so that is left out.")
    return dict(active)


def _known(path: Path, case: Case) -> _Known:
    if not path.is_file():
        return _Known()
    with database.reading(path) as connection:
        if own := match(connection, case).own:
            stored = queries.Queries(connection, own.id, ())
            return _Known(stored.expected(), stored.faults())
    return _Known()
