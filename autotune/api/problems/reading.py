"""Finds the portfolio that a reading command means, and checks it against the study."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import sqlalchemy as sa

from autotune.api.reading import against_todays_files, changed_since
from autotune.errors import AutotuneError, StoreError, StudyError
from autotune.model import Config, Value, Verdict
from autotune.report.findings import Findings
from autotune.report.problems.overview import Overview
from autotune.report.widening import widening_of
from autotune.store import database, queries
from autotune.store.faults import Fault
from autotune.store.portfolios import Portfolio, portfolios
from autotune.store.records import Search
from autotune.study import fingerprint
from autotune.study.case import Case, read_settings
from autotune.study.cases import judged_by, terms_of, weighted_problems
from autotune.study.load import Study
from autotune.targets.selection import fits

Settings = Mapping[str, Value]
Found = tuple[Portfolio, Search]
"""A portfolio with the search of its first problem."""


def find_overview(
    path: Path, study: Study | None, device: str | None, settings: Settings
) -> Overview | None:
    """Returns None if a database's last result, or what `--set` leaves of it, is one problem's."""
    with database.reading(path) as connection:
        searches = {search.fingerprint: search for search in queries.searches(connection)}
        found = _with_searches(portfolios(connection), searches)
        found = [pair for pair in found if device is None or fits(pair[1].device, device)]
        if not (study or (found and _was_run_last(connection, list(searches.values()), device))):
            return None
        if not found:
            on = f" on {device}" if device else ""
            other = ", or name a problem that was tuned by itself with --set" * bool(searches)
            raise StoreError(
                f"{path} has no result for [[problems]]{on}; `autotune run` makes one{other}"
            )
        narrowed = [_narrowed(one, settings) for one in _fittest(study, settings, found)]
        if not study and settings and len(narrowed[0].problems) < 2:
            return None
        if not narrowed[0].problems:
            raise AutotuneError(f"{path} has no result for a problem with {Config(settings)}")
        read = [_read(connection, path, p, searches) for p in narrowed if _first(p, searches)]
        if study:
            read = [_against(connection, study, settings, one) for one in read]
    return replace(read[0], peers=read[1:])


def chosen_portfolios(study: Study, settings: Settings) -> list[Portfolio]:
    """For each device, the one that an export would read, among those that keep anything."""
    with database.reading(study.database) as connection:
        searches = {search.fingerprint: search for search in queries.searches(connection)}
        keeping = [portfolio for portfolio in portfolios(connection) if portfolio.configs]
    return _fittest(study, settings, _with_searches(keeping, searches))


def with_later_faults(overview: Overview) -> Overview:
    with database.reading(overview.db) as connection:
        searches = [own.search for own in overview.members.values()]
        return _without_faults(overview, _faults(connection, searches))


def _with_searches(stored: Sequence[Portfolio], searches: Mapping[str, Search]) -> list[Found]:
    return [(portfolio, own) for portfolio in stored if (own := _first(portfolio, searches))]


def _fittest(study: Study | None, settings: Settings, found: Sequence[Found]) -> list[Portfolio]:
    """One for each device. A later run on only some of the problems does not displace it."""
    each: dict[str, Portfolio] = {}
    for portfolio, _ in sorted(found, key=lambda pair: _misfit(study, settings, *pair)):
        each.setdefault(portfolio.device, portfolio)
    return list(each.values())


def _first(portfolio: Portfolio, searches: Mapping[str, Search]) -> Search | None:
    return next((searches[entry.search] for entry in portfolio.problems if entry.search), None)


def _was_run_last(
    connection: sa.Connection, searches: Sequence[Search], device: str | None
) -> bool:
    latest = next(s for s in searches if device is None or fits(s.device, device))
    runs = queries.Queries(connection, latest.id, ()).runs()
    return any("problems" in run.settings for run in runs[-1:]) or "verify" in runs[-1].settings


def _misfit(study: Study | None, settings: Settings, portfolio: Portfolio, first: Search) -> int:
    """0 if it was run for the problems that `--set` leaves, 1 if for all the study's, or else 2."""
    for number, own in enumerate((settings, {}) if study else ()):
        assert study
        if portfolio.terms == terms_of(study, weighted_problems(study, first.device.type, own)):
            return number
    return 2


