"""What a database holds for one device and problem."""

from pathlib import Path
from typing import Any

from autotune.errors import AutotuneError, suggestion
from autotune.formats.files import check_writable, write_file
from autotune.model import Value
from autotune.report.findings import Findings
from autotune.report.winner import WINNER_FORMATS


def check_export(format: str, path: Path | None) -> None:
    """Refuses what can be refused before anything is measured or read."""
    if format not in WINNER_FORMATS:
        raise AutotuneError(f"unknown format `{format}`; {suggestion(format, WINNER_FORMATS)}")
    if path is not None:
        check_writable(path)


def render(findings: Findings, format: str) -> str:
    return WINNER_FORMATS[format](findings)


class Result:
    """The verdict as it stood when this was made. `run` and `open_result` make one."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings

    def __repr__(self) -> str:
        return f"<Result {self.verdict}: {self.config}>"

    @property
    def verdict(self) -> str:
        """`winner`, `tie`, `baseline`, `unconfirmed` or `none`."""
        return self._findings.verdict.kind

    @property
    def config(self) -> dict[str, Value] | None:
        """The best configuration; None if the verdict is `none`."""
        best = self._findings.verdict.best
        return dict(best.config) if best else None

    @property
    def time_s(self) -> float | None:
        best = self._findings.verdict.best
        return best.time_s if best else None

    @property
    def speedup(self) -> float | None:
        """Over the baseline; None without one."""
        best = self._findings.verdict.best
        return best.speedup if best else None

    @property
    def warnings(self) -> list[str]:
        return self._findings.warnings

    def to_dict(self) -> dict[str, Any]:
        """What `autotune status --json` prints."""
        return self._findings.as_json()

    def export(self, path: str | Path | None = None, *, format: str = "cmdline") -> str:
        """Returns the text, and writes it to `path` if one is given."""
        check_export(format, None if path is None else Path(path))
        text = render(self._findings, format)
        if path is not None:
            write_file(Path(path), text)
        return text
