"""The kernel contract on the NVIDIA card, through both of its interfaces."""

import os
import subprocess
import sys

import pytest

from tests.conftest import NVIDIA_OPENCL
from tests.targets.device import faulty
from tests.targets.device.languages import OPENCL

pytestmark = pytest.mark.gpu

SUITE = "tests/targets/device/test_kernel_contract.py"


@pytest.mark.parametrize("table", ["cuda", "opencl"])
@pytest.mark.parametrize("part", ["not crowns and not builders", "crowns", "builders"])
def test_the_card_keeps_the_kernel_contract(table, part, pytestconfig):
    """The suite has a process of its own, because a process chooses its OpenCL drivers once."""
    suite = subprocess.run(
        [sys.executable, "-m", "pytest", "-v", "-rs", "--tb=short", "-k", part, SUITE],
        cwd=pytestconfig.rootpath,
        env={**os.environ, "TEST_DEVICE": f"{table}:gpu", "OCL_ICD_VENDORS": NVIDIA_OPENCL},
        check=False,
    )
    assert suite.returncode == 0


def test_nvidias_opencl_does_without_the_entries_that_its_cache_has_lost(project, monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", NVIDIA_OPENCL)
    monkeypatch.setenv("CUDA_CACHE_PATH", str(project.path / "cache"))
    monkeypatch.delenv("CUDA_CACHE_DISABLE", raising=False)
    faulty.write_study(project, ["slow"], language=OPENCL)
    project.autotune("check", "study.toml", "--device", "gpu")
    entries = list(project.path.glob("cache/*/*/*"))
    assert entries
    for entry in entries:
        os.truncate(entry, 0)
    project.autotune("check", "study.toml", "--device", "gpu")
