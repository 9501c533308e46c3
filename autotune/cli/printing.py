"""Results go to stdout, and everything else to stderr."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from autotune.report.units import printable

if TYPE_CHECKING:
    from autotune.report.findings import Findings


def show(text: str) -> None:
    print(printable(text))


def say(text: str) -> None:
    with suppress(OSError):  # the terminal may be gone
        print(printable(text), file=sys.stderr, flush=True)


def show_verdict(findings: "Findings", study: str, db: Path | None, as_json: bool) -> None:
    from autotune.report.summary import invocation, summary

    if as_json:
        print(json.dumps(findings.as_json()))
    else:
        show(summary(findings, invocation(study, db)))


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        say("Interrupted. Every finished trial is stored; the same command resumes.")
        raise
