"""Measurements from elsewhere. They guide the search, and can never win."""

from collections.abc import Iterable
from pathlib import Path
from statistics import median

from autotune.errors import StudyError
from autotune.formats.recording import read_recording
from autotune.model import Config, Observation, Status, Trial
from autotune.store import database, queries
from autotune.store.journal import Journal
from autotune.store.records import Hint
from autotune.study.case import Case
from autotune.study.target_table import TIMES
from autotune.study.text_numbers import without_quotes
from autotune.tuning.leaderboard import observe

EARLIER_SEARCHES = 3

Prior = list[Observation]


def stored_priors(journal: Journal, case: Case) -> list[Prior]:
    """Imported runs, and the database's searches of other fingerprints, devices and problems."""
    searches = [journal.queries_of(search) for search in journal.others[:EARLIER_SEARCHES]]
    sources = [_imported(journal.hints), *(search.finished_trials() for search in searches)]
    return [prior for trials in sources if (prior := _observed(case, trials))]


def read_prior(path: Path, case: Case) -> list[Prior]:
    """Reads another database, or a recording."""
    if path.suffix in (".json", ".gz"):
        as_text = [n for n, values in case.parameters.items() if without_quotes(values)]
        entries = read_recording(path, as_text).entries.items()
        sources = [[_timed(config, entry.status, entry.time_s) for config, entry in entries]]
    else:
        with database.reading(path) as connection:
            sources = [_imported(queries.hints(connection))]
            for search in queries.searches(connection)[:EARLIER_SEARCHES]:
                sources.append(list(queries.Queries(connection, search.id, ()).finished_trials()))
    priors = [prior for trials in sources if (prior := _observed(case, trials))]
    if not priors:
        raise StudyError(
            f"{path} has no measurement of this study's objective over its parameters "
            f"({', '.join(case.parameters)})",
            "--prior",
        )
    return priors


def _timed(config: Config, status: Status, time_s: float | None, **more: float) -> Trial:
    summary = dict.fromkeys((*TIMES, "wall_s"), time_s) if time_s else {}
    return Trial(0, config, status, summary=summary | more)


def _imported(hints: Iterable[Hint]) -> list[Trial]:
    """One trial for each configuration, with the median of its runs."""
    runs: dict[Config, list[Hint]] = {}
    for hint in hints:
        runs.setdefault(hint.config, []).append(hint)
    trials = []
    for config, own in runs.items():
        status = Status.WRONG if any(hint.wrong for hint in own) else Status.OK
        cpu_times = [hint.cpu_s for hint in own if hint.cpu_s is not None]
        more = {"cpu_s": median(cpu_times)} if cpu_times else {}
        trials.append(_timed(config, status, median(hint.time_s for hint in own), **more))
    return trials


def _observed(case: Case, trials: Iterable[Trial]) -> Prior:
    """A parameter that was added to the study after these trials gets the baseline's value."""
    firsts = {name: values[0] for name, values in case.parameters.items()}
    defaults = {**firsts, **(case.baseline or {})}
    prior = []
    for trial in trials:
        usable = trial.status is not Status.OK or case.goal.uses <= trial.summary.keys()
        if usable and trial.config.keys() & defaults.keys():
            values = {name: trial.config.get(name, old) for name, old in defaults.items()}
            config = case.conditions.active(values)
            prior.append(
                observe(
                    case.goal,
                    Trial(0, config, trial.status, summary=trial.summary, slowdown=trial.slowdown),
                )
            )
    return prior if any(observation.cost for observation in prior) else []
