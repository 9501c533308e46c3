"""The top of the page: whether the study is finished, what to copy, and what to run next."""

from contextlib import suppress
from dataclasses import dataclass

from autotune.errors import AutotuneError
from autotune.model import Config
from autotune.report import units, wording
from autotune.report.commands import Invocation, continuing
from autotune.report.findings import Findings
from autotune.report.next_step import next_step
from autotune.report.problems.overview import Overview
from autotune.report.problems.winner import winner_text
from autotune.store.faults import CALL_LABELS

_STOPS = {
    "running": "the run is still going on, and has come to {}",
    "interrupted": "the run was interrupted after {}",
    "killed": "the run was killed after {}",
    "failed": "the run stopped with an error after {}",
    "done": "the search stopped after {}, and no race has confirmed its leader",
}


@dataclass(frozen=True)
class Copy:
    command: str
    """The command that prints the same text."""
    text: str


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
            stop = _STOPS[findings.state].format(so_far)
            lacks_race = verdict.kind == "unconfirmed" and findings.state in (
                "interrupted",
                "killed",
            )
            self.headline = f"Unfinished: {stop}{', before any result was confirmed' * lacks_race}."
        goes_on = is_stale or (self.is_unfinished and findings.state != "running")
        self.command = continuing(findings, study) if goes_on else None
        needs_step = is_stale or is_open
        self.next_step = next_step(findings, study) if needs_step and not self.command else None
        self.copies = [] if self.has_only_baseline else _copies(findings)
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
        if best is None:
            return "No configuration has passed every check so far."
        if self.has_only_baseline:
            return "So far, nothing has been found that beats the baseline."
        leader = f"So far, {findings.changes.brief(best.config)} leads"
        if isinstance(findings, Overview):
            leader = f"So far, the choice is {units.plural(len(findings.configs), 'configuration')}"
        gain = best.speedup and f", and looks {best.speedup:.2f} times as good as the baseline"
        return f"{leader}{gain or ''}. That rests on the search alone, and may not hold."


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
    copies = [Copy("result.export()" if is_call else "autotune export", texts.get("cmdline", ""))]
    variables = texts.get("env", "") if findings.exports.environment(best.config) else ""
    if not all(line in copies[0].text for line in variables.splitlines()):
        copies.append(Copy("autotune export --format env", variables))
    return [copy for copy in copies if copy.text]
