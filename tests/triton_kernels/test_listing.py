"""`autotune status triton` lists every kernel and key of the default database."""

import shlex

import pytest
import torch

import autotune
from tests.triton_kernels.kernels import (
    WRONG,
    blocks,
    double,
    doubled,
    grid,
    randn,
    total,
    with_fault,
)


def test_status_lists_the_kernels_and_keys(project):
    assert "no Triton kernel" in project.autotune("status", "triton", status=2).stderr
    kernel = autotune.triton(with_fault(WRONG), ["n"])(double)
    doubled(kernel, randn(50))  # The planted mistake lies beyond this size.
    with pytest.warns(RuntimeWarning):
        doubled(kernel, randn(500))
    x = randn(99)
    autotune.triton(blocks(64, 128), ["n"])(total)[grid(99)](x, torch.zeros_like(x), 99)

    listed = project.json("status", "triton")["kernels"]
    found = [(one["problem"]["kernel"], one["problem"]["n"], one["wrong"]) for one in listed]
    assert found == [("double", 50, 0), ("double", 500, 1), ("total", 99, 0)]
    assert not any(one["config"].get("FAULT") for one in listed if one["config"])
    text = project.autotune("status", "triton", "--set", "kernel=double").stdout
    assert "2 keys tuned" in text
    assert "1 rejected as wrong" in text
    said = project.autotune("report", "triton", "-o", "page.html").stderr
    assert "lists all 3 keys" in said
    assert "lists all 3 keys" in (project.path / "page.html").read_text()


def test_the_next_step_is_a_command_that_works_for_that_key(project):
    kernel = autotune.triton([*blocks(64, FAULT=0), *blocks(1024, FAULT=1)], ["n"])(double)
    with pytest.warns(RuntimeWarning, match="No majority"):
        for n in (500, 600):
            doubled(kernel, randn(n))
    text = project.autotune("status", "triton", "--set", "n=500").stdout
    assert "autotune run" not in text
    command = shlex.split(text.rpartition("Next")[2].split("`")[1])
    project.autotune(*command[1:], "-o", "page.html")
    assert "n=500" in (project.path / "page.html").read_text()
