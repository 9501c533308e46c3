"""The `run` method that takes the place of Triton's, in a subclass or in its own class."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

import triton
from triton.runtime import Autotuner

from autotune.api.triton.new_keys import NewKeys
from autotune.api.triton.settings import Settings
from autotune.errors import StudyError, suggestion
from autotune.targets.triton.call import Call

_stock_run = Autotuner.run
_stock_decorator = triton.runtime.autotuner.autotune
_dtype_name = cache(str)


def _run(self: Autotuner, *args: Any, **kwargs: Any) -> Any:
    """Every call comes through here. The key is Triton's own, since libraries fill its cache."""
    config: Any = self.configs[0]
    if len(self.configs) > 1 or self._autotune_settings.reference:
        named = dict(zip(self.arg_names, args, strict=False))
        if len(args) < len(self.arg_names):
            named |= {name: value for name, value in kwargs.items() if name in self.arg_names}
        key = (
            *[named[name] for name in self.keys if name in named],
            *[_dtype_name(value.dtype) for value in named.values() if hasattr(value, "dtype")],
        )
        if (config := self.cache.get(key)) is None:
            new_keys = vars(self).setdefault("_autotune_new_keys", NewKeys())
            config = new_keys.config_for(Call(self, args, kwargs), key, self._autotune_settings)
            if config is None:
                return _stock_run(self, *args, **kwargs)
    self.best_config = config
    if config.pre_hook is not None:
        config.pre_hook(Call(self, args, kwargs).for_hooks(config))
    return self.fn.run(*args, **kwargs, **config.all_kwargs())


class CheckedAutotuner(Autotuner):  # type: ignore[misc]
    """PyTorch and other libraries know an autotuned kernel by its base class."""

    run = _run


def decorator(settings: Settings, *args: Any, **kwargs: Any) -> Callable[[Any], Any]:
    # Binding to Triton's own signature takes in whatever arguments its version has.
    given = inspect.signature(_stock_decorator).bind(*args, **kwargs)
    given.apply_defaults()

    def decorate(kernel: Any) -> CheckedAutotuner:
        if not hasattr(kernel, "arg_names"):
            raise StudyError("put @autotune.triton above @triton.jit")
        for name in set(settings.scratch) - set(kernel.arg_names):
            hint = suggestion(name, kernel.arg_names)
            raise StudyError(f"the kernel has no argument `{name}`; {hint}", "scratch")
        tuner = CheckedAutotuner(kernel, kernel.arg_names, **given.arguments)
        tuner._autotune_settings = settings
        return tuner

    return decorate


def patch(settings: Settings) -> None:
    """Changing the class itself also reaches subclasses, and the kernels that exist already."""
    Autotuner._autotune_settings = settings
    Autotuner.run = _run
