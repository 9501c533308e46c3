"""Says what a stored result belongs to, so that an edit which could change it tunes again."""

from collections.abc import Sequence

import torch

from autotune.api.triton.settings import Settings
from autotune.api.triton.stored import Subject, digest
from autotune.model import Config, Value
from autotune.targets.triton.call import Call
from autotune.targets.triton.source import Source, behaviour, plain, read_source
from autotune.targets.triton.timers import current_device


def subject_of(call: Call, configs: Sequence[Config], settings: Settings) -> tuple[Source, Subject]:
    tuner = call.tuner
    if "_autotune_source" not in vars(tuner):
        tuner._autotune_source = read_source(tuner.fn)
    source, device = tuner._autotune_source, current_device(tuner.fn)
    checks = [behaviour(settings.reference), settings.rtol, settings.atol, [*settings.scratch]]
    parts = {
        "the [triton] table": digest([source.name, *checks]),
        "the kernel": digest([source.text, *_host_code(call)]),
        "the device": digest(device.name),
        "the driver": digest([device.platform, device.driver]),
    }
    problem = {"kernel": source.name, **key_values(call)}
    return source, Subject(source.name, device, parts, problem, configs, settings.trials)


def key_values(call: Call) -> dict[str, Value]:
    values: dict[str, Value] = {}
    for name in filter(call.named.__contains__, call.tuner.keys):
        value = call.named[name]
        value = list(value.shape) if isinstance(value, torch.Tensor) else value
        values[f"{name}_" if name in ("kernel", "dtypes") else name] = plain(value)
    dtypes = [str(value.dtype) for value in call.named.values() if hasattr(value, "dtype")]
    return values | {"dtypes": " ".join(dtypes).replace("torch.", "")}


def _host_code(call: Call) -> list[object]:
    """A mistake in the grid or in a hook makes a configuration wrong, and its repair must count."""
    tuner = call.tuner
    functions = [call.kwargs.get("grid"), tuner._do_bench, *(one.pre_hook for one in tuner.configs)]
    functions += [tuner.pre_hook] * tuner.user_defined_pre_hook
    codes = {behaviour(function) for function in functions if hasattr(function, "__code__")}
    return [sorted(codes), tuner.reset_to_zero]
