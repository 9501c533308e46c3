"""Reads the timings of a whole space from a Kernel Tuner cache or a T4 results file."""

import gzip
import json
import math
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autotune.errors import StudyError
from autotune.model import Config, Status, Value

# Some caches mark a failure with a time of 1e20 or the largest float.
_HUGE = 1e19
_UNITS_S = {"s": 1.0, "seconds": 1.0, "us": 1e-6, "microseconds": 1e-6, "nanoseconds": 1e-9}
_T4_STATUSES = {
    "correct": Status.OK,
    "correctness": Status.WRONG,
    "compile": Status.BUILD_FAILED,
    "timeout": Status.TIMEOUT,
}


@dataclass(frozen=True, slots=True)
class Entry:
    status: Status
    time_s: float | None = None
    """The figure that the recording gives for the configuration, usually a mean."""
    samples_s: tuple[float, ...] = ()


@dataclass(frozen=True)
class Recording:
    device: str
    entries: Mapping[Config, Entry]

    @property
    def parameters(self) -> dict[str, list[Value]]:
        """The values that occur, numbers in ascending order and text after them."""
        seen: dict[str, dict[tuple[type, Value], Value]] = {}
        for config in self.entries:
            for name, value in config.items():
                seen.setdefault(name, {})[type(value), value] = value
        return {
            name: sorted(values.values(), key=lambda value: (isinstance(value, str), value))
            for name, values in seen.items()
        }


def read_recording(path: Path) -> Recording:
    """Reads either format, gzipped if the name ends in `.gz`."""
    try:
        with (gzip.open if path.suffix == ".gz" else open)(
            path, "rt", encoding="utf-8-sig"
        ) as file:
            text = file.read().rstrip()
        # Kernel Tuner closes the two outer braces only when its run ends.
        data = json.loads(text[:-1] + "}}" if text.endswith(",") else text)
        if "cache" in data:
            recording = Recording(str(data.get("device_name", path.name)), dict(_cache(data)))
        else:
            recording = Recording(path.name, dict(_t4(data)))
    except (OSError, EOFError, zlib.error) as error:
        raise StudyError(f"cannot read {path}: {error}") from None
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise StudyError(
            f"{path} is neither a Kernel Tuner cache nor a T4 results file "
            f"({type(error).__name__}: {error})"
        ) from None
    if len({frozenset(config) for config in recording.entries}) != 1:
        raise StudyError(f"{path} must hold configurations, all with the same parameters")
    return recording


def _config(values: Mapping[str, Any]) -> Config:
    return Config({k: v if isinstance(v, Value) else json.dumps(v) for k, v in values.items()})


def _is_time(value: Any) -> bool:
    return isinstance(value, int | float) and 0 < value < _HUGE


def _timed(time: Any, samples: Any, unit_s: float) -> Entry:
    samples_s = tuple(sample * unit_s for sample in samples or () if _is_time(sample))
    if time is None and samples_s:
        return Entry(Status.OK, math.fsum(samples_s) / len(samples_s), samples_s)
    if _is_time(time):
        return Entry(Status.OK, time * unit_s, samples_s or (time * unit_s,))
    failure = str(time).lower()
    if "correctness" in failure:
        return Entry(Status.WRONG)
    return Entry(Status.BUILD_FAILED if "compil" in failure else Status.LAUNCH_FAILED)


def _cache(data: Mapping[str, Any]) -> Iterator[tuple[Config, Entry]]:
    for line in data["cache"].values():
        config = _config({name: line[name] for name in data["tune_params_keys"]})
        yield config, _timed(line.get("__error__") or line.get("time"), line.get("times"), 1e-3)


def _t4(data: Mapping[str, Any]) -> Iterator[tuple[Config, Entry]]:
    unit_s = _UNITS_S.get(data.get("metadata", {}).get("timeunit"), 1e-3)
    for result in data["results"]:
        config = _config(result["configuration"])
        status = _T4_STATUSES.get(result.get("invalidity", "correct"), Status.LAUNCH_FAILED)
        if status is not Status.OK:
            yield config, Entry(status)
            continue
        measured = {entry["name"]: entry["value"] for entry in result.get("measurements", ())}
        yield config, _timed(measured.get("time"), result.get("times", {}).get("runtimes"), unit_s)
