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
    alike: dict[Config, list[triton.Config]] = {}
    for config, own in zip(configs, settings, strict=True):
        others = alike.setdefault(Config({name: own.get(name, ABSENT) for name in names}), [])
        if config not in others:
            others.append(config)
    if all(len(own) == 1 for own in alike.values()):
        return {name: config for name, (config,) in alike.items()}
    # Values that differ may read the same, as two lambdas do.
    return {
        Config({**name, "variant": number}): config
        for name, own in alike.items()
        for number, config in enumerate(own, 1)
    }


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
