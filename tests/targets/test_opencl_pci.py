import sys

import pyopencl as cl
import pytest

from autotune.targets.opencl import pci


@pytest.mark.parametrize(("bus", "address"), [(3, "0000:03:1f.1"), (0xC3 - 256, "0000:c3:1f.1")])
def test_an_amd_bus_is_read_without_its_sign(bus, address):
    assert pci.from_topology(cl.DeviceTopologyAmd(bus=bus, device=31, function=1)) == address


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has sysfs")
def test_the_driver_answers_a_query_that_goes_around_pyopencl():
    device = cl.get_platforms()[0].get_devices()[0]
    units = pci.numbers(device, cl.device_info.MAX_COMPUTE_UNITS, 1)
    assert units == (device.max_compute_units,)
    assert pci.numbers(device, 0x7FFF, 4) == ()
