"""Reads a GPU's clock, temperature, power, load and energy. It never changes a setting."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from autotune.model import Device

Readers = dict[str, Callable[[], float]]

# Software power cap, hardware slowdown, both thermal slowdowns and the power brake.
_NVML_THROTTLING = 0x4 | 0x8 | 0x20 | 0x40 | 0x80
# Under a PCI device's folder: the files that amdgpu, i915 and xe offer, and their scale. Intel's
# drivers have a hwmon only for a discrete card; xe numbers the card 1 and its chip 2.
_SYSFS = {
    "clock_mhz": [
        ("hwmon/*/freq1_input", 1e-6),
        ("drm/card*/gt_act_freq_mhz", 1.0),
        ("tile0/gt0/freq0/act_freq", 1.0),
    ],
    "max_clock_mhz": [("drm/card*/gt_RP0_freq_mhz", 1.0), ("tile0/gt0/freq0/rp0_freq", 1.0)],
    "temperature_c": [("hwmon/*/temp1_input", 1e-3), ("hwmon/*/temp2_input", 1e-3)],
    "power_w": [("hwmon/*/power1_average", 1e-6), ("hwmon/*/power1_input", 1e-6)],
    "load": [("gpu_busy_percent", 0.01)],
    "throttled": [("drm/card*/gt/gt0/throttle_reason_status", 1.0)],
    "energy_j": [("hwmon/*/energy1_input", 1e-6), ("hwmon/*/energy2_input", 1e-6)],
}
_CPU = {
    "clock_mhz": [("devices/system/cpu/cpu0/cpufreq/scaling_cur_freq", 1e-3)],
    "energy_j": [("class/powercap/intel-rapl:0/energy_uj", 1e-6)],
    "energy_range_j": [("class/powercap/intel-rapl:0/max_energy_range_uj", 1e-6)],
}


class Sensors:
    """Whichever sensors the system offers for a device; often none."""

    def __init__(self, device: Device, sysfs: Path = Path("/sys")) -> None:
        self._readers: Readers = {}
        if device.type == "cpu":
            self._readers = _files(sysfs, _CPU)
        elif device.pci_address:
            folder = sysfs / "bus/pci/devices" / device.pci_address
            self._readers = _nvml(device) if "NVIDIA" in device.vendor else _files(folder, _SYSFS)

    def read(self) -> dict[str, float]:
        readings = {name: self._read(name) for name in self._readers if "energy" not in name}
        return {name: value for name, value in readings.items() if value is not None}

    def energy_j(self) -> float | None:
        """A running total."""
        return self._read("energy_j") if "energy_j" in self._readers else None

    def energy_since(self, before_j: float) -> float:
        used_j = (self.energy_j() or 0.0) - before_j
        return used_j if used_j >= 0 else used_j + (self._read("energy_range_j") or 0.0)

    def _read(self, name: str) -> float | None:
        # Any sensor may be unsupported, forbidden or asleep, each with an error of its own.
        with suppress(Exception):
            return self._readers[name]()
        return None


def _files(folder: Path, layout: dict[str, list[tuple[str, float]]]) -> Readers:
    def reader(path: Path, scale: float) -> Callable[[], float]:
        return lambda: float(path.read_text()) * scale

    return {
        name: reader(path, scale)
        for name, places in layout.items()
        for pattern, scale in reversed(places)
        for path in folder.glob(pattern)
    }


def _nvml(device: Device) -> Readers:
    try:
        import pynvml as nvml
    except ImportError:
        return {}
    try:
        nvml.nvmlInit()
        gpu = nvml.nvmlDeviceGetHandleByPciBusId(device.pci_address)
    except nvml.NVMLError:
        return {}
    return {
        "clock_mhz": lambda: float(nvml.nvmlDeviceGetClockInfo(gpu, nvml.NVML_CLOCK_SM)),
        "max_clock_mhz": lambda: float(nvml.nvmlDeviceGetMaxClockInfo(gpu, nvml.NVML_CLOCK_SM)),
        "temperature_c": lambda: float(nvml.nvmlDeviceGetTemperature(gpu, 0)),
        "power_w": lambda: float(nvml.nvmlDeviceGetPowerUsage(gpu)) / 1000,
        "load": lambda: float(nvml.nvmlDeviceGetUtilizationRates(gpu).gpu) / 100,
        "throttled": lambda: float(
            bool(nvml.nvmlDeviceGetCurrentClocksThrottleReasons(gpu) & _NVML_THROTTLING)
        ),
        "energy_j": lambda: float(nvml.nvmlDeviceGetTotalEnergyConsumption(gpu)) / 1000,
    }
