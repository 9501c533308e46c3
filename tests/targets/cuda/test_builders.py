"""Studies as far as their builders take them, and what is said when something is missing."""

import os
import subprocess
import sys
from contextlib import closing

import pytest

from autotune.errors import DeviceError, StudyError
from autotune.model import Config
from autotune.targets.cuda import toolkit
from autotune.targets.cuda.driver import CUDA
from autotune.targets.device.plans import plan
from autotune.workers.build_pool import BuildPool
from autotune.workers.evaluator import Finished, Ready
from autotune.workers.supervisor import Supervisor

PLAIN = "__global__ void k(float *y) { y[0] = SIZE; }"


def built(builder, size):
    [launch] = plan(builder._assignment, builder._table, Config({"SIZE": size}), 0).launches
    return builder._programs.get(launch.compilation, alone=False, from_source=False)


def test_the_pool_builds_without_a_card_and_blames_only_what_fails(project, assignment_for):
    project.write("k.cu", f'{PLAIN}\nstatic_assert(SIZE != 3, "not three");')
    configs = [Config({"SIZE": size}) for size in range(8)]
    with Supervisor(CUDA) as supervisor:
        assignment = assignment_for(list(range(8)), work=supervisor.work)
        with closing(BuildPool(supervisor, assignment, builders=1)) as pool:
            pool.submit(configs, remaining=0)
            taken = [pool.take(wait_s=120) for _ in configs]
            pool.settle([])
        assert len(list(supervisor.work.glob("*.program"))) == 7
        assert len(list(supervisor.work.glob("*.shared.program"))) == 2
    [failed] = [one for one in taken if isinstance(one, Finished)]
    assert failed.config == configs[3]
    assert failed.outcome.reason.startswith("k.cu(2): error: static assertion failed")
    assert sum(isinstance(one, Ready) for one in taken) == 7


def test_the_tuner_hears_of_a_merged_build_before_it_is_loaded(project, builder_for, monkeypatch):
    """A driver that crashes while it loads one must not get a single configuration rejected."""
    project.write("k.cu", PLAIN)
    builder, events = builder_for([1, 2]), []
    builder.build([Config({"SIZE": size}) for size in (1, 2)], alone=False)
    monkeypatch.setattr(builder._watchdog, "uses_merged_build", lambda: events.append("told"))
    monkeypatch.setattr(builder._programs._compiler, "load", lambda _: events.append("loaded"))
    built(builder, 1)
    assert events == ["told", "loaded"]


def test_an_error_in_a_header_names_that_header(project, builder_for):
    project.write("inc/deep.cuh", "#pragma once\n__device__ absent_type x;")
    project.write("k.cu", f"#include <deep.cuh>\n{PLAIN}")
    [failure] = builder_for(keys='options = "-I inc"').build([Config({"SIZE": 64})], alone=True)
    assert failure.reason.startswith("deep.cuh(2): error")


def test_a_header_that_a_macro_names_is_tracked(project, builder_for):
    header = project.path / "size_64.cuh"
    header.write_bytes(b"// \xff caf\xe9\n#define WORDS 24\n")
    source = """
        #define TEXT(words) #words
        #define NAMED(size) TEXT(size_##size.cuh)
        #define HEADER(size) NAMED(size)
        #include HEADER(SIZE)
        __global__ void __launch_bounds__(WORDS) k(float *y) {}"""
    project.write("k.cu", source)
    builder = builder_for()
    assert built(builder, 64).program.kernels["k"].max_threads == 24
    assert builder._programs.headers == {str(header)}


def test_a_library_whose_headers_all_include_each_other_is_tracked(project, builder_for):
    for number in range(40):
        earlier = "".join(f"#include <lib/{n}.cuh>\n" for n in range(number))
        project.write(f"inc/lib/{number}.cuh", f"#pragma once\n{earlier}enum {{ N{number} = 64 }};")
    project.write(
        "k.cu", "#include <lib/39.cuh>\n__global__ void __launch_bounds__(N0) k(float*) {}"
    )
    builder = builder_for(keys='options = "-I inc"')
    assert built(builder, 64).program.kernels["k"].max_threads == 64
    assert len(builder._programs.headers) == 40


def test_a_launch_in_kernel_tuners_words_defines_its_macros(project, builder_for):
    bound = "kernel_tuner * block_size_x * block_size_y + grid_size_x"
    project.write("k.cu", f"__global__ void __launch_bounds__({bound}) k(float *y) {{}}")
    builder = builder_for(launch='kernel = "k", problem_size = 1000, grid_div_x = "SIZE"')
    assert built(builder, 64).program.kernels["k"].max_threads == 256 + 16


@pytest.mark.parametrize(
    ("launch", "keys", "message"),
    [
        ("block = 32", "", "give one of `grid`"),
        ("grid = 1, global = 32", "", "give one of `grid`"),
        ("grid = 1, block = 32, local = 32", "", "mean the same"),
        ("grid = 1, grid_div_x = 2", "", "divide a `problem_size`"),
        ("grid = [1, 1, 1, 1]", "", "three sizes at most"),
        ("grid = 1", 'constants.table = "y"', "`y` is not an input buffer"),
    ],
)
def test_a_mistake_in_the_table_is_named(project, assignment_for, launch, keys, message):
    project.write("k.cu", PLAIN)
    with pytest.raises(StudyError, match=message):
        assignment_for(launch=f'kernel = "k", {launch}', keys=keys)


@pytest.mark.parametrize(
    ("driver", "card", "message"),
    [
        (12040, 90, r"supports CUDA 12.4.*install a driver for CUDA 13, or an older compiler"),
        (13000, 60, r"capability is 6.0; install an older one with pip install .*==12"),
        (13000, 990, "install a newer one"),
    ],
)
def test_a_driver_or_card_that_does_not_fit_the_compiler_says_what_to_install(
    driver, card, message
):
    with pytest.raises(DeviceError, match=message):
        toolkit.require_toolkit(driver, card)


def test_without_the_extra_a_study_says_what_to_install(project, assignment_for):
    project.write("k.cu", PLAIN)
    assignment_for()
    project.write("hidden/cuda.py", "raise ImportError")
    path = os.pathsep.join([str(project.path / "hidden"), *sys.path])
    result = project.autotune("run", "study.toml", status=2, env={"PYTHONPATH": path})
    assert "pip install '.[cuda]'" in " ".join(result.stderr.split())


def test_other_targets_import_nothing_of_nvidia():
    code = """if True:
        import sys, autotune.cli, autotune.api.setup, autotune.workers.child
        import autotune.targets.opencl.backend, autotune.targets.command.target
        import autotune.targets.cuda.table
        print([name for name in sys.modules if name.split(".")[0] in ("cuda", "nvidia")])"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
