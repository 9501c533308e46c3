"""Results go to stdout, and everything else to stderr."""

import json
import shutil
import sys
from collections.abc import Iterator, Sequence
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


def show_verdicts(
    results: Sequence["Findings"],
    study: str,
    db: Path | None,
    as_json: bool,
    set_: Sequence[str] | None = None,
) -> None:
    """There are several if a run had several models of device; the JSON is then the last one's."""
    from autotune.report.next_step import invocation
    from autotune.report.wording import summary

    if as_json:
        each = [findings.as_json() for findings in results]
        print(json.dumps(each[-1] | ({"devices": each} if len(each) > 1 else {})))
        return
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    for findings in results:
        device = findings.search.device.index if len(results) > 1 else None
        # With [[problems]], a reading command needs --set again. A further run repeats its own.
        goes_on = findings.is_open or findings.is_stale or findings.left_out
        chosen = set_ if set_ and findings.spec.problems and not goes_on else ()
        show(summary(findings, invocation(study, db, device, chosen), width))


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        say("Interrupted. Every finished trial is stored; the same command resumes.")
        raise
