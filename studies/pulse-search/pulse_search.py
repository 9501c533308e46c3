"""Searches a synthetic work unit for dispersed pulses, and writes them to pulse.out.

This program has the shape and the switches of AstroPulse's OpenCL application. It is no SETI@home
client and reads none of its files.
"""

import argparse
import statistics
import sys
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

import numpy as np
import pulses
import pyopencl as cl
import reference
import work_unit
from launcher import Pipeline, open_device
from plan import Plan
from survey import CAPACITY, Survey

SOURCES = [
    Path(__file__).parent / "../../kernels/fft.cl",
    Path(__file__).parent / "../../kernels/dedisperse.cl",
    Path(__file__).parent / "../../kernels/single_pulses.cl",
    Path(__file__).parent / "../../kernels/fold.cl",
]


def main(argv: Sequence[str]) -> None:
    options = read_options(argv)
    survey = Survey.of(vars(options))
    if options.reference:
        found = reference.search(survey, work_unit.record(survey))
    else:
        plan = plan_from(options, survey)
        pipeline = prepare(open_device(options.device), plan)
        # The first search also pays for the driver's lazy compiling and allocating.
        times = [search(pipeline) for _ in range(1 + max(options.repeat, 1))][1:]
        found = results(pipeline)
        print(f"search time: {statistics.median(times) * 1e3:.4f} ms")
    pulses.write(found, Path("pulse.out"))
    repetitive = sum(period > 0 for _, period, _, _ in found)
    print(f"single pulses: {len(found) - repetitive}\nrepetitive pulses: {repetitive}")


def read_options(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("-cmdline", type=Path, metavar="FILE", help="switches on one line; those given here win")
    add("-unroll", type=int, default=5, help="chunks per kernel call")
    add("-ffa_block", type=int, default=1024, help="trial periods folded per call")
    add("-ffa_block_fetch", type=int, default=512, help="periods per call of the fetch kernel")
    shape = "work-group shape of kernel K: 1 is fetch, 2 is compare"
    add("-tune", type=int, nargs=4, action="append", default=[], metavar=(*"KXYZ",), help=shape)
    radices = "global radix, local radix and work-group size"
    add("-oclFFT_plan", type=int, nargs=3, default=[64, 8, 256], metavar=(*"ABC",), help=radices)
    add("-device", type=int, help="its number in `autotune devices`")
    add("-repeat", type=int, default=5, help="searches to take the median time of")
    add("-reference", action="store_true", help="search with numpy in double precision instead")
    for field in fields(Survey):
        add(f"-{field.name}", type=int, default=field.default, help="default %(default)s")
    stored = parser.parse_args(argv).cmdline
    return parser.parse_args([*(stored.read_text().split() if stored else []), *argv])


def plan_from(options: argparse.Namespace, survey: Survey) -> Plan:
    shapes = {1: [64, 2, 1], 2: [64, 1, 1]} | {kernel: shape for kernel, *shape in options.tune}
    if len(shapes) > 2 or shapes[1][2] != 1 or shapes[2][1:] != [1, 1]:
        raise ValueError("-tune takes `1 X Y 1` for the fetch kernel or `2 X 1 1` for compare")
    blocks = options.unroll, options.ffa_block, options.ffa_block_fetch
    return Plan(survey, *blocks, *shapes[1][:2], shapes[2][0], *options.oclFFT_plan)


def prepare(queue: cl.CommandQueue, plan: Plan) -> Pipeline:
    arrays = {
        "samples": work_unit.record(plan.survey),
        "single_thresholds": plan.survey.single_thresholds,
        "folded_thresholds": plan.survey.folded_thresholds,
        "count": np.zeros(1, np.uint32),
        "places": np.zeros((CAPACITY, 4), np.uint32),
        "powers": np.zeros(CAPACITY, np.float32),
    }
    return Pipeline(queue, SOURCES, plan.described(), arrays)


def search(pipeline: Pipeline) -> float:
    pipeline.restore("count")
    return pipeline.run()


def results(pipeline: Pipeline) -> pulses.Pulses:
    return pulses.from_buffers({n: pipeline.read(n) for n in ("count", "places", "powers")})


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except (ValueError, OSError, cl.Error) as error:
        sys.exit(f"pulse_search.py: {error}")
