"""Merged builds, options and line numbers with NVIDIA's OpenCL compiler."""

import os
import subprocess
import sys

import pytest

from tests.conftest import NVIDIA_OPENCL

pytestmark = pytest.mark.gpu

SUITES = [
    f"tests/targets/device/test_{name}.py" for name in ("merging", "sources", "build_options")
]
COMPILING = "no_copy or reach_the_compiler or users_file or shows_its_line"


def test_the_cards_compiler_builds_sources_as_the_others_do(pytestconfig):
    """These have a process of their own, because a process chooses its OpenCL drivers once."""
    suite = subprocess.run(
        [sys.executable, "-m", "pytest", "--tb=short", "-k", COMPILING, *SUITES],
        cwd=pytestconfig.rootpath,
        env={**os.environ, "TEST_DEVICE": "gpu", "OCL_ICD_VENDORS": NVIDIA_OPENCL},
        check=False,
    )
    assert suite.returncode == 0
