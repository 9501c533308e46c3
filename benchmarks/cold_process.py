"""Runs one side of a comparison in a process of its own, with empty caches."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from typing import Any

CACHES = ("CUDA_CACHE_PATH", "POCL_CACHE_DIR", "TRITON_CACHE_DIR", "XDG_CACHE_HOME")


def cold_run(argv: Sequence[str]) -> tuple[float, Any]:
    """The wall time of a process, and the JSON on its last line."""
    with tempfile.TemporaryDirectory() as empty:
        places = dict.fromkeys(CACHES, empty)
        started = time.perf_counter()
        done = subprocess.run(argv, env=os.environ | places, capture_output=True, text=True)
        wall_s = time.perf_counter() - started
    if done.returncode:
        sys.exit(f"{' '.join(argv)} failed:\n{done.stderr[-3000:]}")
    return wall_s, json.loads(done.stdout.splitlines()[-1])
