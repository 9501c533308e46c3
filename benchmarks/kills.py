"""Sends kill -9 to the tuner or a worker at random moments, and counts what that costs.

    python -m benchmarks.kills [--kills 200] [--scenes NAME...]

It does so during the search and during the race, of a program and of a kernel. A trial or a timing
is finished once a reader can see it in the database. After that it must stay there, a finished
trial must not be screened again, and a race must go on and not start afresh.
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

from benchmarks import equal_kernels

RUN = [sys.executable, "-m", "autotune", "run", "study.toml", "--strategy", "exhaustive"]
PROGRAM = '#!/bin/sh\nsleep 0.005\necho "took $1 answer 42"\n'
PROGRAM_STUDY = """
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
# Equals never settle to a margin of zero, so such a race lasts for as long as it is given.
ENDLESS_RACE = "[search]\nmargin = 0.0\ntime = '1h'\n"
SCENES = ("program search", "program race", "kernel search", "kernel race")


@dataclass
class Tally:
    tuner_kills: int = 0
    worker_kills: int = 0
    trials: int = 0
    timings: int = 0
    lost: int = 0
    """Trials and timings."""
    repeated: int = 0
    """Finished trials that were screened again without a change in the machine's speed."""
    restarted_races: int = 0
    strays: int = 0
    corrupt: int = 0
    blamed: int = 0
    """Trials rejected for anything but having been under way at two deaths of the tuner."""


def write_scene(folder: Path, scene: str) -> None:
    if scene.startswith("program"):
        (folder / "app").write_text(PROGRAM)
        (folder / "app").chmod(0o755)
        study = PROGRAM_STUDY
        if scene == "program race":  # Its wall time is the same for every k.
            study = study.replace("100000", "8").replace("time = {", "# {")
    else:
        equal_kernels.write_study(folder)
        study = equal_kernels.STUDY.replace(
            "max = 7", "max = 7" if "race" in scene else "max = 9999"
        )
    (folder / "study.toml").write_text(study + ENDLESS_RACE * ("race" in scene))


def query(folder: Path, sql: str) -> list[tuple]:
    if not (folder / "study.sqlite").exists():
        return []
    with closing(sqlite3.connect(folder / "study.sqlite", timeout=60)) as connection:
        is_made = connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]
        return connection.execute(sql).fetchall() if is_made else []


def finished(folder: Path) -> set[tuple]:
    trials = query(folder, "SELECT 'trial', id, config FROM trials WHERE status IS NOT NULL")
    return {*trials, *query(folder, "SELECT 'timing', id, time_s FROM samples")}


def timings(folder: Path, stage: str) -> int:
    rows = query(folder, f"SELECT count(*) FROM samples WHERE stage = '{stage}'")
    return rows[0][0] if rows else 0


def marked(mark: str) -> list[psutil.Process]:
    everything = psutil.process_iter(["environ"])
    return [p for p in everything if (p.info["environ"] or {}).get("KILLS_MARK") == mark]


def survivors(mark: str) -> list[psutil.Process]:
    """Those that are still there after 20 s. One look can miss a process that is just starting."""
    deadline, empty_looks = time.monotonic() + 20, 0
    while empty_looks < 3 and time.monotonic() < deadline:
        empty_looks = 0 if marked(mark) else empty_looks + 1
        time.sleep(0.05)
    return marked(mark)


def start(folder: Path, stage: str | None, mark: str = "") -> "subprocess.Popen[bytes]":
    """Returns once the tuner has stored a timing of this stage, if one is given."""
    before, environment = timings(folder, stage or ""), {**os.environ, "KILLS_MARK": mark}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    tuner = subprocess.Popen([*RUN, "--device", "cpu"], cwd=folder, env=environment, **quiet)
    while stage and timings(folder, stage) == before and tuner.poll() is None:
        time.sleep(0.05)
    return tuner


def torture(folder: Path, scene: str, kills: int, seed: int) -> Tally:
    rng, tally, mark = random.Random(seed), Tally(), uuid.uuid4().hex
    write_scene(folder, scene)
    stage = "confirm" if "race" in scene else "search"
    while tally.tuner_kills + tally.worker_kills < kills:
        known = finished(folder)
        # A quarter of the kills land anywhere in the start-up, and the rest in the stage itself.
        tuner = start(folder, stage if rng.random() < 0.75 else None, mark)
        time.sleep(rng.uniform(0, 1))
        while rng.random() < 0.5 and tally.tuner_kills + tally.worker_kills < kills - 1:
            for worker in psutil.Process(tuner.pid).children():
                with suppress(psutil.NoSuchProcess):
                    worker.kill()
                    tally.worker_kills += 1
            time.sleep(rng.uniform(0, 1))
        known |= finished(folder)
        assert tuner.poll() is None, "the tuner stopped on its own"
        tuner.kill()
        tuner.wait()
        tally.tuner_kills += 1
        tally.strays += len(left := survivors(mark))
        for process in left:
            print("    left behind:", process, flush=True)
        tally.lost += len(known - finished(folder))
        tally.corrupt += query(folder, "PRAGMA integrity_check") not in ([], [("ok",)])
    kinds = [kind for kind, *_ in finished(folder)]
    tally.trials, tally.timings = kinds.count("trial"), kinds.count("timing")
    tally.repeated = screened_again(folder)
    tally.restarted_races = len(query(folder, "SELECT id FROM races")[1:])
    tally.blamed = len(query(folder, "SELECT id FROM trials WHERE status != 'ok' AND deaths < 2"))
    return tally


def screened_again(folder: Path) -> int:
    """The drift monitor rightly has trials screened again after a shift, and contenders are too."""
    shifts = "SELECT run_id, pace != lag(pace, 1, 1.0) OVER (ORDER BY id) FROM readings"
    shifted = [run for run, has_shifted in query(folder, shifts) if has_shifted]
    runs = """
        SELECT json_group_array(DISTINCT run_id) FROM samples JOIN trials ON trials.id = trial_id
        WHERE stage = 'search' AND NOT quiet GROUP BY trial_id
    """
    spans = [(min(own), max(own)) for own in (json.loads(row[0]) for row in query(folder, runs))]
    return sum(a < b and not any(a <= run <= b for run in shifted) for a, b in spans)


def seconds_to_stop(folder: Path, scene: str, number: signal.Signals) -> float:
    """From the signal to the exit, in the middle of what `torture` has left."""
    tuner = start(folder, "confirm" if "race" in scene else "search")
    started = time.perf_counter()
    tuner.send_signal(number)
    assert tuner.wait() == 130
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200, help="in all, shared among the scenes")
    parser.add_argument("--scenes", nargs="+", choices=SCENES, default=SCENES)
    arguments = parser.parse_args()
    for scene in arguments.scenes:
        with tempfile.TemporaryDirectory() as folder:
            print(scene, torture(Path(folder), scene, arguments.kills // len(arguments.scenes), 0))
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                seconds = seconds_to_stop(Path(folder), scene, number)
                print(f"    {number.name} stops it in {seconds:.2f} s", flush=True)


if __name__ == "__main__":
    main()
