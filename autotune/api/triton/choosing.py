"""Chooses a kernel's configuration for a key that this process has not met yet."""

import threading
import time
import warnings
from collections import Counter
from collections.abc import Hashable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import torch
import triton
from triton.runtime import Autotuner

from autotune.api.triton.outcome import Tuning
from autotune.api.triton.settings import Settings
from autotune.api.triton.stored import Subject, digest, read_neighbours, read_stored
from autotune.api.triton.tuning import favourites, tune, turn
from autotune.errors import AutotuneError, RunError, StoreError
from autotune.model import Config, Status, Value
from autotune.targets.triton.configs import named_configs
from autotune.targets.triton.copies import address_holder, foreign_array
from autotune.targets.triton.launcher import Call
from autotune.targets.triton.source import Source, behaviour, plain, read_source
from autotune.targets.triton.timers import current_device, is_capturing

LAST_TRY = 64
"""A key that could not be tuned is tried again at its 2nd, 4th, 8th call and so on, up to this."""
_TUNING = threading.RLock()
_unwritable: set[Path] = set()

Configs = Mapping[Config, triton.Config]


class Chooser:
    def __init__(self, tuner: Autotuner, settings: Settings) -> None:
        self._tuner = tuner
        self._settings = settings
        self._calls: Counter[Hashable] = Counter()
        self._stand_ins: dict[Hashable, triton.Config] = {}
        """What is used for each key that could not be tuned."""
        self._warned: set[str] = set()

    def choose(self, call: Call, key: Hashable) -> triton.Config | None:
        """Returns None if only Triton's own autotuner can tune this call."""
        with _TUNING:
            if key in self._tuner.cache:  # Another thread has just tuned it.
                return self._tuner.cache[key]
            calls = self._calls[key] + 1
            if key in self._stand_ins and calls & (calls - 1):
                self._calls[key] = calls
                return self._stand_ins[key]
            configs = named_configs(self._pruned(call))
            try:
                return self._choose(call, key, configs)
            except AutotuneError:
                raise
            except Exception as error:
                why = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
                if isinstance(error, torch.OutOfMemoryError | MemoryError):
                    why = "there is no memory for copies of its arguments"
            # By now the exception is gone, and with it the copies that it kept alive.
            self._warn("failed", f"It runs untuned, because {why}.")
            return self._stand_in(call, key, _first_that_loads(call, list(configs.values())))

    @cached_property
    def _source(self) -> Source:
        return read_source(self._tuner.fn)

    def _pruned(self, call: Call) -> list[triton.Config]:
        self._tuner.nargs = call.positional
        try:
            configs: list[triton.Config] = list(self._tuner.prune_configs(dict(call.kwargs)))
        finally:
            self._tuner.nargs = None
        if twice := sorted({name for one in configs for name in one.kwargs} & call.kwargs.keys()):
            raise ValueError(
                f"Conflicting meta-parameters: {', '.join(twice)}. The configurations set these, "
                "so leave them out of the call."
            )
        return configs

    def _choose(self, call: Call, key: Hashable, configs: Configs) -> triton.Config | None:
        if len(configs) == 1 and not self._settings.reference:
            return self._keep(call, key, *configs.values())
        subject, database = self._subject(call, list(configs)), self._settings.database
        stored = read_stored(database, subject)
        if stored.best is None and (call.kwargs.get("warmup") or is_capturing()):
            return self._guess(call, subject, configs, stored.faults)
        if stored.best is None:
            if name := foreign_array(call.named) or (
                self._source.makes_pointers and address_holder(call.named)
            ):
                why = f"`{name}` points to memory that cannot be copied"
                self._warn("stock", f"Triton's own autotuner tunes it, unchecked, because {why}.")
                return None
            with turn(database, subject) as record:
                if (stored := read_stored(database, subject)).best is None:
                    started = time.perf_counter()
                    parts = configs, subject, self._source, self._settings, record, stored.faults
                    tuning = tune(call, *parts)
                    self._store(subject, tuning)
                    _publish(self._tuner, key, configs, tuning, time.perf_counter() - started)
                    return self._use(call, key, subject, configs, tuning)
        for warning in stored.warnings:
            self._warn(warning[:40], warning, subject)
        return self._keep(call, key, configs[stored.best])

    def _subject(self, call: Call, configs: list[Config]) -> Subject:
        settings, source, device = self._settings, self._source, current_device(self._tuner.fn)
        checks = [behaviour(settings.reference), settings.rtol, settings.atol, [*settings.scratch]]
        parts = {
            "the [triton] table": digest([source.name, *checks]),
            "the kernel": digest(source.text),
            "the device": digest(device.name),
            "the driver": digest([device.platform, device.driver]),
        }
        problem: dict[str, Value] = {"kernel": source.name}
        for name in filter(call.named.__contains__, self._tuner.keys):
            value = call.named[name]
            value = list(value.shape) if isinstance(value, torch.Tensor) else value
            problem[f"{name}_" if name in ("kernel", "dtypes") else name] = plain(value)
        dtypes = [str(value.dtype) for value in call.named.values() if hasattr(value, "dtype")]
        problem["dtypes"] = " ".join(dtypes).replace("torch.", "")
        return Subject(source.name, device, parts, problem, configs, settings.trials)

    def _guess(
        self, call: Call, subject: Subject, configs: Configs, faults: Mapping[Config, object]
    ) -> triton.Config:
        """Nothing can be launched for a trial, so the choice is not kept."""
        likely = favourites(read_neighbours(self._settings.database, subject), subject)
        order = sorted(dict.fromkeys([*likely, *configs]), key=faults.__contains__)
        if not call.kwargs.get("warmup"):
            advice = "Call it once with the same key before the capture."
            self._warn("graph", f"It runs untuned in a CUDA graph. {advice}", subject)
        return _first_that_loads(call, [configs[config] for config in order])

    def _store(self, subject: Subject, tuning: Tuning) -> None:
        from autotune.api.triton.storing import store

        database = self._settings.database
        try:
            if not tuning.is_blank:
                store(database, subject, tuning)
        except StoreError as error:
            if database not in _unwritable:
                _unwritable.add(database)
                why = str(error).replace("--db", "`db=`")
                self._warn("store", f"Results are kept only until this process ends: {why}")

    def _use(
        self, call: Call, key: Hashable, subject: Subject, configs: Configs, tuning: Tuning
    ) -> triton.Config:
        wrong = [configs[c] for c, own in tuning.trials.items() if own.status is Status.WRONG]
        best = tuning.verdict.best
        if not best and wrong and self._settings.reference:
            raise RunError(
                f"no configuration of {subject.kernel} agrees with the reference. "
                + " ".join(tuning.verdict.warnings)
            )
        for warning in tuning.verdict.warnings:
            self._warn(warning if "rejected" in warning else warning[:40], warning, subject)
        if not best:  # The launch then raises what Triton itself would, if there is anything.
            return self._stand_in(call, key, (wrong or list(configs.values()))[0])
        for other in [other for other, config in self._tuner.cache.items() if config in wrong]:
            del self._tuner.cache[other]
        if tuning.is_blank:
            self._warn(
                "blank",
                "It wrote nothing but zeros or NaN, so a wrong configuration would not show. The "
                "first one is used until a call has real data.",
                subject,
            )
            return self._stand_in(call, key, configs[best.config])
        return self._keep(call, key, configs[best.config])

    def _stand_in(self, call: Call, key: Hashable, config: triton.Config) -> triton.Config:
        self._calls[key] += 1
        if self._calls[key] == 1:
            self._tuner.pre_hook(call.for_hooks(config), reset_only=True)
        self._stand_ins[key] = config
        if self._calls[key] >= LAST_TRY:
            self._tuner.cache[key] = config
        return config

    def _keep(self, call: Call, key: Hashable, config: triton.Config) -> triton.Config:
        """As in Triton, `reset_to_zero` also clears the caller's tensors in a key's first call."""
        if not call.kwargs.get("warmup"):
            if not self._calls[key]:
                self._tuner.pre_hook(call.for_hooks(config), reset_only=True)
            self._calls[key] += 1
            self._tuner.cache[key] = config
        return config

    def _warn(self, topic: str, text: str, subject: Subject | None = None) -> None:
        if topic not in self._warned:
            self._warned.add(topic)
            key = subject and {n: v for n, v in subject.problem.items() if n != "kernel"}
            where = self._tuner.base_fn.__name__ + (f" ({Config(key)})" if key else "")
            code = self._tuner.base_fn.__code__
            place = code.co_filename, code.co_firstlineno
            warnings.warn_explicit(f"autotune: {where}: {text}", RuntimeWarning, *place, "autotune")


