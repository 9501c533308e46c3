"""Finds the result that a reading command means, and checks it against the study as it now is."""

import platform
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import sqlalchemy as sa

from autotune.api.loading import load_study
from autotune.errors import AutotuneError, StoreError, StudyError
from autotune.model import Config, Value, Verdict
from autotune.report.findings import Findings
from autotune.report.problems.overview import Overview
from autotune.report.widening import widening_of
from autotune.store import database, queries
from autotune.store.faults import Fault
from autotune.store.portfolios import portfolios
from autotune.store.records import Search
from autotune.study import fingerprint
from autotune.study.bundled import bundled_studies
from autotune.study.case import Case, read_settings
from autotune.study.cases import has_several
from autotune.study.fields import for_device
from autotune.study.load import Study, is_database
from autotune.targets.registry import target_of
from autotune.targets.selection import fits
from autotune.tuning.identity import Identity


def find(
    study: str | Path,
    db: str | Path | None = None,
    device: str | int | None = None,
    problem: Mapping[str, Value] | None = None,
) -> Findings:
    loaded = None if names_database(study) else load_study(study, db)
    path = loaded.database if loaded else Path(db or study)
    if not loaded or has_several(loaded, problem):
        from autotune.api.problems.reading import find_overview

        selector = None if device is None else str(device)
        if overview := find_overview(path, loaded, selector, problem or {}):
            return overview
    with database.reading(path) as connection:
        searches = queries.searches(connection)
    latest, *earlier = fitting(
        path, searches, None if device is None else str(device), problem or {}
    )
    others = len({(one.device.name, Config(one.problem)) for one in (latest, *earlier)}) - 1
    findings = replace(findings_of(path, latest.fingerprint), others=others)
    if not loaded:
        return findings
    chosen = read_settings(problem or {}, latest.problem)
    chosen = dict(latest.problem) if loaded.problems else chosen
    findings = _against(loaded, findings, chosen)
    # If an edit has been undone, an earlier search is about today's files again.
    for search in earlier if findings.outdated and not findings.verdict.best else ():
        if (search.device, search.problem) == (latest.device, latest.problem):
            restored = _against(loaded, findings_of(path, search.fingerprint), chosen)
            if not restored.outdated:
                return replace(restored, others=others)
    return findings


def names_database(study: str | Path) -> bool:
    return str(study) not in bundled_studies() and is_database(Path(study))


def findings_of(path: Path, fingerprint: str) -> Findings:
    with database.reading(path) as connection:
        search = next(s for s in queries.searches(connection) if s.fingerprint == fingerprint)
        own = queries.JudgedQueries(connection, search.id, list(search.parameters))
        findings = Findings(path.absolute(), search, search.verdict, own.counts(), own.runs()[-1])
        # A run stores its study a moment before it withdraws a front of other objectives.
        front = search.verdict.front
        if front and not findings.goal.uses <= front[0].finalist.measurements.keys():
            findings = replace(findings, verdict=replace(search.verdict, front=()))
        if not search.verdict.best and "problems" in findings.last_run.settings:
            entries = (entry for one in portfolios(connection) for entry in one.problems)
            why = next((entry.failure for entry in entries if entry.search == fingerprint), None)
            findings = replace(findings, left_out=why)
        return _without_faults(findings, own.faults())


def is_current(study: Study, search: Search) -> bool:
    """Whether a stored result is about the study and its files as they are today."""
    return not _against(study, findings_of(study.database, search.fingerprint), {}).outdated


def with_later_faults(findings: Findings) -> Findings:
    """Takes in what other runs have found against a result since it was read."""
    if not findings.db.is_file():
        return findings
    if isinstance(findings, Overview):
        from autotune.api.problems.reading import with_later_faults

        return with_later_faults(findings)
    with findings.queries() as stored:
        return _without_faults(findings, stored.faults())


def unless_edited(case: Case, findings: Findings) -> Findings:
    """A run builds from the text that it read at its start, so an edit shows only at its end."""
    if edited := case.edited_since_read():
        why = f"Changed during the run: {fingerprint.listing(edited)}. Run again to measure afresh."
        return replace(findings, verdict=Verdict(), outdated=why)
    return replace(findings, study_file=_file(case.study))


def against_todays_files(study: Study, findings: Findings) -> Findings:
    """Checks a result again, since its files may have been edited after it was read."""
    return _against(study, findings, findings.search.problem)


def _file(study: Study) -> Path | None:
    return study.file and study.folder / study.file.name


def fitting(
    path: Path, searches: Sequence[Search], device: str | None, settings: Mapping[str, Value]
) -> list[Search]:
    """The searches that `--device` and `--set` allow, of which there is at least one."""
    if not searches:
        raise StoreError(f"{path} has no trials yet; `autotune run` makes them")

    def is_meant(search: Search) -> bool:
        if not settings.keys() <= search.problem.keys():
            return False
        wanted = read_settings(settings, search.problem).items()
        on_device = device is None or fits(search.device, device)
        return on_device and all(search.problem[name] == value for name, value in wanted)

    if found := list(filter(is_meant, searches)):
        return found
    held = dict.fromkeys(f"{s.device.name} ({Config(s.problem) or 'no problem'})" for s in searches)
    raise AutotuneError(f"{path} has no result for that device and problem, only {'; '.join(held)}")


