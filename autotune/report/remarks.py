"""The warnings of a result: what has happened to it since its run, and what that run noticed."""

from typing import TYPE_CHECKING

from autotune.model import Status
from autotune.report.commands import QUICK_LABEL
from autotune.report.quick_wording import check_advice, for_quick
from autotune.store.faults import CALL_LABELS

if TYPE_CHECKING:
    from autotune.report.findings import Findings


def warnings_of(findings: "Findings") -> list[str]:
    verdict, search = findings.verdict, findings.search
    own, advice = [*verdict.last_run_warnings, *verdict.warnings], _lack_of_rivals(findings)
    if search.label == QUICK_LABEL:
        advice = check_advice(search.study, findings.counts.get(Status.WRONG, 0)) or advice
        own = list(map(for_quick, own))
    for point in verdict.front:
        others = set(point.last_run_warnings) - set(verdict.last_run_warnings)
        own += [f"{point.finalist.config}, on the front: {text}" for text in sorted(others)]
    left_out = findings.left_out and f"The run left this problem out: {findings.left_out}"
    first = (
        findings.outdated,
        findings.refuted,
        left_out,
        findings.widened and findings.widened.warning,
    )
    failure = [f"The last run stopped: {findings.last_run.ending}"] * (findings.state == "failed")
    return [findings.worded(text) for text in (*first, *failure, *advice, *own) if text]


def _lack_of_rivals(findings: "Findings") -> list[str]:
    """Keeping the baseline would otherwise seem to say that it is the fastest."""
    counts = findings.counts
    is_alone = counts.get(Status.OK) == 1 < sum(counts.values()) and not counts.get(Status.CUT_OFF)
    if findings.verdict.kind != "baseline" or not is_alone:
        return []
    where = "`trials()`" if findings.search.label in CALL_LABELS else "`autotune trials`"
    return [
        f"Every other configuration that was tried was rejected, so the baseline had no rival. "
        f"{where} gives the reasons."
    ]
