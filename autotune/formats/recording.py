"""Reads the timings of a whole space from a Kernel Tuner cache or a T4 results file."""

import gzip
import json
import math
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autotune.errors import StudyError
from autotune.formats.numbers import AmbiguousError, NumberError
from autotune.formats.units import TIME_UNITS_S, read_time
from autotune.model import Config, Status, Value
from autotune.study.text_numbers import unquoted, without_quotes

# Some caches mark a failure with a time of 1e20 or the largest float.
_HUGE = 1e19
_DEFAULT_UNIT_S = 1e-3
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
    others: Collection[Config] = ()
    """What the same file holds for any problem, so that all its problems share their lists."""

    @property
    def parameters(self) -> dict[str, list[Value]]:
        """The values that occur, numbers in ascending order and text after them."""
        seen: dict[str, dict[tuple[type, Value], Value]] = {}
        for config in self.others or self.entries:
            for name, value in config.items():
                seen.setdefault(name, {})[type(value), value] = value
        return {
            name: sorted(values.values(), key=lambda value: (isinstance(value, str), value))
            for name, values in seen.items()
        }


def read_recording(path: Path, as_text: Collection[str] = ()) -> Recording:
    """Reads either format, gzipped if the name ends in `.gz`.

    A quoted number is a number, except among the values of the parameters named in `as_text`.
    """
    try:
        with (gzip.open if path.suffix == ".gz" else open)(
            path, "rt", encoding="utf-8-sig"
        ) as file:
            data = _closed(file.read())
        if "cache" in data:
            device, entries = str(data.get("device_name", path.name)), list(_cache(data))
        else:
            device, entries = path.name, list(_t4(data))
        recording = Recording(device, _merged(_with_numbers(entries, as_text)))
    except NumberError as error:
        raise StudyError(f"{path} has {error}") from None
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


def _closed(text: str) -> Any:
    """Kernel Tuner adds a line for each result, and closes the two outer braces when its run ends.

    If it was killed while it wrote a line, that line is left out.
    """
    try:
        return json.loads(text)
    except json.JSONDecodeError:
        whole_lines = text.rstrip().rpartition("\n")[0]
        for start, braces in ((text, "}}"), (text, "}"), (whole_lines, "}}")):
            with suppress(json.JSONDecodeError):
                return json.loads(start.rstrip().removesuffix(",") + braces)
        raise


def _config(values: Mapping[str, Any]) -> Config:
    return Config({k: v if isinstance(v, Value) else json.dumps(v) for k, v in values.items()})


def _with_numbers(
    entries: list[tuple[Config, Entry]], as_text: Collection[str]
) -> Iterator[tuple[Config, Entry]]:
    """KTT writes every value in quotes."""
    texts: dict[str, set[str]] = {}
    for config, _ in entries:
        for name, value in config.items():
            if isinstance(value, str) and name not in as_text:
                texts.setdefault(name, set()).add(value)
    numbers = {name: found for name, seen in texts.items() if (found := without_quotes(seen))}
    for config, entry in entries:
        if numbers:
            config = Config({n: numbers.get(n, {}).get(v, v) for n, v in config.items()})
        yield config, entry


def _merged(entries: Iterable[tuple[Config, Entry]]) -> dict[Config, Entry]:
    """The last record of a configuration counts, but nothing undoes a wrong answer."""
    merged: dict[Config, Entry] = {}
    for config, entry in entries:
        if config not in merged or merged[config].status is not Status.WRONG:
            merged[config] = entry
    return merged


def _seconds(time: Any, unit_s: float) -> float | None:
    """None stands for anything that marks a failure."""
    if isinstance(time, str):
        try:
            number, own_unit_s = read_time(time.strip())
        except AmbiguousError as error:
            raise NumberError(f"the time {time!r}, which {error}") from None
        except NumberError:
            return None
        time, unit_s = float(number), float(own_unit_s or unit_s)
    return time * unit_s if type(time) in (int, float) and 0 < time < _HUGE else None


def _timed(time: Any, samples: Any, unit_s: float, samples_unit_s: float) -> Entry:
    listed = samples if isinstance(samples, list) else [samples]
    samples_s = tuple(filter(None, (_seconds(sample, samples_unit_s) for sample in listed)))
    if time is None and samples_s:
        return Entry(Status.OK, math.fsum(samples_s) / len(samples_s), samples_s)
    if time_s := _seconds(time, unit_s):
        return Entry(Status.OK, time_s, samples_s or (time_s,))
    failure = str(time).lower()
    if "correctness" in failure:
        return Entry(Status.WRONG)
    return Entry(Status.BUILD_FAILED if "compil" in failure else Status.LAUNCH_FAILED)


def _unit_s(name: Any) -> float | None:
    if name and str(name).lower() not in TIME_UNITS_S:
        raise NumberError(f"times in {name!r}, which is not a known unit such as ms or seconds")
    return float(TIME_UNITS_S[name.lower()]) if name else None


def _cache(data: Mapping[str, Any]) -> Iterator[tuple[Config, Entry]]:
    for line in data["cache"].values():
        config = _config({name: line[name] for name in data["tune_params_keys"]})
        time = line.get("__error__") or line.get("time")
        yield config, _timed(time, line.get("times"), _DEFAULT_UNIT_S, _DEFAULT_UNIT_S)


def _t4(data: Mapping[str, Any]) -> Iterator[tuple[Config, Entry]]:
    file_unit_s = _unit_s(data.get("metadata", {}).get("timeunit"))
    for result in data["results"]:
        config = _config(result["configuration"])
        status = _T4_STATUSES.get(result.get("invalidity", "correct"), Status.LAUNCH_FAILED)
        if status is Status.OK and unquoted(result.get("correctness", 1)) == 0:
            status = Status.WRONG
        if status is not Status.OK:
            yield config, Entry(status)
            continue
        measured = {entry["name"]: entry for entry in result.get("measurements", ())}
        time, runtimes = measured.get("time", {}), result.get("times", {}).get("runtimes")
        unit_s = _unit_s(time.get("unit")) or file_unit_s or _DEFAULT_UNIT_S
        yield config, _timed(time.get("value"), runtimes, unit_s, file_unit_s or unit_s)
