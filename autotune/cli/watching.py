"""Prints what `status --watch` sees: redrawn on a terminal, or else a line for each change."""

import json
import sys
import time
from collections.abc import Iterator
from itertools import groupby

from autotune.cli.printing import say, show, show_verdicts
from autotune.report.commands import Invocation
from autotune.report.findings import Findings
from autotune.report.objective import figures
from autotune.report.units import printable, span
from autotune.report.wording import summary, tried

_WAITING = "Waiting for the run to start."


def show_changes(readings: Iterator[Findings | None], study: Invocation, as_json: bool) -> None:
    last: list[Findings] = []

    def noted() -> Iterator[Findings | None]:
        for findings in readings:
            # A run's process outlives its last entry, and then looks like one that is starting.
            if findings or not last:
                last[:] = [findings] if findings else []
                yield findings

    if sys.stdout.isatty() and not as_json:
        _redraw(noted(), study)
    else:
        for text, _ in groupby(noted(), _as_json if as_json else _as_line):
            if text is None:
                say(_WAITING)
            elif text:
                show(text)
                sys.stdout.flush()
    if not as_json:
        show_verdicts(last, study, as_json)


def _as_json(findings: Findings | None) -> str | None:
    return json.dumps(findings.as_json()) if findings else None


def _as_line(findings: Findings | None) -> str | None:
    """A run that has ended gets no line, because its summary follows."""
    if findings is None:
        return None
    best, text = findings.verdict.best, tried(findings)
    if best:
        shown = figures(findings.goal, best.config, best.time_s, best.measurements)
        text += f"; leader {shown} {findings.changes.brief(best.config)}"
    return text if findings.state == "running" else ""


def _redraw(readings: Iterator[Findings | None], study: Invocation) -> None:
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    console = Console()
    with Live(console=console, transient=True, auto_refresh=False) as live:
        for findings in readings:
            text = _WAITING
            if findings:
                running = span(time.time() - findings.last_run.started_at)
                hint = f"the run has taken {running}; Ctrl-C stops watching, and the run goes on"
                text = summary(findings, study, console.width, hint)
            live.update(Text(printable(text)), refresh=True)
