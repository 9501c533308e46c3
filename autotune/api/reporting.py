"""Writes the HTML report."""

from pathlib import Path

from autotune.api.exporting import check_output
from autotune.formats.files import write_file
from autotune.report.commands import Invocation
from autotune.report.findings import Findings
from autotune.report.page import GENERATOR, page


def write_report(findings: Findings, path: Path, study: Invocation | None = None) -> Path | None:
    """`study` is how a command line named it. Returns where the file's old content was kept."""
    check_output(path)
    return write_file(path, page(findings, study), backup=not _is_report(path))


def _is_report(path: Path) -> bool:
    """An earlier report is replaced without a copy, or each morning would leave one."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return f'<meta name="generator" content="{GENERATOR}">'.encode() in file.read(1000)
