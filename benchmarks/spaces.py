"""How fast spaces are built, beside Kernel Tuner and pyATF, and how fast `auto` proposes.

    pip install kernel_tuner==1.5.0 pyatf
    python benchmarks/spaces.py

Times are CPU time, so that other work on the machine counts for less.
"""

import math
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from importlib.metadata import PackageNotFoundError, version
from statistics import fmean, median
from typing import Any

from autotune.model import Config, Observation, Status
from autotune.strategies import STRATEGIES, Brief
from autotune.study.constraint import from_expression
from autotune.study.expression import Expression
from autotune.study.space import Space

REPEATS = 5
PROPOSALS = 100

Definition = tuple[dict[str, list[int]], list[str]]

# GEMM and HOTSPOT are from the FAIR Benchmark Hub for Auto-Tuning (doi:10.5281/zenodo.15364124).
GEMM: Definition = (
    {
        "GEMMK": [0],
        **{name: [16, 32, 64, 128] for name in ("MWG", "NWG")},
        "KWG": [16, 32],
        **{name: [8, 16, 32] for name in ("MDIMC", "NDIMC", "MDIMA", "NDIMB")},
        "KWI": [2],
        **{name: [1, 2, 4, 8] for name in ("VWM", "VWN")},
        **{name: [0, 1] for name in ("STRM", "STRN", "SA", "SB")},
        "KREG": [1],
        "PRECISION": [32],
    },
    [
        "KWG % KWI == 0",
        "MWG % (MDIMC * VWM) == 0",
        "NWG % (NDIMC * VWN) == 0",
        "MWG % (MDIMA * VWM) == 0",
        "NWG % (NDIMB * VWN) == 0",
        "KWG % ((MDIMC * NDIMC)/MDIMA) == 0",
        "KWG % ((MDIMC * NDIMC)/NDIMB) == 0",
        "not (MWG == 128 and NWG == 128 and MDIMC == 8 and NDIMC == 8)",
    ],
)
HOTSPOT: Definition = (
    {
        "grid_width": [4096],
        "grid_height": [4096],
        "block_size_x": [1, 2, 4, 8, 16, *range(32, 1025, 32)],
        "block_size_y": [1, 2, 4, 8, 16, 32],
        "tile_size_x": list(range(1, 11)),
        "tile_size_y": list(range(1, 11)),
        "temporal_tiling_factor": list(range(1, 11)),
        "max_tfactor": [10],
        "loop_unroll_factor_t": list(range(1, 11)),
        "sh_power": [0, 1],
    },
    [
        "block_size_x*block_size_y >= 32",
        "temporal_tiling_factor % loop_unroll_factor_t == 0",
        "block_size_x*block_size_y <= 1024",
        "(block_size_x*tile_size_x + temporal_tiling_factor*2)"
        " * (block_size_y*tile_size_y + temporal_tiling_factor*2) * (2+sh_power) * 4 <= 49152",
    ],
)
# One chain of constraints ties all 30 parameters together, so no table can hold the space.
LARGE: Definition = (
    {f"p{i}": [1, 2, 4] if i < 18 else [1, 2] for i in range(30)},
    [f"p{i} * p{i + 1} <= 8" for i in range(29)] + [" + ".join(f"p{i}" for i in range(30)) + "<60"],
)


def make_space(definition: Definition) -> Space:
    parameters, rules = definition
    names = list(parameters)
    return Space(parameters, [from_expression(r, Expression(r), names, {}) for r in rules])


def with_autotune(definition: Definition) -> int:
    return make_space(definition).count.valid


def with_autotune_listed(definition: Definition) -> int:
    return sum(map(len, make_space(definition).chunks()))


def with_kernel_tuner(definition: Definition) -> int:
    from kernel_tuner.searchspace import Searchspace

    parameters, rules = definition
    return int(Searchspace(dict(parameters), list(rules), max_threads=1024).size)


