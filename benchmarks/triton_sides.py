"""What the comparisons with Triton's autotuner share. A side takes minutes, so it prints live."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import torch
import triton

from benchmarks.cold_process import CACHES

PEER_HELP = "a JSON file for the stock side's result; if it exists, that side is not tuned again"


def run_side(module: str, *arguments: object, caches: Path, result: Path) -> Any:
    """Runs a benchmark in a process of its own, which must write JSON to `result`."""
    command = [sys.executable, "-u", "-m", module, *map(str, arguments), "--result", str(result)]
    sys.stdout.flush()
    caches.mkdir(exist_ok=True)
    if subprocess.run(command, env=os.environ | dict.fromkeys(CACHES, str(caches))).returncode:
        sys.exit(f"{' '.join(command)} failed")
    return json.loads(result.read_text())


def machine() -> str:
    cores = len(os.sched_getaffinity(0))
    return f"{torch.cuda.get_device_name()} with Triton {triton.__version__} and {cores} cores"
