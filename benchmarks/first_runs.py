"""What it costs to look for slow first runs, and whether the true best wins in spite of them.

    python -m benchmarks.first_runs [--studies 1]

A simulated program has 1,000 configurations of three parameters. Their times lie between one and
two and a half times the best, one in fifty hangs, and noise is 1%. The baseline is cached already.
"""

import argparse
import random
import tempfile
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import fmean

from autotune.model import Request
from benchmarks.simulation import Machine

NIGHTS = {"20 ms": (0.02, 600.0), "5 s": (5.0, 8 * 3600.0), "17 min": (1020.0, 8 * 3600.0)}
"""The time of a run, and the budget."""
VALUES = range(10)
HANGS = 0.02


@dataclass(frozen=True)
class Night:
    regret: float
    """The winner's true time over the best of those that were tried."""
    lost_s: float
    """The search's time in repeats of a first run, and in waiting past a cut-off."""
    total_s: float


def night(seed: int, run_s: float, budget_s: float, compile_s: float, warmup: int | None) -> Night:
    rng = random.Random(seed)
    times = {
        key: run_s * (1e6 if any(key) and rng.random() < HANGS else rng.uniform(1, 2.5))
        for key in product(VALUES, repeat=3)
    }
    times[0, 0, 0] = 1.3 * run_s
    tried, compiled, lost_s = set(), {(0, 0, 0)}, 0.0

    def program(request: Request) -> float:
        nonlocal lost_s
        key = tuple(request.config.values())
        seconds = times[key] * rng.gauss(1, 0.01) + compile_s * (key not in compiled)
        limit_s = min(request.cut_off_s or request.timeout_s, request.timeout_s)
        if key not in tried and request.cut_off_s:
            lost_s += max(min(seconds, limit_s) - limit_s + request.warm_up.patience_s, 0.0)
        elif request.cut_off_s:
            lost_s += min(seconds, limit_s)
        if key not in compiled and compile_s < limit_s:
            compiled.add(key)
            machine.files += compile_s > 0
        tried.add(key)
        return seconds

    machine = Machine(program)
    study = {
        "parameters": {name: list(VALUES) for name in "abc"},
        "baseline": dict.fromkeys("abc", 0),
        "command": {} if warmup is None else {"warmup": warmup},
    }
    with tempfile.TemporaryDirectory() as folder:
        findings = machine.tune(
            Path(folder) / "night.sqlite", study, "random", seed=seed, time=budget_s
        )
    assert findings.verdict.best
    best_s = times[tuple(findings.verdict.best.config.values())]
    return Night(best_s / min(map(times.__getitem__, tried)), lost_s, machine.now)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1)
    seeds = range(parser.parse_args().studies)
    for name, (run_s, budget_s) in NIGHTS.items():
        steady = [night(seed, run_s, budget_s, 0.0, None) for seed in seeds]
        lost_s, total_s = fmean(n.lost_s for n in steady), fmean(n.total_s for n in steady)
        print(
            f"{name}, no compiling: {lost_s:.0f} s lost of {total_s:.0f} s, within {budget_s:.0f} s"
        )
        for compile_s in (0.3 * run_s, min(100 * run_s, 1200.0)):
            regrets = [
                fmean(night(seed, run_s, budget_s, compile_s, warmup).regret for seed in seeds)
                for warmup in (None, 0)
            ]
            print(
                f"{name}, compiling for {compile_s:g} s: the winner is {regrets[0] - 1:.1%} behind "
                f"the best that was tried, and {regrets[1] - 1:.1%} with warmup = 0"
            )


if __name__ == "__main__":
    main()