def _without_faults(findings: Findings, faults: Mapping[str, Fault]) -> Findings:
    """A verdict is stored as its run left it, but another run may have refuted it since."""
    verdict = findings.verdict
    if verdict.best and (fault := faults.get(verdict.best.config.key)):
        why = (
            f"The stored winner, {verdict.best.config}, {fault}. Run again to choose another; the "
            "timings are kept."
        )
        return replace(findings, verdict=Verdict(), refuted=why)
    if not verdict.best and faults and (failed := findings.last_run.settings.get("verify")):
        why = f"`autotune verify` found that {failed} fails. Run again to choose another winner."
        return replace(findings, refuted=why)
    tied = tuple(config for config in verdict.tied if config.key not in faults)
    finalists = tuple(one for one in verdict.finalists if one.config.key not in faults)
    kind = "winner" if verdict.kind == "tie" and not (tied or verdict.undecided) else verdict.kind
    findings = replace(
        findings, verdict=replace(verdict, kind=kind, tied=tied, finalists=finalists)
    )
    return _front_without(findings, lambda config: faults.get(config.key))


def _front_without(
    findings: Findings, objection: Callable[[Config], Fault | str | None]
) -> Findings:
    """Drops the points of the front that there is now an objection to, and says so."""
    verdict = findings.verdict
    found = [(point, objection(point.finalist.config)) for point in verdict.front]
    front = tuple(point for point, why in found if not why)
    dropped = (
        f"{point.finalist.config} has left the front, because it {why}. Run again to fill the gap."
        for point, why in found
        if why
    )
    warnings = (*dropped, *verdict.warnings)
    return replace(findings, verdict=replace(verdict, front=front, warnings=warnings))


def changed_since(connection: sa.Connection, case: Case, findings: Findings) -> list[str]:
    """On another machine, only the files in the study's own folder can be compared."""
    table, differing = (
        case.spec.target_table,
        fingerprint.changed(findings.search.parts, case.parts),
    )
    if named := [name for name in differing if not fingerprint.is_machine_part(name, table)]:
        return named
    files = queries.files(connection, findings.search.id)
    same_host = findings.last_run.system["host"] == platform.node()
    changed = case.changed_among(file for file in files if same_host or file.is_inside)
    return list(dict.fromkeys(file.name for file in changed))


def _fault_of_duplicate(case: Case, findings: Findings, config: Config) -> Fault | None:
    """The first release measured duplicates apart, and did not store which they were."""
    with findings.queries() as stored:
        faults = stored.faults()
    return Identity(case, target_of(case.spec)).fault_of(config, faults) if faults else None


def _against(study: Study, findings: Findings, chosen: Mapping[str, Value]) -> Findings:
    """A result stays in the database whatever is edited, but is no longer the study's answer."""
    search, verdict = findings.search, findings.verdict
    # These only word an export, so an edit takes effect at once.
    data = {**search.study, "boinc": study.data.get("boinc", {})}
    table = study.spec.target_table
    if table.key in data:
        kept = {k: v for k, v in data[table.key].items() if k not in table.export_keys}
        data[table.key] = kept | {
            k: v for k, v in study.written_table.items() if k in table.export_keys
        }
    findings = replace(findings, search=replace(search, study=data), study_file=_file(study))
    settings = {name: value for name, value in search.problem.items() if name in study.spec.problem}
    try:
        case = Case(
            study, search.device, settings, search.parameters if table.brings_parameters else None
        )
        terms = case.terms
    except StudyError as error:
        why = (
            f"The study cannot be checked against this result ({error}); name the database instead."
        )
        return replace(findings, outdated=why)
    with database.reading(findings.db) as connection:
        changed = changed_since(connection, case, findings)
    written = for_device(study.spec.problem, search.device.type)
    edited = study.data.get("problem") != search.study.get("problem")
    # A result for another problem is still good for whoever asks for it with --set.
    if case.problem != search.problem or (edited and {**written, **chosen} != search.problem):
        changed.append("the [problem] table")
    if changed:
        listed = fingerprint.listing(changed)
        why = f"Changed since the last run: {listed}. Run again to measure afresh."
        return replace(findings, verdict=Verdict(), outdated=why)
    findings = replace(findings, widened=widening_of(study.spec, findings))
    if verdict.best and not case.allows(verdict.best.config, listed=not verdict.compared):
        why = f"The study no longer allows {verdict.best.config}. Run again; the timings are kept."
        return replace(findings, verdict=Verdict(), outdated=why)
    if verdict.best and (fault := _fault_of_duplicate(case, findings, verdict.best.config)):
        return _without_faults(findings, {verdict.best.config.key: fault})
    if verdict.best and verdict.terms != terms:
        why = (
            "The checks, baseline, objective or limits have changed since this was judged. "
            "Run again; the timings are kept."
        )
        return replace(findings, verdict=Verdict("unconfirmed", verdict.best), outdated=why)

    def objection(config: Config) -> Fault | str | None:
        if not case.allows(config, listed=True):
            return "is no longer allowed by the study"
        return _fault_of_duplicate(case, findings, config)

    return _front_without(findings, objection)
