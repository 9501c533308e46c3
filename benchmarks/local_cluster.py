"""A Dask scheduler and workers as separate processes, all bound to 127.0.0.1."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from distributed import Client

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def local_cluster(
    size: int, environment: Mapping[str, str] | None = None
) -> Iterator[tuple[str, list[subprocess.Popen[bytes]]]]:
    """Yields the scheduler's address and the workers, once they have all joined."""
    processes = []

    def start(role: str, *flags: str) -> None:
        argv = [sys.executable, "-m", f"distributed.cli.dask_{role}", *LOOPBACK, *flags]
        own = {**os.environ, **(environment or {})}
        processes.append(subprocess.Popen(argv, cwd=folder, env=own, stderr=subprocess.DEVNULL))

    with tempfile.TemporaryDirectory() as folder:
        card = Path(folder) / "scheduler.json"
        try:
            start("scheduler", "--port", "0", "--scheduler-file", str(card))
            for _ in range(size):
                start("worker", "--scheduler-file", str(card), "--nthreads", "1", "--no-nanny")
            while not (card.exists() and card.read_text().endswith("}")):
                assert processes[0].poll() is None, "the scheduler did not start"
                time.sleep(0.1)
            address = json.loads(card.read_text())["address"]
            with Client(address) as client:
                client.wait_for_workers(size, timeout=120)
            yield address, processes[1:]
        finally:
            for process in processes:
                process.kill()
                process.wait()
