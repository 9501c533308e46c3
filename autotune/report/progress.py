"""The progress bar on stderr; into a file or a pipe, a plain line now and then."""

import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Self

from autotune.model import Status
from autotune.report.call_wording import for_call
from autotune.report.changes import Changes
from autotune.report.commands import QUICK_LABEL
from autotune.report.objective import figures
from autotune.report.quick_wording import for_quick
from autotune.report.units import printable, span
from autotune.store.faults import CALL_LABELS
from autotune.tuning.progress import Progress

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live

LINE_EVERY_S = 15.0


class ProgressDisplay:
    def __init__(self) -> None:
        self._live: Live | None = None
        self._progress: Progress | None = None
        self._since = (time.monotonic(), 0)
        self._updated = self._printed = time.monotonic()

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.live import Live

            console = Console(stderr=True)
            self._live = Live(console=console, transient=True, get_renderable=self._draw)
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            with suppress(OSError):
                self._live.stop()

    def note(self, text: str) -> None:
        if self._progress and self._progress.case.study.label == QUICK_LABEL:
            text = for_quick(text)
        elif self._progress and self._progress.case.study.label in CALL_LABELS:
            text = for_call(text, self._progress.case.study.data)
        with suppress(OSError):  # the terminal may have been closed under a night's run
            print(printable(text), file=sys.stderr, flush=True)

    def update(self, progress: Progress) -> None:
        self._updated = now = time.monotonic()
        stage = progress.phase.split()[0]
        new = self._progress is None or stage != self._progress.phase.split()[0]
        if new:
            self._since = now, progress.done
        self._progress = progress
        if not self._live and (new or now - self._printed > LINE_EVERY_S):
            self._printed = now
            self.note("; ".join(filter(None, self._lines(progress))))

    def _lines(self, progress: Progress) -> tuple[str, str]:
        """Where the run stands, and who leads."""
        count = f" {progress.done:,}" * bool(progress.done or progress.total)
        parts = [progress.phase + count + (f" of {progress.total:,}" if progress.total else "")]
        counts = progress.counts.items()
        rejected = [f"{n:,} {status}" for status, n in counts if n and status is not Status.OK]
        parts += rejected
        if (left_s := self._left_s(progress)) is not None:
            parts.append(f"{span(left_s)} left")
        return ", ".join(parts), printable(_leading(progress))

    def _left_s(self, progress: Progress) -> float | None:
        started, first = self._since
        guesses = [] if progress.left_s is None else [progress.left_s]
        if progress.total and progress.done > first:
            each_s = (self._updated - started) / (progress.done - first)
            guesses.append(each_s * (progress.total - progress.done))
        return min(guesses) - (time.monotonic() - self._updated) if guesses else None

    def _draw(self) -> "RenderableType":
        from rich.console import Group
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        progress = self._progress
        if progress is None:
            return Text("starting")
        state, leader = self._lines(progress)
        row = Table.grid(padding=(0, 1))
        row.add_row(ProgressBar(progress.total, progress.done, width=24), Text(state))
        return Group(row, Text(leader, no_wrap=True, overflow="ellipsis"))


def _leading(progress: Progress) -> str:
    leader, case = progress.leader, progress.case
    if leader is None:
        return ""
    shown = figures(case.goal, leader.config, leader.summary["time_s"], leader.summary)
    return f"leader {shown} {Changes(case.spec, case.parameters, case.device).brief(leader.config)}"
