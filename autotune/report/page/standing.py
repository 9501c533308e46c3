"""The top of the page: whether the study is finished, what to copy, and what to run next."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from autotune.errors import AutotuneError
from autotune.model import Config
from autotune.report import units, wording
from autotune.report.commands import Invocation, continuing
from autotune.report.findings import Findings
from autotune.report.next_step import next_step, other_results
from autotune.report.problems.overview import Overview
from autotune.report.problems.winner import winner_text
from autotune.report.winner import format_warnings
from autotune.store.faults import CALL_LABELS

_STOPS = {
    "running": "is still going on",
    "interrupted": "was interrupted",
    "killed": "was killed",
    "failed": "stopped with an error",
}


@dataclass(frozen=True)
class Copy:
    command: str
    """The command that prints the same text."""
    text: str
    warnings: Sequence[str] = ()
    """What that command would say about the text."""


class Standing:
    def __init__(self, findings: Findings, study: Invocation, so_far: str) -> None:
        """`so_far` says how far the search has come, as in "3 of 32 configurations"."""
        self._findings = findings
        verdict, is_stale, is_open = findings.verdict, findings.is_stale, findings.is_open
        self.is_unfinished = is_open and not (is_stale or findings.target.is_tuned_by_its_caller)
        self.is_confirmed = verdict.kind not in ("unconfirmed", "none")
        self.best_label = "winner" if self.is_confirmed else "leader"
        self.tone = "unfinished" if self.is_unfinished else verdict.kind
        self.headline = wording.sentence(findings)
        self.detail = ""
        if self.is_unfinished:
            self.detail = self._so_far(self.headline)
            self.headline = f"Unfinished: {_how_it_stopped(findings, so_far)}."
        has_more = self.is_unfinished or findings.widened
        goes_on = is_stale or (has_more and findings.state != "running")
        self.command = continuing(findings, study) if goes_on else None
        needs_step = is_stale or is_open or findings.left_out
        self.next_step = next_step(findings, study) if needs_step and not self.command else None
        self.copies = [] if self.has_only_baseline else _copies(findings)
        self.others = other_results(findings, study)
        best = None if is_stale or self.has_only_baseline else verdict.best
        self.files = list(findings.exports.files(best.config)) if best else []
        """Only their names are shown, because a config file may hold a password."""

    @property
    def has_only_baseline(self) -> bool:
        """Whether the baseline leads an unfinished search, which is no result at all."""
        findings, best = self._findings, self._findings.verdict.best
        configs: tuple[Config, ...] = (best.config,) if best else ()
        if isinstance(findings, Overview):
            configs = findings.configs
        return not self.is_confirmed and all(map(findings.changes.is_baseline, configs))

    def _so_far(self, sentence: str) -> str:
        findings, best = self._findings, self._findings.verdict.best
        if self.is_confirmed:
            return f"The last confirmed result still stands. {sentence}"
        if best is None and isinstance(findings, Overview):
            return "The run has not yet chosen the configurations to keep."
        if best is None:
            return "No configuration has passed every check so far."
        if self.has_only_baseline:
            return "So far, nothing has been found that beats the baseline."
        leader = f"So far, {findings.changes.brief(best.config)} leads"
        if isinstance(findings, Overview):
            leader = f"So far, the choice is {units.plural(len(findings.configs), 'configuration')}"
        gain = best.speedup and f", and looks {best.speedup:.2f} times as good as the baseline"
        return f"{leader}{gain or ''}. That rests on the search alone, and may not hold."


def _how_it_stopped(findings: Findings, so_far: str) -> str:
    state = findings.state
    if state == "done":
        return f"the search stopped after {so_far}, and no race has confirmed its leader"
    if "compare" in findings.last_run.settings:
        return f"a comparison {_STOPS[state]}"
    if state == "running":
        return f"the run {_STOPS[state]}, and has come to {so_far}"
    lacks_race = findings.verdict.kind == "unconfirmed" and state != "failed"
    before = ", before any result was confirmed" * lacks_race
    return f"the run {_STOPS[state]} after {so_far}{before}"


def _copies(findings: Findings) -> list[Copy]:
    """These come from the exports themselves, so that the two cannot differ."""
    texts = {}
    for format in ("cmdline", "env"):
        with suppress(AutotuneError):  # There is no winner, or this format cannot hold it.
            texts[format] = winner_text(findings, format, None).removesuffix("\n")
    best = findings.verdict.best
    if not (best and texts):
        return []
    is_call = findings.search.label in CALL_LABELS
    command = "result.export()" if is_call else "autotune export"
    copies = [Copy(command, texts.get("cmdline", ""), format_warnings(findings, "cmdline"))]
    variables = texts.get("env", "") if findings.exports.environment(best.config) else ""
    if not all(line in copies[0].text for line in variables.splitlines()):
        copies.append(Copy("autotune export --format env", variables))
    return [copy for copy in copies if copy.text]
