"""Picks the words for a result: those for one problem, or those for several."""

from autotune.report import summary as single
from autotune.report.commands import Invocation
from autotune.report.findings import Findings
from autotune.report.problems import summary as several
from autotune.report.problems.overview import Overview


def summary(findings: Findings, study: Invocation, width: int | None = None, hint: str = "") -> str:
    if isinstance(findings, Overview):
        return several.summary(findings, study, width, hint)
    return single.summary(findings, study, width, hint)


def sentence(findings: Findings) -> str:
    if isinstance(findings, Overview):
        return several.sentence(findings)
    return single.sentence(findings)


def tried(findings: Findings) -> str:
    return several.tried(findings) if isinstance(findings, Overview) else single.tried(findings)
