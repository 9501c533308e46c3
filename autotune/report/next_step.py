"""What to type after a verdict."""

from pathlib import Path
from typing import TYPE_CHECKING

from autotune.formats.quoting import first_word, for_prompt
from autotune.store.faults import CALL_LABELS

if TYPE_CHECKING:
    from autotune.report.findings import Findings

QUICK_LABEL = "autotune quick"
"""The label of a study that was typed as one line, and so has no file to name."""


def invocation(study: str, db: Path | None, device: int | None = None) -> str:
    flags = {"--db": db, "--device": device}
    given = [word for flag, value in flags.items() if value is not None for word in (flag, value)]
    return for_prompt([study, *map(str, given)])


def next_step(findings: "Findings", study: str) -> str:
    """`study` is how the user named it, with any `--db`."""
    if "triton" in findings.search.study:
        return _after_triton(findings, study)
    tried, valid = sum(findings.counts.values()), findings.search.space["valid"]
    is_quick = findings.search.label == QUICK_LABEL
    is_call = findings.search.label in CALL_LABELS
    if findings.state == "running":
        return f"the run goes on; `autotune status {study} --watch` follows it"
    stale = findings.outdated or findings.refuted
    if stale or findings.state != "done" or findings.verdict.kind == "unconfirmed":
        way = "brings it up to date" if stale else "goes on from here"
        if is_call:
            unless = ", without confirm=False," * (not findings.last_run.settings.get("confirm"))
            return f"the same call of `{findings.search.label}` with this `db`{unless} {way}"
        if is_quick:
            unless = ", without --no-confirm," * (not findings.last_run.settings.get("confirm"))
            return f"the same `{QUICK_LABEL}` line{unless} {way}"
        return f"`autotune run {_runnable(findings, study)}` {way}"
    if findings.verdict.best is None:
        return f"`autotune trials {study}` gives the reason for each rejection"
    budget = "`trials`" if is_call else "--trials"
    more = f"; a higher {budget} searches further" if tried < valid else ""
    if is_quick:
        return f"`autotune trials {study}` lists the trials, --save FILE writes a study file{more}"
    saving = f"`autotune export {study} -o FILE` saves it"
    if findings.exports.files(findings.verdict.best.config):
        saving = f"`autotune export {study} --format files -o DIR` writes its files"
    if findings.verdict.front[1:]:
        saving = f"`autotune export {study} --where EXPR` chooses from the front"
    return f"{saving}, `autotune report {study}` explains it{more}"


def _after_triton(findings: "Findings", study: str) -> str:
    """Only a call of the kernel tunes it, and its database holds many kernels and keys."""
    settings = [f"{name}={value}" for name, value in findings.search.problem.items()]
    key = for_prompt([word for setting in settings for word in ("--set", setting)])
    if findings.verdict.best is None:
        return f"the kernel's next call tunes it again; `autotune trials {study} {key}` says why"
    return f"`autotune report {study} {key}` explains it"


def _runnable(findings: "Findings", study: str) -> str:
    """`run` needs the study, where the user may have named only its database."""
    named = Path(first_word(study))
    return invocation(findings.search.label, named) if named.absolute() == findings.db else study
