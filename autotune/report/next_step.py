"""What to type after a verdict."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from autotune.formats.quoting import first_word, for_prompt
from autotune.model import Config
from autotune.store.faults import CALL_LABELS

if TYPE_CHECKING:
    from autotune.report.findings import Findings

QUICK_LABEL = "autotune quick"
"""The label of a study that was typed as one line, and so has no file to name."""


def invocation(
    study: str, db: Path | None, device: int | None = None, assignments: Sequence[str] = ()
) -> str:
    flags = [("--db", db), ("--device", device), *(("--set", text) for text in assignments)]
    given = [word for flag, value in flags if value is not None for word in (flag, value)]
    return for_prompt([study, *map(str, given)])


def next_step(findings: "Findings", study: str) -> str:
    """`study` is how the user named it, with any `--db`."""
    if findings.target.is_tuned_by_its_caller:
        return _after_triton(findings, study)
    is_quick = findings.search.label == QUICK_LABEL
    is_call = findings.search.label in CALL_LABELS
    if findings.state == "running":
        return f"the run goes on; `autotune status {study} --watch` follows it"
    if findings.is_stale or findings.is_open:
        way = "brings it up to date" if findings.is_stale else "goes on from here"
        if is_call:
            unless = ", without confirm=False," * (not findings.last_run.settings.get("confirm"))
            return f"the same call of `{findings.search.label}` with this `db`{unless} {way}"
        if is_quick:
            unless = ", without --no-confirm," * (not findings.last_run.settings.get("confirm"))
            return f"the same `{QUICK_LABEL}` line{unless} {way}"
        return f"`{continuing(findings, study)}` {way}"
    if findings.left_out:
        return f"once that is mended, `{continuing(findings, study)}` tries this problem again"
    if findings.verdict.best is None:
        return f"`autotune trials {study}` gives the reason for each rejection"
    more = _what_searches_further(findings, is_call)
    if is_quick:
        return f"`autotune trials {study}` lists the trials, --save FILE writes a study file{more}"
    saving = f"`autotune export {study} -o FILE` saves it"
    if findings.exports.files(findings.verdict.best.config):
        saving = f"`autotune export {study} --format files -o DIR` writes its files"
    if findings.verdict.front[1:]:
        saving = f"`autotune export {study} --where EXPR` chooses from the front"
    return f"{saving}, `autotune report {study}` explains it{more}"


def _what_searches_further(findings: "Findings", is_call: bool) -> str:
    """Names the budget that ended the search, if configurations are left."""
    tried, settings = sum(findings.counts.values()), findings.last_run.settings
    if not findings.untried:
        return ""
    is_timed = settings.get("time") or settings.get("until") or findings.spec.search.time
    name = "time" if is_timed and tried < (settings.get("trials") or math.inf) else "trials"
    budget = f"`{name}`" if is_call else f"--{name}"
    return f"; {'more' if name == 'time' else 'a higher'} {budget} searches further"


def _after_triton(findings: "Findings", study: str) -> str:
    """Only a call of the kernel tunes it, and its database holds many kernels and keys."""
    settings = [f"{name}={value}" for name, value in findings.search.problem.items()]
    key = for_prompt([word for setting in settings for word in ("--set", setting)])
    if findings.verdict.best is None:
        return f"the kernel's next call tunes it again; `autotune trials {study} {key}` says why"
    return f"`autotune report {study} {key}` explains it"


def continuing(findings: "Findings", study: str) -> str | None:
    """The command that goes on with the last run. It leaves out `--until`, which may be past."""
    settings, table = findings.last_run.settings, findings.spec.search
    if line := settings.get("line"):
        return str(line)
    own = {"trials": table.trials_for(findings.search.device.type), "time": None}
    return _command(findings, "run", study, [*_strategy(findings), *_differing(settings, own)])


def searching_further(findings: "Findings", study: str, trials: int) -> str | None:
    return _command(findings, "run", study, [*_strategy(findings), "--trials", str(trials)])


def comparing(findings: "Findings", study: str, configs: Sequence[Config]) -> str | None:
    return _command(findings, "compare", study, list(map(str, configs)))


def default_invocation(findings: "Findings") -> str:
    """Names the study for a reader who has not named it on a command line."""
    label = findings.search.label
    if not has_file(findings):
        return invocation(str(findings.db), None)
    is_beside = Path(label).with_suffix(".sqlite").absolute() == findings.db
    return invocation(label, None if is_beside else findings.db)


def has_file(findings: "Findings") -> bool:
    labels = *CALL_LABELS, QUICK_LABEL
    return not (findings.search.label in labels or findings.target.is_tuned_by_its_caller)


def _strategy(findings: "Findings") -> list[str]:
    settings, table = findings.last_run.settings, findings.spec.search
    named = {} if settings.get("strategy") == "custom" else {"strategy": table.strategy}
    return _differing(settings, named | {"seed": table.seed})


def _differing(settings: Mapping[str, object], usual: Mapping[str, object]) -> list[str]:
    given = (name for name in usual if settings.get(name) not in (None, usual[name]))
    return [word for name in given for word in (f"--{name}", str(settings[name]))]


def _command(findings: "Findings", name: str, study: str, words: Sequence[str]) -> str | None:
    """These commands need the study's file, where the user may have named only its database."""
    if not has_file(findings):
        return None
    named = Path(first_word(study))
    if named.absolute() == findings.db:
        label = Path(findings.search.label)
        beside = named.with_name(label.name)  # The run may have been started in another folder.
        is_moved = beside.is_file() and not label.is_file()
        study = invocation(str(beside) if is_moved else findings.search.label, named)
    selection = findings.last_run.settings.get("selection", ())
    flags = [word for pair in selection if pair[0] not in study.split() for word in pair]
    return f"autotune {name} {study} {for_prompt([*flags, *words])}".strip()