def with_pyatf(definition: Definition) -> int:
    from pyatf import TP, Set
    from pyatf.search_space import SearchSpace

    parameters, rules = definition
    order = list(parameters)
    # pyATF takes one function for each parameter, over that parameter and earlier ones.
    by_last: dict[str, list[Expression]] = {}
    for rule in map(Expression, rules):
        by_last.setdefault(max(rule.names, key=order.index), []).append(rule)

    def function(joined: list[Expression]) -> Any:
        names = sorted({name for rule in joined for name in rule.names})
        return eval(f"lambda {', '.join(names)}: {' and '.join(f'({r.text})' for r in joined)}")

    tunables = [
        TP(name, Set(*values), function(by_last[name]) if name in by_last else None)
        for name, values in parameters.items()
    ]
    return int(SearchSpace(*tunables, verbosity=0).constrained_size)


def builders() -> Iterator[tuple[str, Callable[[Definition], int]]]:
    yield "autotune", with_autotune
    yield "autotune, listing every point", with_autotune_listed
    for package, build in [("kernel_tuner", with_kernel_tuner), ("pyatf", with_pyatf)]:
        try:
            yield f"{package} {version(package)}", build
        except PackageNotFoundError:
            print(f"{package} is not installed, and is left out", file=sys.stderr)


def compare_building() -> None:
    print(f"| median of {REPEATS} | gemm | hotspot |\n| --- | --- | --- |")
    for label, build in builders():
        cells = []
        for definition in (GEMM, HOTSPOT):
            valid = build(definition)  # not timed: it imports the package
            times = []
            for _ in range(REPEATS):
                start = time.process_time()
                build(definition)
                times.append(time.process_time() - start)
            cells.append(f"{median(times):.3f} s ({valid:,} valid)")
        print(f"| {label} | {' | '.join(cells)} |", flush=True)


def observe(config: Config) -> Observation:
    """A made-up cost, with a fifth failing so that both of the search's models have work."""
    logs = [math.log2(1 + float(value)) for value in config.values()]
    if sum(value * place for place, value in enumerate(logs)) % 1 < 0.2:
        return Observation(config, Status.LAUNCH_FAILED, None)
    waves = (math.sin(place + value * logs[place - 1]) for place, value in enumerate(logs))
    return Observation(config, Status.OK, math.exp(sum(waves) / 4))


def start_large() -> None:
    """Runs in a process of its own, so that the imports count."""
    space = make_space(LARGE)
    STRATEGIES["auto"](Brief(space, trials=200)).ask(1)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{space.raw_size:.1e} combinations of {len(space.names)} parameters, about "
        f"{space.count.valid:.1e} valid: first proposal {time.process_time():.2f} s after "
        f"Python started, in {megabytes:.0f} MB\n"
    )


def time_proposals() -> None:
    print(f"\n| {PROPOSALS} proposals | at trial | median | mean | slowest | a batch of 24 |")
    print("| --- | --- | --- | --- | --- | --- |")
    for label, definition in [("gemm", GEMM), ("hotspot", HOTSPOT), ("30 parameters", LARGE)]:
        brief = Brief(make_space(definition), trials=10_000)
        for trials in (200, 5000):
            strategy = STRATEGIES["auto"](brief)
            for config in STRATEGIES["random"](brief).ask(trials - PROPOSALS // 2):
                strategy.tell(observe(config))
            times = []
            for count in [1] * PROPOSALS + [24]:
                start = time.process_time()
                configs = strategy.ask(count)
                times.append((time.process_time() - start) * 1000)
                for config in configs:
                    strategy.tell(observe(config))
            batch = times.pop()
            cells = " | ".join(
                f"{t:.1f} ms" for t in (median(times), fmean(times), max(times), batch)
            )
            print(f"| {label} | {trials:,} | {cells} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:] == ["--start-large"]:
        start_large()
    else:
        subprocess.run([sys.executable, __file__, "--start-large"], check=True)
        compare_building()
        time_proposals()
