"""Keeps track of the files that builds and runs read, and stops the run if one of them changes."""

import math
import time
from dataclasses import replace
from pathlib import Path

from autotune.errors import StudyError
from autotune.model import Outcome
from autotune.store.journal import Journal
from autotune.study import fingerprint
from autotune.study.case import Case
from autotune.study.tracked import TrackedFile


class FileMonitor:
    def __init__(self, case: Case, journal: Journal, local: bool) -> None:
        """Unless the measuring is `local`, the files are another machine's and cannot be read."""
        self._case = case
        self._folder = case.study.folder
        self._journal = journal
        self._local = local
        stored = journal.files() if local else []
        self._written = {file.locate(self._folder) for file in stored if file.digest is None}
        self._tracked = {file.locate(self._folder): file for file in stored if case.tracks(file)}
        self._runs = journal.runs()
        self._is_first = True

    def notice(self, outcome: Outcome, input: int) -> None:
        """Call this before an outcome is stored, so that none from after a change ever is."""
        if not self._local:
            return
        news = [self._stop_tracking(path) for path in sorted(outcome.written - self._written)]
        changed = []
        for path, file in self._tracked.items():
            now = file.today(self._folder)
            if now.digest != file.digest:
                changed.append(file.name)
            elif now.stamp != file.stamp:
                self._tracked[path] = now
                news.append(now)
        key = self._case.inputs[input].key if input else ""
        for path in sorted(outcome.read - self._written - self._tracked.keys()):
            file = TrackedFile.of(path, self._folder, key)
            if not self._case.tracks(file):
                continue
            if not self._was_changed_in_a_run(path):
                self._tracked[path] = file
                news.append(file)
            elif self._is_first and self._was_changed_in_a_run(path, only_this=True):
                changed.append(file.name)  # Nothing unwatched has run yet that could write it.
        self._is_first = False
        if changed:
            raise StudyError(
                f"{fingerprint.listing(changed)} changed during the run, so timings would not "
                "compare; run again. If it changes by itself and does not affect the results, list "
                "it under `untracked` in [search]"
            )
        self._journal.add_files(news)

    def _stop_tracking(self, path: str) -> TrackedFile:
        self._written.add(path)
        file = self._tracked.pop(path, None) or TrackedFile(path, str(self._folder), "", None)
        return replace(file, digest=None, stamp="")

    def _was_changed_in_a_run(self, path: str, *, only_this: bool = False) -> bool:
        """Timed runs are not watched, so such a file may be a cache that one of them wrote."""
        try:
            modified = Path(path).stat().st_mtime
        except OSError:
            return True
        later_starts = [*(run.started_at for run in self._runs[1:]), math.inf]
        spans = [
            (run.started_at, run.ended_at or min(later, time.time()))
            for run, later in zip(self._runs, later_starts, strict=True)
        ]
        return any(start < modified <= end for start, end in spans[-1 if only_this else 0 :])
