"""Results go to stdout, and everything else to stderr."""

import json
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from autotune.report.units import printable

if TYPE_CHECKING:
    from autotune.report.commands import Invocation
    from autotune.report.findings import Findings


def show(text: str) -> None:
    print(printable(text))


def say(text: str) -> None:
    with suppress(OSError):  # the terminal may be gone
        print(printable(text), file=sys.stderr, flush=True)


def show_verdicts(results: Sequence["Findings"], study: "Invocation", as_json: bool) -> None:
    """There are several if a run had several models of device; the JSON is then the last one's."""
    from autotune.report.wording import summary

    if as_json:
        each = [findings.as_json() for findings in results]
        print(json.dumps(each[-1] | ({"devices": each} if len(each) > 1 else {})))
        return
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    for findings in results:
        own = replace(study, device=findings.search.device.index) if len(results) > 1 else study
        show(summary(findings, own, width))


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        say("Interrupted. Every finished trial is stored; the same command resumes.")
        raise
