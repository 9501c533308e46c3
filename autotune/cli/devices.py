import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from autotune.cli import options
from autotune.cli.printing import show

if TYPE_CHECKING:
    from autotune.model import Device


def devices(as_json: options.Json = False) -> None:
    """List the OpenCL and CUDA devices, with the limits that constraints can use."""
    from autotune.api.setup import list_devices
    from autotune.model import spell
    from autotune.targets.selection import choose

    found, missing = list_devices()
    listed = [(name, one, one is choose(own, None)) for name, own in found.items() for one in own]
    if as_json:
        extra = ({"default": default, "interface": name} for name, _, default in listed)
        print(json.dumps([asdict(row[1]) | more for row, more in zip(listed, extra, strict=True)]))
        return
    for name, device, default in listed:
        if len(found) > 1 and device is found[name][0]:
            show(f"For [{name.lower()}] studies:")
        show(f"{device.index}: {device.name} ({device.type}){'  [default]' * default}")
        show(f"   {device.platform}, driver {device.driver}{_same_card(name, device, found)}")
        for limit, value in device.limits.items():
            show(f"   device.{limit} = {spell(value)}")
    for name, why in missing.items():
        show(f"No device for [{name.lower()}] studies: {why}")


def _same_card(interface: str, device: "Device", found: Mapping[str, Sequence["Device"]]) -> str:
    return "".join(
        f"; the same card as {name} device {other.index}"
        for name, others in found.items()
        for other in others
        if name != interface and device.pci_address and other.pci_address == device.pci_address
    )
