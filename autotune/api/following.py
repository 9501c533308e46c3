"""Follows a run by reading its database, without getting in its way."""

import os
import time
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path

import psutil

from autotune.api.loading import load_study
from autotune.api.problems.reading import find_overview
from autotune.api.reading import find, findings_of, fitting, names_database
from autotune.errors import AutotuneError
from autotune.model import Value
from autotune.report.findings import Findings
from autotune.store import database, queries

INTERVAL_S = 0.5
MAX_CPU_SHARE = 0.01
"""A database that is slow to read is read less often, because the run's timings would suffer."""
GRACE_S = 10.0
"""With nothing stored and no run in sight, this is how long one may take to be started."""
_PROGRAMS = ("python", "autotune")


def follow(
    study: str, db: Path | None, device: str | None, problem: Mapping[str, Value]
) -> Iterator[Findings | None]:
    """Yields None while a run is awaited, then what the run has found so far, and last its end.

    Only the last is compared with the study's files, since that may read gigabytes.
    """
    path = Path(db or study) if names_database(study) else load_study(study, db).database
    patience_ends = time.monotonic() + GRACE_S
    while True:
        cpu_s = time.process_time()
        findings = _stored(path, device, problem)
        if findings and findings.state == "running":
            yield findings
        elif _has_run_under_way(path) or (not path.exists() and time.monotonic() < patience_ends):
            yield None
        elif (last := find(study, db, device, problem)).state != "running":
            yield last
            return
        time.sleep(min(max(INTERVAL_S, (time.process_time() - cpu_s) / MAX_CPU_SHARE), 5.0))


def _stored(path: Path, device: str | None, problem: Mapping[str, Value]) -> Findings | None:
    """A run that is starting has stored nothing yet. Any other error shows in the last reading."""
    try:
        if overview := find_overview(path, None, device, problem):
            return overview
        with database.reading(path) as connection:
            latest, *_ = fitting(path, queries.searches(connection), device, problem)
        return findings_of(path, latest.fingerprint)
    except AutotuneError:
        return None


def _has_run_under_way(path: Path) -> bool:
    """A run shows in its database only once it has read its study and found its devices."""
    for process in psutil.process_iter(["cmdline", "cwd"]):
        words, folder = process.info["cmdline"] or [], process.info["cwd"]
        pairs = list(pairwise(part for word in words for part in word.split("=", 1)))
        starts = (Path(a).stem == "autotune" and b in ("run", "compare", "quick") for a, b in pairs)
        # A terminal multiplexer keeps the words of its first command long after that has ended.
        if folder and any(starts) and Path(words[0]).name.lower().startswith(_PROGRAMS):
            named = [after for before, after in pairs if before == "--db"]
            implied = [f"{word.removesuffix('.toml')}.sqlite" for word in words]
            paths = (os.path.realpath(Path(folder, name)) for name in named or implied)
            if os.path.realpath(path) in paths:
                return True
    return False
