"""What a database holds for one device and problem."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autotune.api.exporting import export
from autotune.api.reading import find, with_later_faults
from autotune.model import Value
from autotune.report.findings import Findings
from autotune.report.problems.overview import Overview
from autotune.report.units import plural

if TYPE_CHECKING:
    import pandas as pd


class Result:
    """The verdict as it stood when this was made. Only autotune's functions make one."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings

    def __repr__(self) -> str:
        if self.time_s is None:
            return f"<Result none: {' '.join(self.warnings)}>"
        speedup = f", speed-up {self.speedup:.3g}" if self.speedup else ""
        what = self.config or f"{len(self.to_dict()['configs'])} configurations"
        warnings = f", {plural(len(self.warnings), 'warning')} in .warnings" * bool(self.warnings)
        return f"<Result {self.verdict}: {what}, {self.time_s:.4g} s{speedup}{warnings}>"

    @property
    def verdict(self) -> str:
        """`winner`, `tie`, `baseline`, `unconfirmed` or `none`."""
        return self._findings.verdict.kind

    @property
    def config(self) -> dict[str, Value] | None:
        """The best configuration; None if the verdict is `none`, or several serve the problems."""
        findings, best = self._findings, self._findings.verdict.best
        is_one = not isinstance(findings, Overview) or len(findings.configs) == 1
        return dict(best.config) if best and is_one else None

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

    def trials(self) -> "pd.DataFrame":
        """A row for each finished trial that the database now holds, in the order tried."""
        from autotune.report.frames import trial_frame

        return trial_frame(self._findings)

    def samples(self) -> "pd.DataFrame":
        """A row for each run behind those trials, with warm-ups and runs on the checks."""
        from autotune.report.frames import sample_frame

        return sample_frame(self._findings)

    def export(
        self,
        path: str | Path | None = None,
        *,
        format: str = "cmdline",
        quoting: str | None = None,
        where: str | None = None,
    ) -> str:
        """Returns the text, and writes it to `path` if one is given.

        The format `optuna` needs a path, and returns the storage's URL. `quoting` names who reads
        a command line: `posix`, `windows`, `boinc` or `plain`. It is this machine's by default.
        With several objectives, `where` takes the first point of the front that satisfies it.
        """
        findings = with_later_faults(self._findings)
        return export(findings, format, None if path is None else Path(path), quoting, where).text

    def report(self, path: str | Path) -> Path:
        """Writes the page that `autotune report` writes, and returns its path."""
        from autotune.api.reporting import write_report

        write_report(with_later_faults(self._findings), Path(path))
        return Path(path)


def open_result(
    study: str | Path,
    *,
    db: str | Path | None = None,
    device: str | int | None = None,
    problem: Mapping[str, Value] | None = None,
) -> Result:
    """The result last run in a study's database, or in a database given in its place.

    `device` and `problem` choose another. This works while a run is writing.
    """
    return Result(find(study, db, device, problem))
