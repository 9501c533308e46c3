"""The dispatchers of any study."""

from collections.abc import Iterable, Iterator

from autotune import dispatch
from autotune.api.loading import load_study
from autotune.api.reading import findings_of, is_current
from autotune.formats.quoting import join
from autotune.model import Config, Status
from autotune.report.findings import Findings
from autotune.report.problems.overview import Overview
from autotune.report.winner import best_config
from autotune.store import database, queries

DISPATCHERS = ("dispatch-python", "dispatch-c")
_UNCONFIRMED = "This choice is not confirmed by fresh runs; `run` confirms it."


def dispatcher_text(findings: Findings, format: str) -> tuple[str, list[str]]:
    """Returns the code, which covers every device that has a result, and any warnings."""
    best_config(findings)
    warnings: list[str] = []
    rules = list(
        _stored(findings, warnings)
        if isinstance(findings, Overview)
        else _fitted(findings, warnings)
    )
    if format == "dispatch-python":
        return dispatch.python_source(rules), warnings
    options = {config: _options(findings, config) for rule in rules for config in rule.configs}
    known = {config: text for config, text in options.items() if text is not None}
    return dispatch.c_source(rules, known if known == options else None), warnings


def _options(findings: Findings, config: Config) -> str | None:
    """The caller defines the problem's macros. No text can stand for its other uses of a value."""
    words = findings.exports.words(config)
    general = findings.target.exports(findings.search.device.scope).words(config)
    left_out = [word for word in words if word not in general]
    if all(word.startswith("-D") and word[2:].split("=")[0] not in config for word in left_out):
        return join([word for word in words if word in general], "posix")
    return None


def _stored(overview: Overview, warnings: list[str]) -> Iterator["dispatch.Rule"]:
    for one in (overview, *overview.peers):
        if one.configs and one.portfolio.rule:
            warnings += [_UNCONFIRMED] * (one.verdict.kind == "unconfirmed")
            yield dispatch.Rule.from_json(one.portfolio.rule)
        else:
            why = one.outdated or one.refuted or "It has no result yet."
            warnings.append(f"This leaves out {one.search.device.name}. {why}")


def _fitted(findings: Findings, warnings: list[str]) -> Iterator["dispatch.Rule"]:
    """Each run on one problem and device gives its winner."""
    with database.reading(findings.db) as connection:
        searches = queries.searches(connection)
    study = findings.study_file and load_study(findings.study_file, findings.db)
    spec = study.spec if study else findings.spec  # A constraint may have been added since the run.
    latest: dict[str, dict[Config, Findings]] = {}
    for search in (findings.search, *searches):
        own = latest.setdefault(search.device.name, {})
        is_alike = search.problem.keys() == findings.search.problem.keys()
        if (
            is_alike
            and Config(search.problem) not in own
            and (not study or is_current(study, search))
        ):
            own[Config(search.problem)] = findings_of(findings.db, search.fingerprint)
    for device, own in latest.items():
        if won := {p: one.verdict.best.config for p, one in own.items() if one.verdict.best}:
            scope = own[next(iter(won))].search.device.scope
            rows = [_row(problem, one, won.values()) for problem, one in own.items()]
            rows = [row for row in rows if row.costs]
            validity = dispatch.Validity(spec.constraints, spec.conditions, scope)
            yield dispatch.fit(rows, list(won.values()), validity, device)
    warnings.append(
        "Each of these configurations was checked only on its own problem. With [[problems]], "
        "they are checked on each other's, and on sizes between."
    )


def _row(problem: Config, findings: Findings, kept: Iterable[Config]) -> "dispatch.Row":
    """A problem without a winner still tells which of the others' winners have failed on it."""
    with findings.queries() as stored:
        trials = [trial for config in set(kept) if (trial := stored.find(config))]
    failed = (t.config for t in trials if t.status not in (None, Status.OK, Status.CUT_OFF))
    costs = dict.fromkeys(failed, dispatch.FAILED)
    if best := findings.verdict.best:
        return dispatch.Row(problem, {**costs, best.config: 1.0})
    return dispatch.Row(problem, costs)
