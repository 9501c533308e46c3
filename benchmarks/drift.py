"""Whether the true best still wins when the machine is five times slower for a third of a search.

    python -m benchmarks.drift [--studies 200] [--configurations 120]

The best is 3% ahead of the next, the rest take up to twice as long, and noise is 0.5%. The slow
stretch starts anywhere. In half of the studies it slows each configuration by a factor of its own,
between 4 and 6.
"""

import argparse
import random
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from autotune.model import Request
from benchmarks.simulation import Machine

RUN_S = 100.0
SLOWDOWN = 5.0


@dataclass(frozen=True)
class Night:
    right: bool
    lowest_seen_right: bool
    warned: bool
    watch_share: float
    runs: int


def night(seed: int, size: int, slowdown: float = SLOWDOWN) -> Night:
    rng = random.Random(seed)
    times = [RUN_S * rng.uniform(1.03, 2.0) for _ in range(size)]
    best, second = rng.sample(range(1, size), 2)
    times[best], times[second] = RUN_S, RUN_S * 1.03
    start = rng.randrange(1, size - size // 3 + 1)
    factors = [slowdown + seed % 2 * rng.uniform(-1, 1) * (slowdown > 1) for _ in times]
    first_seen: dict[int, float] = {}

    def program(request: Request) -> float:
        k = int(request.config["k"])
        slow = start <= len(first_seen) < start + size // 3
        seconds = times[k] * (factors[k] if slow else 1) * rng.gauss(1, 0.005)
        first_seen.setdefault(k, seconds)
        return seconds

    machine = Machine(program)
    study = {"parameters": {"k": list(range(size))}, "baseline": {"k": 0}}
    with tempfile.TemporaryDirectory() as folder:
        findings = machine.tune(Path(folder) / "night.sqlite", study, seed=seed)
        with findings.queries() as stored:
            watched_s = sum(s["time_s"] for s in stored.samples() if s["stage"] == "watch")
    assert findings.verdict.best
    return Night(
        right=findings.verdict.best.config["k"] == best,
        lowest_seen_right=min(first_seen, key=first_seen.__getitem__) == best,
        warned=any("speed shifted" in warning for warning in findings.warnings),
        watch_share=watched_s / machine.now,
        runs=len(machine.calls),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--configurations", type=int, default=120)
    arguments = parser.parse_args()
    nights = [night(seed, arguments.configurations) for seed in range(arguments.studies)]
    print(f"the true best wins in {fmean(n.right for n in nights):.1%}")
    print(
        f"the lowest time seen is the true best in {fmean(n.lowest_seen_right for n in nights):.1%}"
    )
    print(f"the shift is reported in {fmean(n.warned for n in nights):.1%}")
    print(f"the drift monitor takes {fmean(n.watch_share for n in nights):.1%} of the time")
    steady = [night(seed, arguments.configurations, slowdown=1) for seed in range(20)]
    print(f"and {fmean(n.watch_share for n in steady):.1%} on a steady machine")
    print(f"{fmean(n.runs for n in nights):.0f} runs for {arguments.configurations} configurations")


if __name__ == "__main__":
    main()
