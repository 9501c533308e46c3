"""Sets what Triton's autotuner sets after tuning, which users and libraries read."""

import time
from collections.abc import Hashable, Mapping

import triton
from triton.runtime import Autotuner

from autotune.api.triton.outcome import Tuning
from autotune.api.triton.stored import Stored
from autotune.model import Config, Status
from autotune.targets.triton.source import jit_function

Configs = Mapping[Config, triton.Config]


def publish_tuning(tuner: Autotuner, key: Hashable, configs: Configs, tuning: Tuning) -> None:
    times = {c: own.time_s for c, own in tuning.trials.items() if own.status is Status.OK}
    times |= {finalist.config: finalist.time_s for finalist in tuning.verdict.finalists}
    _set_timings(tuner, {configs[config]: times.get(config) for config in tuning.trials})
    tuner.bench_time = seconds = time.time() - tuning.started_at
    if best := tuning.verdict.best:
        if triton.knobs.autotuning.print:
            name = tuner.base_fn.__name__
            print(f"autotune tuned {name} for {key} in {seconds:.2f} s: {best.config}")
        _tell_listener(tuner, key, configs[best.config], seconds)


def publish_stored(tuner: Autotuner, key: Hashable, configs: Configs, stored: Stored) -> None:
    assert stored.best is not None
    _set_timings(tuner, {configs[config]: time_s for config, time_s in stored.times.items()})
    _tell_listener(tuner, key, configs[stored.best], None)


def _set_timings(tuner: Autotuner, times_s: Mapping[triton.Config, float | None]) -> None:
    """Triton gives three quantiles in milliseconds, and infinity for what has failed."""
    tuner.configs_timings = {
        config: [1000 * (time_s or float("inf"))] * 3 for config, time_s in times_s.items()
    }


def _tell_listener(
    tuner: Autotuner, key: Hashable, best: triton.Config, seconds: float | None
) -> None:
    if listener := getattr(triton.knobs.autotuning, "listener", None):  # Triton 3.6 has none.
        kernel = jit_function(tuner.fn)
        found = {"best_config": best, "configs_timings": tuner.configs_timings}
        listener(fn=kernel, key=key, duration=seconds, cache_hit=seconds is None, **found)
