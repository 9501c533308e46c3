"""The kernel contract on the NVIDIA card, through both of its interfaces."""

import os
import subprocess
import sys

import pytest

from tests.conftest import NVIDIA_OPENCL

pytestmark = pytest.mark.gpu

SUITE = "tests/targets/device/test_kernel_contract.py"


@pytest.mark.parametrize("table", ["cuda", "opencl"])
def test_the_card_keeps_the_kernel_contract(table, pytestconfig):
    """The suite has a process of its own, because a process chooses its OpenCL drivers once."""
    suite = subprocess.run(
        [sys.executable, "-m", "pytest", "-v", "-rs", "--tb=short", SUITE],
        cwd=pytestconfig.rootpath,
        env={**os.environ, "TEST_DEVICE": f"{table}:gpu", "OCL_ICD_VENDORS": NVIDIA_OPENCL},
        check=False,
    )
    assert suite.returncode == 0
