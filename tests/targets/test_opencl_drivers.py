"""Choosing among several drivers, and what is said when a driver refuses."""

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
