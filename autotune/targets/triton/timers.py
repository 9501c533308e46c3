"""Times one launch: on the device with a cold cache, or by the clock in Triton's interpreter."""

import time
from collections.abc import Callable
from typing import Any, Protocol

import torch
import triton
from triton.runtime import JITFunction

from autotune.model import Device
from autotune.targets.triton.source import jit_function

MAX_FLUSHES = 64


class Timer(Protocol):
    def time(self, launch: Callable[[], object], *, insist: bool) -> float | None:
        """Launches once and waits. Gives None for a timing that the host has spoiled.

        With `insist`, None means that the next call will do better.
        """

    def wait(self) -> None:
        """Raises if the device has had a fault."""


class DeviceTimer:
    """The flush of the cache also keeps the device busy until the host has queued the launch."""

    def __init__(self) -> None:
        self._driver = triton.runtime.driver.active
        self._device = self._driver.get_device_interface()
        self._buffer = self._driver.get_empty_cache_for_benchmark()
        self._start, self._end = (self._device.Event(enable_timing=True) for _ in range(2))
        self._flushes = 2

    def time(self, launch: Callable[[], object], *, insist: bool) -> float | None:
        for _ in range(self._flushes):
            self._driver.clear_cache(self._buffer)
        self._start.record()
        launch()
        self._end.record()
        # If the device has reached the start already, it has been waiting for the host since.
        was_idle = self._start.query()
        self._end.synchronize()
        if was_idle and not insist:
            return None
        if was_idle and self._flushes < MAX_FLUSHES:
            self._flushes *= 2
            return None
        if not was_idle and insist:  # One hiccup of the host must not slow all later launches.
            self._flushes = max(self._flushes - 1, 2)
        return float(self._start.elapsed_time(self._end)) / 1000

    def wait(self) -> None:
        self._device.synchronize()


class ClockTimer:
    def time(self, launch: Callable[[], object], *, insist: bool) -> float | None:
        started = time.perf_counter()
        launch()
        return time.perf_counter() - started

    def wait(self) -> None:
        pass


def is_interpreted(kernel: Any) -> bool:
    return not isinstance(jit_function(kernel), JITFunction)


def wait_for_device(kernel: Any) -> None:
    if not is_interpreted(kernel):
        triton.runtime.driver.active.get_device_interface().synchronize()


def is_capturing() -> bool:
    return bool(torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())


def current_device(kernel: Any) -> Device:
    name, kind, index = "Triton's interpreter", "cpu", None
    if not is_interpreted(kernel):
        driver = triton.runtime.driver.active
        kind, index = "gpu", driver.get_current_device()
        name = driver.get_device_interface().get_device_name(index)
    return Device(name, kind, platform="Triton", driver=triton.__version__, index=index)
