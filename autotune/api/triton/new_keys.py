"""Deals with the calls whose key is not in an autotuner's cache, and fills that cache."""

import sys
import threading
import warnings
from collections import Counter
from collections.abc import Hashable, Sequence

import torch
import triton

from autotune.api.triton.choosing import Choice, Chooser
from autotune.api.triton.identity import key_values
from autotune.api.triton.settings import Settings
from autotune.model import Config
from autotune.targets.triton.call import Call

_TUNING = threading.RLock()
"""Trials of two threads would spoil each other's timings."""


class NewKeys:
    """What one kernel remembers of its keys in this process, beyond Triton's cache."""

    def __init__(self) -> None:
        self._calls: Counter[Hashable] = Counter()
        self._stand_ins: dict[Hashable, triton.Config] = {}
        """What is used for each key that could not be tuned."""
        self._wrong: list[triton.Config] = []
        self._warned: set[str] = set()

    def config_for(self, call: Call, key: Hashable, settings: Settings) -> triton.Config | None:
        """Returns None if only Triton's own autotuner can tune this call."""
        # Tuning is tried again in the 2nd, 4th, 8th call and so on.
        stand_in, is_due = self._stand_ins.get(key), (self._calls[key] + 1).bit_count() == 1
        if stand_in is not None and not (is_due and call.can_launch_trials):
            self._calls[key] += 1
            return stand_in
        settle = self._settle
        # After a graph break, torch.compile would compile the tuner itself. It is slow to import.
        if "torch._dynamo" in sys.modules:
            settle = torch.compiler.disable(settle)
        with _TUNING:
            return settle(call, key, settings)

    def _settle(self, call: Call, key: Hashable, settings: Settings) -> triton.Config | None:
        if key in call.tuner.cache:  # Another thread has just tuned it.
            return call.tuner.cache[key]
        choice = Chooser(call, key, settings).choose()
        self._withdraw(call, choice.wrong)
        # A filter may turn a warning into an exception. The key is then still new in the next call.
        for text in choice.warnings:
            self._warn(call, text)
        if choice.config and (choice.is_final or call.can_launch_trials):
            self._remember(call, key, choice)
        return choice.config

    def _withdraw(self, call: Call, wrong: Sequence[triton.Config]) -> None:
        """A key that has chosen one since it first failed had no other, and keeps it."""
        news = [config for config in wrong if config not in self._wrong]
        self._wrong += news
        for in_use in (call.tuner.cache, self._stand_ins):
            for key in [key for key, config in list(in_use.items()) if config in news]:
                del in_use[key]

    def _remember(self, call: Call, key: Hashable, choice: Choice) -> None:
        if call.kwargs.get("warmup"):
            return
        if not self._calls[key]:
            # As in Triton, `reset_to_zero` also clears the caller's tensors in a key's first call.
            call.tuner.pre_hook(call.for_hooks(choice.config), reset_only=True)
        self._calls[key] += 1
        self._stand_ins.pop(key, None)
        (call.tuner.cache if choice.is_final else self._stand_ins)[key] = choice.config

    def _warn(self, call: Call, text: str) -> None:
        """A kernel gives each kind of warning once, but always names rejected configurations."""
        kind = text if "\n" in text else text.partition(":")[0].partition(", because")[0]
        if kind not in self._warned:
            self._warned.add(kind)
            function = call.tuner.base_fn
            message = f"autotune: {function.__name__} ({Config(key_values(call))}): {text}"
            place = function.__code__.co_filename, function.__code__.co_firstlineno
            warnings.warn_explicit(message, RuntimeWarning, *place, "autotune")