def _narrowed(portfolio: Portfolio, settings: Settings) -> Portfolio:
    wanted = read_settings(settings, portfolio.entries[0].problem).items()
    entries = tuple(entry for entry in portfolio.entries if wanted <= entry.problem.items())
    if entries == portfolio.entries:
        return portfolio
    return replace(portfolio, entries=entries, speedup_interval=None, shares=())


def _read(
    connection: sa.Connection, path: Path, portfolio: Portfolio, searches: Mapping[str, Search]
) -> Overview:
    tried = {e.problem: s for e in portfolio.problems if (s := searches.get(e.search or ""))}
    members, faults = {}, _faults(connection, list(tried.values()))
    for problem, search in tried.items():
        own = queries.JudgedQueries(connection, search.id, list(search.parameters), faults)
        parts = search, search.verdict, own.counts(), own.runs()[-1]
        members[problem] = Findings(path.absolute(), *parts)
    return _without_faults(Overview.of(portfolio, members), faults)


def _faults(connection: sa.Connection, searches: Sequence[Search]) -> dict[str, Fault]:
    faults: dict[str, Fault] = {}
    for search in searches[:2]:  # Each sees all the faults but its own.
        faults |= queries.Queries(connection, search.id, ()).faults(own=len(searches) == 1)
    return faults


def _without_faults(overview: Overview, faults: Mapping[str, Fault]) -> Overview:
    for config in (config for config in overview.configs if config.key in faults):
        why = (
            f"The kept configuration {config} {faults[config.key]}. Run again to choose another; "
            "the timings are kept."
        )
        return replace(overview, verdict=Verdict(), refuted=why)
    return overview


def _against(
    connection: sa.Connection, study: Study, settings: Settings, overview: Overview
) -> Overview:
    """The study as it now stands words the exports, so the members take its data."""
    first = against_todays_files(
        study, replace(overview.members[next(iter(overview.members))], verdict=Verdict())
    )
    members = {
        problem: replace(own, search=replace(own.search, study=first.search.study))
        for problem, own in overview.members.items()
    }
    # A later run on some of the problems may have searched a wider space than the others have.
    alike = groupby(
        overview.members.values(), lambda own: (own.search.study, own.search.parameters)
    )
    widenings = (widening_of(study.spec, *group) for _, group in alike)
    overview = replace(overview, search=first.search, study_file=first.study_file)
    overview = replace(overview, members=members, widened=next(filter(None, widenings), None))
    try:
        why = first.outdated or _why_outdated(connection, study, settings, overview)
    except StudyError as error:
        why = f"The study cannot be checked against this result ({error}); name the database."
    return replace(overview, verdict=Verdict(), outdated=why) if why else overview


def _why_outdated(
    connection: sa.Connection, study: Study, settings: Settings, overview: Overview
) -> str | None:
    again, cases = "Run again; the timings are kept.", []
    if _misfit(study, settings, overview.portfolio, overview.search) == 2:
        return (
            f"The problems, their weights or max_configs have changed since the last run. {again}"
        )
    served = {entry.problem: entry.served for entry in overview.portfolio.problems}
    for problem, own in overview.members.items():
        listed = own.search.parameters if study.spec.target_table.brings_parameters else None
        cases.append(case := Case(study, own.search.device, problem, listed))
        if changed := changed_since(connection, case, own):
            listing = fingerprint.listing(changed)
            return f"Changed since the last run: {listing}. Run again to measure afresh."
        if (best := served[problem]) and not case.allows(best.config, listed=True):
            return f"The study no longer allows {best.config}. {again}"
    stored = {entry.problem: entry.judged_by for entry in overview.portfolio.problems}
    if overview.configs and any(stored[Config(c.problem)] != judged_by(c) for c in cases):
        return f"The checks, constraints, baseline, objective or limits have changed. {again}"
    return None
