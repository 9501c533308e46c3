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

from autotune.model import Device
from autotune.targets.base import Driver
from autotune.targets.host import host_device
from autotune.targets.python.cards import has_driver

_VISIBLE = "CUDA_VISIBLE_DEVICES"
_PYTHON = f"Python {'.'.join(platform.python_version_tuple()[:2])}"


def show_only(device: Device) -> None:
    """Makes the chosen card every library's default device, or hides all NVIDIA cards."""
    if device.type == "gpu":
        visible = os.environ.get(_VISIBLE)
        index = device.index or 0
        os.environ[_VISIBLE] = visible.split(",")[index] if visible else str(index)
    elif has_driver():  # AMD's libraries heed the variable too.
        os.environ[_VISIBLE] = "-1"
        os.environ["JAX_PLATFORMS"] = "cpu"


def _host(index: int = 0) -> list[Device]:
    return [replace(host_device(), platform=f"{_PYTHON} on {platform.system()}", index=index)]


def _cards() -> list[Device]:
    # Once a process has listed the cards, `show_only` can no longer hide any from it.
    script = str(Path(__file__).with_name("cards.py"))
    printed = subprocess.run([sys.executable, "-I", "-S", script], capture_output=True).stdout
    own = "gpu", "NVIDIA Corporation", f"{_PYTHON} on CUDA"
    return [Device(card.pop("name"), *own, **card) for card in json.loads(printed or "[]")]


def _host_and_cards() -> list[Device]:
    cards = _cards()
    return [*cards, *_host(len(cards))]


def _cards_or_host() -> list[Device]:
    return _cards() or _host()


def _adapt_environment(environment: dict[str, str], work: Path) -> None:
    # JAX would claim three quarters of the card, which the caller's own JAX may hold already.
    environment.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    environment.setdefault("PYTHONFAULTHANDLER", "1")  # A crash then names its line in the log.
    environment["PYTHONUNBUFFERED"] = "1"


_load = partial(import_module, "autotune.targets.python.backend")
HOST = Driver("Python", _host, _adapt_environment, _load)
HOST_AND_CARDS = replace(HOST, list_devices=_host_and_cards)
CARDS_OR_HOST = replace(HOST, list_devices=_cards_or_host)
