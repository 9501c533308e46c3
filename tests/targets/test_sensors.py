import pytest

from autotune.model import Device
from autotune.targets.sensors import Sensors

GPU = Device("Radeon", "gpu", vendor="AMD", pci_address="0000:03:00.0")


def test_sysfs_values_are_scaled_and_an_unreadable_one_is_left_out(project):
    card = "bus/pci/devices/0000:03:00.0"
    files = {"freq1_input": "2100000000", "temp1_input": "61000", "power1_average": "asleep"}
    for name, text in {**files, "energy1_input": "5000000"}.items():
        project.write(f"{card}/hwmon/hwmon4/{name}", text)
    project.write(f"{card}/gpu_busy_percent", "97")
    sensors = Sensors(GPU, project.path)
    assert sensors.read() == pytest.approx({"clock_mhz": 2100, "temperature_c": 61, "load": 0.97})
    assert sensors.energy_since(2.0) == pytest.approx(3.0)


def test_a_device_without_sensors_has_no_readings(tmp_path):
    assert (Sensors(GPU, tmp_path).read(), Sensors(GPU, tmp_path).energy_j()) == ({}, None)


@pytest.mark.parametrize(
    ("files", "readings", "energy_j"),
    [
        ({"drm/card1/gt_act_freq_mhz": "1300"}, {"clock_mhz": 1300}, None),
        (
            {"drm/card0/gt_act_freq_mhz": "2400", "hwmon/hwmon2/energy1_input": "7000000"},
            {"clock_mhz": 2400},
            7.0,
        ),
        (
            {"hwmon/hwmon2/energy2_input": "4000000", "hwmon/hwmon2/temp2_input": "55000"},
            {"temperature_c": 55},
            4.0,
        ),
        (
            {"hwmon/hwmon2/energy1_input": "9000000", "hwmon/hwmon2/energy2_input": "4000000"},
            {},
            9.0,
        ),
    ],
    ids=["integrated", "i915 card", "xe, the chip alone", "xe, the card and its chip"],
)
def test_only_a_discrete_intel_card_has_energy(project, files, readings, energy_j):
    for name, text in files.items():
        project.write(f"bus/pci/devices/0000:03:00.0/{name}", text)
    sensors = Sensors(Device("Arc", "gpu", "Intel", pci_address="0000:03:00.0"), project.path)
    assert (sensors.read(), sensors.energy_j()) == (pytest.approx(readings), energy_j)
