"""Images and samplers through NVIDIA's OpenCL."""

import os
import subprocess
import sys

import pytest

from tests.conftest import NVIDIA_OPENCL

pytestmark = pytest.mark.gpu

SUITE = "tests/targets/device/test_images.py"
DEPEND_ON_THE_DRIVER = (
    "checks_of or geometry or of_a_buffer or format_follows or typedef or reads_as"
)


def test_images_reach_a_kernel_on_the_card(pytestconfig):
    """The suite has a process of its own, because a process chooses its OpenCL drivers once."""
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--tb=short",
        "-k",
        DEPEND_ON_THE_DRIVER,
        SUITE,
    ]
    environment = {**os.environ, "TEST_DEVICE": "gpu", "OCL_ICD_VENDORS": NVIDIA_OPENCL}
    subprocess.run(command, cwd=pytestconfig.rootpath, env=environment, check=True)
