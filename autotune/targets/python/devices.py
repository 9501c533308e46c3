"""Where a function can be measured: on the host, or on one of its NVIDIA cards."""

import json
import os
import platform
import subprocess
import sys
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from autotune.model import Device
from autotune.targets.base import Driver
from autotune.targets.host import host_device

_VISIBLE = "CUDA_VISIBLE_DEVICES"
_PYTHON = f"Python {'.'.join(platform.python_version_tuple()[:2])}"


def show_only(device: Device) -> None:
    """Makes the chosen card every library's default device, or hides all cards."""
    if device.type != "gpu":
        os.environ[_VISIBLE] = "-1"
    elif visible := os.environ.get(_VISIBLE):
        os.environ[_VISIBLE] = visible.split(",")[device.index or 0]
    else:
        os.environ[_VISIBLE] = str(device.index or 0)


def _host() -> list[Device]:
    return [replace(host_device(), platform=f"{_PYTHON} on {platform.system()}")]


def _host_and_cards() -> list[Device]:
    # Once a process has listed the cards, `show_only` can no longer hide any from it.
    script = str(Path(__file__).with_name("cards.py"))
    printed = subprocess.run([sys.executable, "-I", "-S", script], capture_output=True).stdout
    own: dict[str, Any] = {
        "type": "gpu",
        "vendor": "NVIDIA Corporation",
        "platform": f"{_PYTHON} on CUDA",
    }
    return [*(Device(**card, **own) for card in json.loads(printed or "[]")), *_host()]


def _adapt_environment(environment: dict[str, str], work: Path) -> None:
    # JAX would claim three quarters of the card, which the caller's own JAX may hold already.
    environment.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    environment.setdefault("PYTHONFAULTHANDLER", "1")  # A crash then names its line in the log.
    environment["PYTHONUNBUFFERED"] = "1"


_load = partial(import_module, "autotune.targets.python.backend")
HOST = Driver("Python", _host, _adapt_environment, _load)
HOST_AND_CARDS = replace(HOST, list_devices=_host_and_cards)
