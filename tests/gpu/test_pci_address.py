import pytest

from autotune.targets.opencl.devices import list_devices

pytestmark = pytest.mark.gpu


def test_opencl_and_cuda_give_a_card_the_same_address(card):
    seen = [device.pci_address for device in list_devices() if "NVIDIA" in device.vendor]
    if not seen:
        pytest.skip("NVIDIA's OpenCL driver is not installed")
    assert card.pci_address in seen
