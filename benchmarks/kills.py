"""Sends kill -9 to the tuner or a worker at random moments, and counts what that costs.

    python -m benchmarks.kills [--kills 200]

The program logs each of its runs. A trial is finished once a reader can see it in the database;
after that it must stay there and, while the search goes on, never run again.
"""

import argparse
import json
import os
import random
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

RUN = [sys.executable, "-m", "autotune", "run", "study.toml", "--strategy", "exhaustive"]
PROGRAM = '#!/bin/sh\necho "$1" >> "$RUNS"\nsleep 0.005\necho "took $1 answer 42"\n'
STUDY = """
[parameters]
k = { min = 1, max = 100000 }
[baseline]
k = 1
[command]
program = ["./app"]
flags = ["{k}"]
time = { pattern = 'took (\\d+)' }
[[command.expect]]
pattern = 'answer (\\d+)'
"""


@dataclass
class Tally:
    tuner_kills: int = 0
    worker_kills: int = 0
    trials: int = 0
    lost: int = 0
    repeated: int = 0
    strays: int = 0
    corrupt: int = 0
    blamed: int = 0
    """Trials rejected for anything but having been under way at two deaths of the tuner."""


def query(database: Path, sql: str) -> list[tuple]:
    if not database.exists():
        return []
    with closing(sqlite3.connect(database, timeout=60)) as connection:
        return connection.execute(sql).fetchall()


def finished(database: Path) -> set[int]:
    rows = query(database, "SELECT config FROM trials WHERE status IS NOT NULL")
    return {json.loads(config)["k"] for (config,) in rows}


def marked(mark: str) -> list[psutil.Process]:
    everything = psutil.process_iter(["environ"])
    return [p for p in everything if (p.info["environ"] or {}).get("KILLS_MARK") == mark]


def torture(folder: Path, kills: int, seed: int) -> Tally:
    rng, tally, mark = random.Random(seed), Tally(), uuid.uuid4().hex
    database, log = folder / "study.sqlite", folder / "runs.log"
    (folder / "study.toml").write_text(STUDY)
    (folder / "app").write_text(PROGRAM)
    (folder / "app").chmod(0o755)
    environment = {**os.environ, "RUNS": str(log), "KILLS_MARK": mark}
    while tally.tuner_kills + tally.worker_kills < kills:
        known = finished(database)
        log.write_text("")
        tuner = subprocess.Popen(RUN, cwd=folder, env=environment, stderr=subprocess.DEVNULL)
        # A quarter of the kills land anywhere in the start-up, and the rest in the search.
        if rng.random() < 0.75:
            while not log.stat().st_size and tuner.poll() is None:
                time.sleep(0.01)
        time.sleep(rng.uniform(0, 1))
        while rng.random() < 0.5 and tally.tuner_kills + tally.worker_kills < kills - 1:
            for worker in psutil.Process(tuner.pid).children():
                with suppress(psutil.NoSuchProcess):
                    worker.kill()
                    tally.worker_kills += 1
            time.sleep(rng.uniform(0, 1))
        seen = finished(database) if log.stat().st_size else known
        assert tuner.poll() is None, "the tuner stopped on its own"
        tuner.kill()
        tuner.wait()
        tally.tuner_kills += 1
        deadline = time.monotonic() + 20
        while marked(mark) and time.monotonic() < deadline:
            time.sleep(0.02)
        tally.strays += len(marked(mark))
        tally.lost += len((known | seen) - finished(database))
        # The baseline is the drift monitor's control, so it does run again.
        tally.repeated += len(known.intersection(map(int, log.read_text().split())) - {1})
        tally.corrupt += query(database, "PRAGMA integrity_check") not in ([], [("ok",)])
    tally.trials = len(finished(database))
    tally.blamed = len(query(database, "SELECT id FROM trials WHERE status != 'ok' AND deaths < 2"))
    return tally


def seconds_to_stop(folder: Path, number: signal.Signals) -> float:
    """From the signal to the exit, in the middle of the search that `torture` has left."""
    log = folder / "runs.log"
    log.write_text("")
    environment = {**os.environ, "RUNS": str(log)}
    tuner = subprocess.Popen(RUN, cwd=folder, env=environment, stderr=subprocess.DEVNULL)
    while log.stat().st_size < 100:
        time.sleep(0.01)
    started = time.perf_counter()
    tuner.send_signal(number)
    assert tuner.wait() == 130
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    with tempfile.TemporaryDirectory() as folder:
        print(torture(Path(folder), parser.parse_args().kills, seed=0))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            print(f"{number.name} stops it in {seconds_to_stop(Path(folder), number):.2f} s")


if __name__ == "__main__":
    main()
