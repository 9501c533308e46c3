"""Removes the temporary folder that a run's workers share."""

import shutil
import stat
import sys
from contextlib import suppress
from pathlib import Path

IN_USE = "in-use.lock"
"""The tuner locks this file. A folder in which it is not locked has been abandoned."""


def remove_work_folder(work: Path) -> None:
    shutil.rmtree(work, ignore_errors=True)
    if sys.platform == "win32":
        # Windows removes neither a read-only file nor an open one, such as a worker's own log.
        # If anything stays, the unlocked file tells the next run to remove it.
        with suppress(OSError):
            for path in work.rglob("*"):
                path.chmod(stat.S_IWRITE)
        shutil.rmtree(work, ignore_errors=True)
        with suppress(OSError):
            (work / IN_USE).touch()
