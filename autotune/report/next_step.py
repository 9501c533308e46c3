"""What to type after a verdict."""

import math

from autotune.report.commands import QUICK_LABEL, Invocation, continuing, has_file
from autotune.report.findings import Findings
from autotune.store.faults import CALL_LABELS


def next_step(findings: Findings, study: Invocation) -> str:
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
            return f"the same call of `{findings.search.label}`{unless} {way}, if it has a `db`"
        if is_quick:
            unless = ", without --no-confirm," * (not findings.last_run.settings.get("confirm"))
            return f"the same `{QUICK_LABEL}` line{unless} {way}"
        return f"`{continuing(findings, study)}` {way}"
    if findings.left_out:
        return f"once the cause is mended, `{continuing(findings, study)}` tries this problem again"
    if findings.widened and has_file(findings):
        return f"`{continuing(findings, study)}` searches the wider space, and keeps these trials"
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


def _what_searches_further(findings: Findings, is_call: bool) -> str:
    """Names the budget that ended the search, if configurations are left."""
    tried, settings = sum(findings.counts.values()), findings.last_run.settings
    if not findings.untried:
        return ""
    is_timed = settings.get("time") or settings.get("until") or findings.spec.search.time
    name = "time" if is_timed and tried < (settings.get("trials") or math.inf) else "trials"
    budget = f"`{name}`" if is_call else f"--{name}"
    return f"; {'more' if name == 'time' else 'a higher'} {budget} searches further"


def _after_triton(findings: Findings, study: Invocation) -> str:
    """Only a call of the kernel tunes it, and its database holds many kernels and keys."""
    key = study.of_problem(findings.search.problem)
    if findings.verdict.best is None:
        return f"the kernel's next call tunes it again; `autotune trials {key}` says why"
    return f"`autotune report {key}` explains it"


def other_results(findings: Findings, study: Invocation) -> str:
    """Says that a page is about one result of several, if it is."""
    if not findings.others:
        return ""
    if findings.target.is_tuned_by_its_caller:
        return (
            f"This is about the key that was tuned last. `autotune status {study}` lists all "
            f"{findings.others + 1:,} keys, and `--set` chooses one."
        )
    return (
        f"This is the latest of {findings.others + 1:,} results for different problems or devices. "
        "`--set` and `--device` choose another."
    )
