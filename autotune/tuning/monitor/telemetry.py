"""Watches the device's sensors and the host's load while trials run."""

import threading
import time
from collections import defaultdict
from contextlib import suppress
from statistics import fmean
from typing import Self

import psutil

from autotune.model import Device
from autotune.targets.sensors import Sensors

INTERVAL_S = 0.5


class SensorMonitor:
    """Samples on a thread of its own, because a sensor can take milliseconds to answer."""

    def __init__(self, device: Device | None) -> None:
        self._device = device
        self._lock = threading.Lock()
        self._values: dict[str, list[float]] = defaultdict(list)
        self._stopped = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()

    def take(self) -> dict[str, float]:
        """Each sensor's mean since the last call; empty if none has been read since."""
        with self._lock:
            values, self._values = self._values, defaultdict(list)
        return {name: fmean(series) for name, series in values.items()}

    def _watch(self) -> None:
        if self._stopped.wait(INTERVAL_S) or self._device is None:
            return
        sensors = Sensors(self._device)
        while not self._stopped.wait(INTERVAL_S):
            for name, value in sensors.read().items():
                with self._lock:
                    self._values[name].append(value)


class OtherLoad:
    """How many cores other programs have kept busy since this was made."""

    def __init__(self) -> None:
        self._started, self._before = time.monotonic(), _others_s()

    def cores(self) -> float:
        span_s = time.monotonic() - self._started
        return (_others_s() - self._before) / span_s if span_s > 1 else 0.0


def _others_s() -> float:
    system, own = psutil.cpu_times(), psutil.Process()
    seconds = system.user + system.system + getattr(system, "nice", 0.0)
    for process in (own, *own.children(recursive=True)):
        with suppress(psutil.Error):
            seconds -= sum(process.cpu_times()[:4])
    return float(seconds)
