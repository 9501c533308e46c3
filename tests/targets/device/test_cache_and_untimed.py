"""A cold cache, and launches that are not timed."""

from dataclasses import replace

import pytest

from autotune.errors import StudyError
from autotune.targets.device.cache import cache_bytes

SOURCE = """
__kernel void prepare(__global float *to, __global const float *x) {
    to[get_global_id(0)] = x[get_global_id(0)] + 1;
}
__kernel void twice(__global float *to, __global const float *x) {
    to[get_global_id(0)] = 2 * x[get_global_id(0)];
}
__kernel void finish(__global float *to, __global const float *x) {
    to[get_global_id(0)] = P * x[get_global_id(0)];
}"""
STUDY = """
[parameters]
P = [1, 2]
[opencl]
source = "k.cl"
reference = "reference.py:right"
buffers.x = { dtype = "float32", shape = 64 }
buffers.a = { dtype = "float32", shape = 64, role = "scratch" }
buffers.b = { dtype = "float32", shape = 64, role = "scratch" }
buffers.y = { dtype = "float32", shape = 64, role = "output" }
launches = [
    { kernel = "prepare", global = 64, args = ["a", "x"], timed = false },
    { kernel = "twice", global = 32, args = ["b", "a"] },
    { kernel = "twice", global = 64, args = ["b", "a"] },
    { kernel = "finish", global = 64, args = ["y", "b"], timed = false },
]
"""


@pytest.fixture(autouse=True)
def _files(project):
    project.write("k.cl", SOURCE)
    project.write("reference.py", "def right(x): return {'y': 2 * (x + 1)}")


@pytest.mark.parametrize("cache", ["warm", "cold"])
def test_untimed_launches_are_checked_but_do_not_count(worker_for, cpu, cache):
    small_cache = replace(cpu, type="cpu", limits={**cpu.limits, "global_mem_cache_size": 2**16})
    worker = worker_for(f'{STUDY}cache = "{cache}"', small_cache)
    outcome = worker.first({"P": 1})
    sample = outcome.timed[0]
    kernels = {key: s for key, s in sample.measurements.items() if key.startswith("kernel:")}
    assert kernels == {"kernel:twice": pytest.approx(sample.time_s)}
    assert (outcome.warnings, outcome.notes) == ((), ())
    assert worker.measure({"P": 2}).status == "wrong"


def test_some_launch_must_be_timed(worker_for):
    with pytest.raises(StudyError, match="no launch is timed"):
        worker_for(STUDY.replace('"a"] }', '"a"], timed = false }')).first({"P": 1})


@pytest.mark.parametrize(("size", "remarks"), [(2**16, 1), (512, 0)])
def test_data_that_fits_in_the_cache_is_pointed_out(worker_for, cpu, size, remarks):
    device = replace(cpu, type="cpu", limits={**cpu.limits, "global_mem_cache_size": size})
    notes = worker_for(STUDY, device).first({"P": 1}).notes
    assert ['cache = "cold"' in note for note in notes] == [True] * remarks


def test_a_cards_cache_is_estimated_where_opencl_reports_a_smaller_one(cpu):
    """These are an H100's figures, whose L2 cache holds 50 MiB."""
    limits = {"global_mem_cache_size": 4_325_376, "global_mem_size": 85_017_493_504}
    assert 25 * 2**20 < cache_bytes(replace(cpu, type="gpu", limits=limits)) < 100 * 2**20
    told = {**limits, "l2_cache_size": 50 * 2**20}
    assert cache_bytes(replace(cpu, type="gpu", limits=told)) == 50 * 2**20
