import json
from dataclasses import asdict

from autotune.cli import options
from autotune.cli.printing import show


def devices(as_json: options.Json = False) -> None:
    """List the OpenCL devices, with the limits that constraints can use."""
    from autotune.api.setup import list_devices
    from autotune.model import spell
    from autotune.targets.selection import choose

    found = list_devices()
    default = choose(found, None)
    if as_json:
        print(json.dumps([asdict(device) | {"default": device is default} for device in found]))
        return
    for device in found:
        show(f"{device.index}: {device.name} ({device.type}){'  [default]' * (device is default)}")
        show(f"   {device.platform}, driver {device.driver}")
        for name, value in device.limits.items():
            show(f"   device.{name} = {spell(value)}")
