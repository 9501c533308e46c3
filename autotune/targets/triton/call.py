"""One call of an autotuned kernel, with its arguments by name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import triton
from triton.runtime import Autotuner

from autotune.targets.triton.timers import is_capturing


@dataclass(frozen=True)
class Call:
    tuner: Autotuner
    args: Sequence[Any]
    kwargs: Mapping[str, Any]
    """These include the grid, and Triton's other options."""

    @cached_property
    def positional(self) -> dict[str, Any]:
        return dict(zip(self.tuner.arg_names, self.args, strict=False))

    @cached_property
    def named(self) -> dict[str, Any]:
        """The kernel's own arguments, in its order."""
        given = {**self.positional, **self.kwargs}
        return {name: given[name] for name in self.tuner.arg_names if name in given}

    @property
    def can_launch_trials(self) -> bool:
        """A call with `warmup=True` only compiles, and a CUDA graph only records."""
        return not (self.kwargs.get("warmup") or is_capturing())

    def pruned(self) -> list[triton.Config]:
        self.tuner.nargs = self.positional
        try:
            configs: list[triton.Config] = list(self.tuner.prune_configs(dict(self.kwargs)))
        finally:
            self.tuner.nargs = None
        if twice := sorted({name for one in configs for name in one.kwargs} & self.kwargs.keys()):
            raise ValueError(
                f"Conflicting meta-parameters: {', '.join(twice)}. The configurations set these, "
                "so leave them out of the call."
            )
        return configs

    def with_values(self, named: Mapping[str, Any]) -> "Call":
        kwargs = {name: named.get(name, value) for name, value in self.kwargs.items()}
        return Call(self.tuner, [named[name] for name in self.positional], kwargs)

    def for_hooks(self, config: triton.Config) -> dict[str, Any]:
        return {**self.positional, **self.kwargs, **config.all_kwargs()}

    def compile(self, config: triton.Config) -> Any:
        return self.tuner.fn.run(
            *self.args, **{**self.kwargs, "warmup": True}, **config.all_kwargs()
        )
