"""Results outlive the process, are shared between processes, and can be read like any other."""

import json
import os
import runpy
import sqlite3
import subprocess
import sys

import pytest
import torch
import triton

import autotune
from tests.triton_kernels.kernels import blocks, count_searches, double, doubled, grid, randn

PROGRAM = """
    import os, sys, time
    import torch, triton, triton.language as tl
    import autotune
    from tests.triton_kernels.kernels import doubled, randn

    seen = []

    def note(named):
        with open(f"launches-{os.getpid()}", "a") as file:
            print(named["BLOCK"], file=file)
        seen.append(named["BLOCK"])  # The first call of the hook is for compiling.
        if seen.count(1024) == 2 and os.path.exists("abort"):
            os._exit(9)

    FACTOR = tl.constexpr(2)

    @triton.jit
    def scaled(values):
        return values * FACTOR

    @autotune.triton([triton.Config({"BLOCK": b}, pre_hook=note) for b in (64, 256, 1024)], ["n"])
    @triton.jit
    def kernel(x, y, n, BLOCK: tl.constexpr):
        at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(y + at, scaled(tl.load(x + at, at < n)), at < n)

    def main(sizes):
        for n in sizes:
            assert torch.equal(doubled(kernel, randn(n)), FACTOR.value * randn(n))
            os.write(1, f"{n} {kernel.best_config.kwargs['BLOCK']}\\n".encode())
"""
RANKS = """
from multiprocessing import get_context
import autotune.api.triton.storing, scipy.special
torch.set_num_threads(1)
sizes = [1000, 900, 800, 700] * 3
ranks = [get_context("fork").Process(target=main, args=[sizes[r : r + 4]]) for r in range(8)]
for rank in ranks: rank.start()
for rank in ranks: rank.join()
sys.exit(any(rank.exitcode for rank in ranks))
"""


@pytest.fixture
def program(project, pytestconfig, monkeypatch):
    """Runs the program's source afresh, as a new process would, or else in a new process."""
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath), prepend=os.pathsep)
    project.write("program.py", PROGRAM)

    def run(statement=None, status=0):
        if statement is None:
            return runpy.run_path(str(project.path / "program.py"))["main"]([1000])
        command = [sys.executable, "-c", f"from program import *\n{statement}"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stdout

    return run


def launches(project):
    return sorted(len(file.read_text().split()) for file in project.path.glob("launches-*"))


def test_a_second_process_tunes_nothing_and_imports_little(program, project):
    program()
    heavy = "print({'sqlalchemy', 'pydantic', 'scipy'} & sys.modules.keys())"
    assert program(f"main([1000]); {heavy}").splitlines()[1] == "set()"
    assert launches(project)[0] == 1


def test_only_an_edit_that_changes_the_kernel_tunes_again(program, project, database):
    program()
    for old, new, searches in [
        ("FACTOR = ", "# The kernel moves down.\n\nFACTOR = ", 1),
        ("return values * FACTOR", "return values * FACTOR  # a remark", 1),
        ("return values * FACTOR", "return values * FACTOR * 1", 2),
        ("tl.constexpr(2)", "tl.constexpr(4.0)", 3),
        ("(64, 256, 1024)", "(64, 256, 512, 1024)", 4),
    ]:
        project.edit("program.py", old, new)
        program()
        assert count_searches(database) == searches


@pytest.mark.skipif(torch.cuda.is_available(), reason="a fork cannot share a card's context")
def test_eight_processes_at_once_tune_each_key_once_and_agree(program, database):
    lines = program(RANKS).splitlines()
    assert (len(lines), len(set(lines)), count_searches(database)) == (32, 4, 4)
    assert sqlite3.connect(database).execute("PRAGMA integrity_check").fetchone() == ("ok",)


def test_a_launch_that_ended_a_process_is_skipped_by_the_next(program, project, database):
    project.write("abort", "")
    program("main([1000])", status=9)
    (project.path / "abort").unlink()
    with pytest.warns(RuntimeWarning, match="ended an earlier process.*\n  BLOCK=1024"):
        program()
    trials = autotune.open_result(database).trials().set_index("BLOCK")
    assert "the process ended during its launch" in trials.reason[1024]


def test_a_fault_on_one_key_bars_a_configuration_for_all(database):
    configs = blocks(32, 64, 1024)
    tuned = [autotune.triton(configs, ["n"])(double) for _ in range(2)]

    def call(kernel, n):  # The grid rounds down, so a block must divide the size.
        x, y = randn(n), torch.zeros_like(randn(n))
        kernel[lambda meta: (n // meta["BLOCK"],)](x, y, n)
        assert torch.equal(y, 2 * x)
        return kernel.best_config

    call(tuned[0], 2048)
    with pytest.warns(RuntimeWarning, match="BLOCK=1024.*never written"):
        call(tuned[0], 2048 + 64)
    assert [call(kernel, 2048) in configs[:2] for kernel in tuned] == [True, True]


def test_the_reading_commands_take_the_database(project, database):
    kernel = autotune.triton([*blocks(64, 256), triton.Config({"BLOCK": 512, "FAULT": 1})], ["n"])
    kernel = kernel(double)
    with pytest.warns(RuntimeWarning):
        kernel[grid(500)](randn(500), randn(500), 500)
    chosen = kernel.best_config.kwargs["BLOCK"]
    doubled(kernel, randn(700))
    status = project.json("status", database, "--set", "kernel=double", "--set", "n=500")
    assert status["best"]["config"]["BLOCK"] == chosen
    summary = project.autotune("status", database, "--set", "n=500").stdout
    assert f" BLOCK={chosen} " in summary
    assert status["counts"] == {"ok": 2, "wrong": 1}
    assert "y[77]" in project.autotune("trials", database).stdout
    project.autotune("report", database, "-o", "page.html")
    assert "y[77]" in (project.path / "page.html").read_text()
    exported = autotune.open_result(database, problem={"n": 500}).export(format="json")
    assert json.loads(exported)["config"]["BLOCK"] == chosen
