"""What `--device` means."""

from collections.abc import Sequence

from autotune.errors import AutotuneError
from autotune.model import Device


def fits(device: Device, selector: str) -> bool:
    """A selector is `cpu`, `gpu`, an index, or part of a name."""
    wanted = selector.strip().lower()
    if _is_type(wanted):
        return device.type == wanted
    if wanted.isdigit() and len(wanted) < 3:  # longer numbers are models, as in 4090
        return device.index == int(wanted)
    return wanted in device.name.lower()


def choose(devices: Sequence[Device], selector: str | None) -> Device:
    """The default is a GPU: a discrete one if there is any, and then the one with most units."""
    matches = [device for device in devices if selector is None or fits(device, selector)]
    if selector and not matches and selector.strip().isalpha() and not _is_type(selector):
        # A processor has much the same name under every driver, so a driver's name counts too.
        matches = [device for device in devices if selector.strip().lower() in _driver(device)]
    if not matches:
        raise AutotuneError(
            f"no device fits --device {selector}; the devices are {listing(devices)}"
        )
    if selector not in (None, "cpu", "gpu") and len({device.name for device in matches}) > 1:
        raise AutotuneError(f"--device {selector} fits several, {listing(matches)}; give its index")
    least = min(map(_drawback, matches))
    matches = [device for device in matches if _drawback(device) == least]
    gpus = [device for device in matches if device.type == "gpu"]
    return max(gpus, key=_strength, default=matches[0])


def choose_all(devices: Sequence[Device], selectors: Sequence[str]) -> list[Device]:
    """A device for each selector, or every one for `all`."""
    if "all" in selectors:
        return list(devices)
    chosen = [choose(devices, selector) for selector in selectors] or [choose(devices, None)]
    return list({device.index: device for device in chosen}.values())


def listing(devices: Sequence[Device]) -> str:
    numbers = ["" if device.index is None else f"{device.index}: " for device in devices]
    return "; ".join(f"{n}{d.name} ({d.type})" for n, d in zip(numbers, devices, strict=True))


def _is_type(selector: str) -> bool:
    return selector.strip().lower() in ("cpu", "gpu", "accelerator")


def _driver(device: Device) -> str:
    return device.platform.lower()


def _drawback(device: Device) -> int:
    """A simulator calls itself a GPU, and Mesa's software renderer cannot run every kernel."""
    is_simulated = "oclgrind" in _driver(device) or "emulation" in _driver(device)
    if is_simulated:
        return 3
    if device.name.startswith("llvmpipe"):
        return 1 + _driver(device).startswith("clover")
    return 0


def _strength(device: Device) -> tuple[bool, int]:
    return not device.limits["host_unified_memory"], int(device.limits["max_compute_units"])
