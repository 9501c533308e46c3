"""Small studies whose answers are known, for the tests of reports, exports and DataFrames."""

import json
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from pathlib import Path

from autotune.formats.dataset import Dataset, Record
from autotune.model import Config, Status, Value

Timing = Callable[..., float | Status]
"""Takes the parameters by name; gives seconds, or how the configuration fails."""

TILES = {"WG": [16, 32, 64, 128], "TILE": [1, 2, 4, 8], "MODE": ["plain", "fast"]}
_ERRORS = {Status.WRONG: "CorrectnessFailed", Status.BUILD_FAILED: "CompilationFailedConfig"}


def tiles(WG: int, TILE: int, MODE: str) -> float | Status:
    """The best is WG=64, TILE=4, MODE=fast, at 1 ms."""
    if WG * TILE >= 512:
        return Status.WRONG
    if (WG, TILE, MODE) == (16, 1, "fast"):
        return Status.BUILD_FAILED
    return 1e-3 * max(WG / 64, 64 / WG) * (1 + abs(TILE - 4) / 8) * (1 if MODE == "fast" else 1.05)


def configs(parameters: Mapping[str, Sequence[Value]]) -> list[Config]:
    return [Config(dict(zip(parameters, v, strict=True))) for v in product(*parameters.values())]


def replay_study(
    folder: Path,
    parameters: Mapping[str, Sequence[Value]] = TILES,
    timing: Timing = tiles,
    tables: str = "",
    device: str = "Test GPU",
) -> Path:
    """Writes a recording, and a study that plays it back."""
    lines = {}
    for config in configs(parameters):
        time = timing(**config)
        if isinstance(time, Status):
            lines[config.key] = {**config, "__error__": _ERRORS[time]}
        else:
            lines[config.key] = {**config, "times": [time * 1e3, time * 1.001e3]}
    cache = {"device_name": device, "tune_params_keys": list(parameters), "cache": lines}
    (folder / "recording.json").write_text(json.dumps(cache))
    study = folder / "tiles.toml"
    study.write_text(f'{tables}\n[replay]\nfile = "recording.json"\n', encoding="utf-8")
    return study


def dataset(
    parameters: Mapping[str, Sequence[Value]],
    timing: Timing,
    tried: Sequence[Config] | None = None,
    maximize: bool = False,
) -> Dataset:
    """As if each of `tried`, or else every configuration, had been measured."""
    records = {}
    for number, config in enumerate(tried or configs(parameters), 1):
        time = timing(**config)
        failed = isinstance(time, Status)
        records[number] = Record(
            number,
            config,
            time if failed else Status.OK,
            reason=f"y[{number}] = 0.5, expected 1.5" if failed else None,
            measurements={} if failed else {"time_s": time},
            objective=None if failed else time,
            stopped_s=None,
            device="Test GPU",
            started_at=1.7e9 + number,
        )
    return Dataset("tiles", "Test GPU", parameters, "time_s", maximize, records)
