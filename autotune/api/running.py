"""Runs a study, or races a short list."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from autotune.api.loading import load_study
from autotune.api.options import Options
from autotune.api.session import open_problems, open_session
from autotune.api.setup import by_model, set_up
from autotune.errors import AutotuneError, RunError, StudyError, located, suggestion
from autotune.model import Config, Value, spell
from autotune.study.load import Study
from autotune.study.values import read_assignments
from autotune.tuning.progress import Observer, Silent
from autotune.tuning.setup import Setup

if TYPE_CHECKING:
    from autotune.api.result import Result
    from autotune.report.findings import Findings
    from autotune.strategies import StrategyFactory
    from autotune.study.case import Case


def run(
    study: str | Path,
    *,
    db: str | Path | None = None,
    trials: int | None = None,
    time: str | float | None = None,
    until: str | None = None,
    strategy: "str | StrategyFactory | None" = None,
    seed: int | None = None,
    device: str | int | Sequence[str | int] | None = None,
    scheduler: object = None,
    jobs: int | None = None,
    problem: Mapping[str, Value] | None = None,
    priors: Sequence[str | Path] = (),
    confirm: bool = True,
    progress: bool = False,
) -> "Result":
    """Searches a study file or a bundled study and confirms the winner; run again, it resumes.

    The arguments are the flags of `autotune run`. `problem` is its `--set`, and `progress` shows
    its progress bar; `scheduler` may also be a Dask client. With devices of several models, this
    returns the default device's result, and `open_result` finds the others.

    Raises `AutotuneError` for a wrong study or a failing baseline.
    """
    options = Options(trials, time, until, seed, device, jobs, problem, scheduler=scheduler)
    *_, findings = run_each(load_study(study, db), options, strategy, priors, confirm, progress)
    from autotune.api.result import Result

    return Result(findings)


def compare(
    study: str | Path,
    configs: Sequence[Mapping[str, Value] | str],
    *,
    db: str | Path | None = None,
    time: str | float | None = None,
    until: str | None = None,
    seed: int | None = None,
    device: str | int | None = None,
    problem: Mapping[str, Value] | None = None,
    progress: bool = False,
) -> "Result":
    """Races configurations against the baseline, whose values fill in any that are left out."""
    options = Options(time=time, until=until, seed=seed, device=device, problem=problem)
    findings = compare_in(load_study(study, db), configs, options, progress)
    from autotune.api.result import Result

    return Result(findings)


def compare_in(
    study: Study, configs: Sequence[Mapping[str, Value] | str], options: Options, progress: bool
) -> "Findings":
    with (
        watching(progress) as observer,
        set_up(study, replace(options, jobs=0), observer) as setup,
    ):
        from autotune.api.reading import findings_of, unless_edited

        if setup.cases:
            example = " ".join(
                f"--set {n}={spell(setup.case.problem[n])}" for n in setup.cases.names
            )
            raise AutotuneError(f"configurations are compared on one problem; add, say, {example}")
        entrants = [_configuration(setup.case, given) for given in configs]
        if options.names_several:
            raise AutotuneError("finalists are compared on one device; name just one")
        _require_two(setup, entrants)
        settings = {"compare": list(map(str, entrants)), **options.for_resuming}
        with open_session(setup, options, observer, settings) as session:
            verdict = session.compare(entrants)
    findings = findings_of(study.database, session.fingerprint)
    return unless_edited(setup.case, replace(findings, verdict=verdict, refuted=None))


def run_each(
    study: Study,
    options: Options,
    strategy: "str | StrategyFactory | None",
    priors: Sequence[str | Path],
    confirm: bool,
    progress: bool,
) -> Iterator["Findings"]:
    """One search for each model of device, in turn, so that each can learn from those before."""
    models, failures = by_model(study, options), 0
    for done, own in enumerate(models):
        if len(models) > 1:
            own = own.shared_by(study.spec.search, len(models) - done)
        try:
            yield run_study(study, own, strategy, priors, confirm, progress)
        except RunError as error:
            failures += 1
            if failures == len(models):
                raise
            with watching(True) as observer:
                observer.note(f"Gave up on device {', '.join(own.selectors)}: {error}")


def run_study(
    study: Study,
    options: Options,
    strategy: "str | StrategyFactory | None" = None,
    priors: Sequence[str | Path] = (),
    confirm: bool = True,
    progress: bool = False,
) -> "Findings":
    with watching(progress) as observer, set_up(study, options, observer) as setup:
        return tune(setup, options, observer, strategy, priors, confirm)


def tune(
    setup: Setup,
    options: Options,
    observer: Observer,
    strategy: "str | StrategyFactory | None" = None,
    priors: Sequence[str | Path] = (),
    confirm: bool = True,
) -> "Findings":
    from autotune.api.reading import findings_of, unless_edited
    from autotune.strategies import STRATEGIES
    from autotune.tuning.search.priors import read_prior

    case = setup.case
    chosen, seed = strategy or case.spec.search.strategy, options.seed_for(case.spec.search)
    if isinstance(chosen, str) and chosen not in STRATEGIES:
        raise AutotuneError(f"unknown strategy `{chosen}`; {suggestion(chosen, STRATEGIES)}")
    name, factory = (chosen, STRATEGIES[chosen]) if isinstance(chosen, str) else ("custom", chosen)
    given = [prior for path in priors for prior in read_prior(Path(path), case)]
    settings = {"strategy": name, "seed": seed, "confirm": confirm, **options.for_resuming}
    if setup.cases:
        from autotune.api.problems.reading import find_overview

        with open_problems(setup, options, observer, settings) as problems:
            problems.tune(factory, given, confirm=confirm)
        overview = find_overview(case.study.database, case.study, None, options.problem or {})
        assert overview
        return overview
    with open_session(setup, options, observer, settings) as session:
        session.tune(factory, given, confirm=confirm)
    return unless_edited(case, findings_of(case.study.database, session.fingerprint))


@contextmanager
def watching(progress: bool) -> Iterator[Observer]:
    if not progress:
        yield Silent()
        return
    from autotune.report.progress import ProgressDisplay

    with ProgressDisplay() as display:
        yield display


def _require_two(setup: Setup, entrants: Sequence[Config]) -> None:
    from autotune.tuning.identity import Identity

    case, why = setup.case, ""
    configs = {*entrants, *([] if case.baseline is None else [case.baseline])}
    if len(set(map(Identity(case, setup.target).of, configs))) > 1:
        return
    if len(configs) > 1:
        why = ", because these configurations give the same command"
    elif entrants and (inactive := sorted(case.conditions.inactive(entrants[0]))):
        why = f", and with {entrants[0]} there is no {', '.join(inactive)} to vary"
    raise AutotuneError(f"there is nothing to compare{why}; name another configuration")


def _configuration(case: "Case", given: Mapping[str, Value] | str) -> Config:
    with located(key=str(given)):
        if isinstance(given, str):
            # A comma starts a new assignment only before `name=`, so a value may hold one.
            given = read_assignments(re.split(r",(?=\s*\w+\s*=)", given), case.parameters)
        for name in given.keys() - case.parameters.keys():
            raise StudyError(f"unknown parameter `{name}`; {suggestion(name, case.parameters)}")
        values = {**case.defaults, **given}
        if missing := case.conditions.lacking(values):
            how = "a [baseline] to the study" if case.baseline is None else "it to the [baseline]"
            raise StudyError(f"give {', '.join(missing)} too, or add {how}")
        return case.configure(values)
