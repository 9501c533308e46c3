"""Triton's configurations as the values that are searched and stored."""

from collections.abc import Iterable, Sequence

import triton

from autotune.model import Config, Value
from autotune.targets.triton.source import plain

ABSENT = "None"


def named_configs(configs: Sequence[triton.Config]) -> dict[Config, triton.Config]:
    """One that is listed twice counts once, so that it has one vote."""
    settings = [_settings(config) for config in configs]
    names = dict.fromkeys(name for own in settings for name in own)
    named: dict[Config, triton.Config] = {}
    for config, own in zip(configs, settings, strict=True):
        named.setdefault(Config({name: own.get(name, ABSENT) for name in names}), config)
    return named


def parameters_of(configs: Iterable[Config]) -> dict[str, list[Value]]:
    """Numbers are in order, which tells the model what lies near what."""
    found: dict[str, dict[tuple[type, Value], Value]] = {}
    for config in configs:
        for name, value in config.items():
            found.setdefault(name, {})[type(value), value] = value
    return {
        name: sorted(own.values(), key=lambda value: (isinstance(value, str), value))
        for name, own in found.items()
    }


def _settings(config: triton.Config) -> dict[str, Value]:
    settings = {name: plain(value) for name, value in config.all_kwargs().items()}
    if config.pre_hook:
        settings["pre_hook"] = getattr(config.pre_hook, "__name__", type(config.pre_hook).__name__)
    return settings
