"""Choosing among several drivers, and what is said when a driver is missing or refuses."""

import pyopencl as cl
import pytest

from autotune.model import Device
from autotune.targets.opencl.devices import list_devices, open_device
from autotune.targets.opencl.errors import explain_setup
from autotune.targets.selection import choose


def listed(*rows):
    limits = {"host_unified_memory": True, "max_compute_units": 2}
    return [
        Device(name=name, type=type, platform=platform, index=index, limits=limits)
        for index, (name, type, platform) in enumerate(rows)
    ]


DEVICES = listed(
    ("Oclgrind Simulator", "gpu", "Oclgrind (OpenCL 1.2)"),
    ("llvmpipe (LLVM 15.0.6, 256 bits)", "cpu", "rusticl (OpenCL 3.0)"),
    ("pthread-haswell", "cpu", "Portable Computing Language (OpenCL 3.0 PoCL 3.1)"),
)


@pytest.mark.parametrize(
    ("selector", "index"), [(None, 2), ("cpu", 2), ("gpu", 0), ("rusticl", 1), ("pocl", 2)]
)
def test_a_simulator_or_a_software_renderer_must_be_asked_for(selector, index):
    assert choose(DEVICES, selector).index == index


def test_a_driver_that_cannot_be_loaded_is_named(project):
    project.write("gone.icd", "libgone.so.1\n")
    project.write("k.cl", "__kernel void k(__global int *y) { y[0] = P; }")
    project.write(
        "study.toml",
        """
        parameters.P = [1]
        baseline.P = 1
        [opencl]
        source = "k.cl"
        reference = "baseline"
        buffers.y = { dtype = "int32", shape = 1, role = "output" }
        launches = [{ kernel = "k", global = 1, args = ["y"] }]
        """,
    )
    only_this = {"OCL_ICD_VENDORS": str(project.path / "gone.icd")}
    message = project.autotune("check", "study.toml", status=2, env=only_this).stderr
    assert "gone.icd names a driver that cannot be loaded: libgone.so.1" in message


@pytest.mark.parametrize(
    ("refused", "cause"),
    [
        (lambda context: cl.Buffer(context, cl.mem_flags.READ_WRITE, 2**60), "larger than"),
        (lambda context: cl.Program(context, "no such").build(), "The study is not at fault"),
    ],
)
def test_a_failed_setup_blames_other_programs_only_for_lack_of_memory(refused, cause):
    device = choose(list_devices(), "cpu")
    with pytest.raises(cl.Error) as caught:
        refused(open_device(device)[0])
    message = explain_setup(caught.value, device)
    assert cause in message
    assert "--jobs" not in message
