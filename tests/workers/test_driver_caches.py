"""PoCL's cache is damaged in each way that it can be, and no configuration is blamed."""

import os
import shutil
import subprocess

import pytest

from tests.conftest import Project
from tests.targets.device.faulty import evaluator_of, measure

KERNEL = """
__kernel void prepare(__global float *z, __global const float *x) {
    z[get_global_id(0)] = x[get_global_id(0)];
}
__kernel void twice(__global float *y, __global const float *z) {
    y[get_global_id(0)] = FACTOR * z[get_global_id(0)];
}"""
STUDY = """
[parameters]
FACTOR = ["2", "2.0f", "3"]
[baseline]
FACTOR = "2"
[opencl]
source = "k.cl"
reference = "baseline"
cache = "warm"
buffers.x = { dtype = "float32", shape = 64 }
buffers.y = { dtype = "float32", shape = 64, role = "output" }
buffers.z = { dtype = "float32", shape = 64, role = "scratch" }
launches = [
    { kernel = "prepare", args = ["z", "x"], global = 64, local = 16, timed = false },
    { kernel = "twice", args = ["y", "z"], global = 64, local = 16 },
]"""
STATUSES = {"2": "ok", "2.0f": "ok", "3": "wrong"}


def measure_all(study, factors=STATUSES):
    """The statuses, and all the warnings."""
    with evaluator_of(study) as evaluator:
        outcomes = {factor: measure(evaluator, FACTOR=factor) for factor in factors}
    warnings = [warning for outcome in outcomes.values() for warning in outcome.warnings]
    return {factor: outcome.status for factor, outcome in outcomes.items()}, warnings


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    """A study, a sound cache of its kernels, and the entries that only FACTOR = 2.0f reads."""
    home = Project(tmp_path_factory.mktemp("filled"), "")
    home.write("k.cl", KERNEL)
    study, cache = home.write("study.toml", STUDY), home.path / "cache"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POCL_CACHE_DIR", str(cache))
        measure_all(study, ["2", "3"])
        others = set(cache.glob("*/*"))
        assert measure_all(study) == (STATUSES, [])
    (own,) = set(cache.glob("*/*")) - others
    return study, cache, own.relative_to(cache)


@pytest.fixture
def cache(filled, tmp_path, monkeypatch):
    monkeypatch.setenv("POCL_CACHE_DIR", str(tmp_path / "cache"))
    return shutil.copytree(filled[1], tmp_path / "cache")


@pytest.mark.parametrize(
    ("files", "size"),
    [
        ("**/*.so", 2000),
        ("**/program.bc", 0),
        ("{own}/program.bc", 0),
        ("{own}/program.bc", 700),
    ],
)
def test_an_entry_that_was_cut_short_is_compiled_again(filled, cache, files, size):
    study, _, own = filled
    for file in cache.glob(files.format(own=own)):
        os.truncate(file, size)
    statuses, warnings = measure_all(study)
    assert statuses == STATUSES
    assert len(warnings) == 1
    assert f"PoCL's kernel cache, {cache}, holds code that is damaged" in warnings[0]


def test_a_kernel_is_not_taken_for_another(filled, cache):
    """In place of a kernel whose library is empty, PoCL 7 runs an earlier one of the same name."""
    study, _, own = filled
    (library,) = (cache / own).rglob("twice.so")
    os.truncate(library, 0)
    statuses, warnings = measure_all(study)
    assert statuses == STATUSES
    assert "holds code that is damaged" in warnings[0]


def test_a_run_survives_code_for_another_processor(filled, cache, project):
    """Each library is replaced by one with an instruction that no processor has."""
    source = project.write("trap.c", "__attribute__((constructor)) void f() { __builtin_trap(); }")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", "trap.so"], check=True)
    libraries = [shutil.copy("trap.so", library) for library in cache.rglob("*.so")]
    project.write("k.cl", KERNEL)
    project.write("study.toml", STUDY)

    run = project.autotune("run", "study.toml", "--device", "cpu", "--no-confirm")

    assert "compiled for another processor" in " ".join((run.stdout + run.stderr).split())
    assert {f: trial["status"] for f, trial in project.trials("FACTOR").items()} == STATUSES
    trap = (project.path / "trap.so").read_bytes()
    assert all(library.read_bytes() == trap for library in libraries)


def test_a_check_that_did_not_run_has_not_passed(filled, cache):
    """PoCL 7 skips a kernel whose library has been emptied since the run began."""
    with evaluator_of(filled[0]) as evaluator:
        for library in cache.rglob("differs_float32.so"):
            os.truncate(library, 0)
        outcome = measure(evaluator, FACTOR="3")
    assert outcome.status == "wrong"
    assert "holds code that is damaged" in outcome.warnings[0]


def test_a_cache_that_cannot_be_written_is_done_without(filled, monkeypatch):
    study = filled[0]
    monkeypatch.setenv("POCL_CACHE_DIR", str(study / "cache"))
    statuses, (warning,) = measure_all(study, ["2"])
    assert statuses == {"2": "ok"}
    assert "cannot be written (Not a directory)" in warning
