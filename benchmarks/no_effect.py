"""How often the real tuner lists a parameter under `no_effect`, rightly and wrongly.

    python -m benchmarks.no_effect [--studies 1000] [--noises NAME...]

The parameter `tested` has two values, and `other` has four that lie 3% apart. An effect of 1% is
the smallest that must not be listed, and so is the hardest case.
"""

import argparse
import math
import random
import tempfile
from pathlib import Path
from statistics import fmean

from autotune.model import Request
from benchmarks.noises import NOISES
from benchmarks.simulation import Machine

STUDY = {
    "parameters": {"tested": [0, 1], "other": [0, 1, 2, 3]},
    "baseline": {"tested": 1, "other": 3},
}


def is_listed(seed: int, effect: float, noise: str, scale: float) -> bool:
    draw = NOISES[noise](random.Random(seed))

    def program(request: Request) -> float:
        tested, other = int(request.config["tested"]), int(request.config["other"])
        return 0.02 * (1 + effect * tested) * (1 + 0.03 * other) * math.exp(min(scale * draw(), 3))

    with tempfile.TemporaryDirectory() as folder:
        findings = Machine(program).tune(Path(folder) / "study.sqlite", STUDY, "auto", seed=seed)
    return "tested" in findings.verdict.no_effect


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--noises", nargs="+", choices=NOISES, default=list(NOISES))
    parser.add_argument("--scale", type=float, default=0.005, help="the size of the noise")
    arguments = parser.parse_args()
    print("| noise | listed with an effect of 1% | listed with none |")
    for noise in arguments.noises:
        shares = (
            fmean(is_listed(s, effect, noise, arguments.scale) for s in range(arguments.studies))
            for effect in (0.01, 0.0)
        )
        print("|", " | ".join([noise, *(f"{share:.1%}" for share in shares)]), "|", flush=True)


if __name__ == "__main__":
    main()