def _first_that_loads(call: Call, configs: list[triton.Config]) -> triton.Config:
    for config in configs:
        with suppress(Exception):
            # Asking for the launcher loads the kernel, which fails if it does not fit the device.
            getattr(call.compile(config), "run", None)
            return config
    return configs[0]


def _publish(tuner: Autotuner, key: Hashable, configs: Configs, tuning: Tuning, s: float) -> None:
    """Sets what Triton's autotuner sets, which users and libraries read."""
    best = tuning.verdict.best
    times = {c: own.time_s for c, own in tuning.trials.items() if own.status is Status.OK}
    times |= {finalist.config: finalist.time_s for finalist in tuning.verdict.finalists}
    tuner.bench_time = s
    tuner.configs_timings = {
        configs[config]: [1000 * times.get(config, float("inf"))] * 3 for config in tuning.trials
    }
    if best and triton.knobs.autotuning.print:
        print(f"autotune tuned {tuner.base_fn.__name__} for {key} in {s:.2f} s: {best.config}")
    if best and (listener := getattr(triton.knobs.autotuning, "listener", None)):
        kernel = tuner.fn
        while kernel.fn is not tuner.base_fn:
            kernel = kernel.fn
        found = {"best_config": configs[best.config], "configs_timings": tuner.configs_timings}
        listener(fn=kernel, key=key, duration=s, cache_hit=False, **found)
