"""Warnings about a result. Each names its cause and its remedy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean, median

from autotune.model import Config, Device, Finalist, Sample, Value
from autotune.tuning.confirm.edges import worth_widening


@dataclass(frozen=True)
class Observed:
    """What was observed of the best configuration, and of the machine."""

    best: Finalist
    samples: Sequence[Sample]
    device: Device
    parameters: Mapping[str, Sequence[Value]] = field(default_factory=dict)
    telemetry: Sequence[Mapping[str, float]] = ()
    slowdowns: Sequence[Sequence[float]] = ()
    """For each unit, its slowdown at each reading of the drift monitor."""
    other_cores: float = 0.0
    ratios: Mapping[Config, float] = field(default_factory=dict)
    """For each of the leading trials, its cost divided by that of the best."""


def advise(observed: Observed) -> list[str]:
    rules = (_drift, _small_launch, _clocks, _host_time, _skew, _busy_host, _edges)
    return [advice for rule in rules if (advice := rule(observed))]


def _drift(observed: Observed) -> str | None:
    if not (shifts := sum(a != b for own in observed.slowdowns for a, b in pairwise(own))):
        return None
    widest = max(observed.slowdowns, key=lambda own: max(own) / min(own))
    return (
        f"The machine's speed shifted {'once' if shifts == 1 else f'{shifts} times'}, by up to "
        f"{max(widest) / min(widest):.2g} times. The trials that this touched were corrected or "
        "measured again; look for throttling, power saving or other work if it recurs."
    )


def _small_launch(observed: Observed) -> str | None:
    launches = [s.measurements for s in observed.samples if "work_items" in s.measurements]
    if not launches:
        return None
    units, items = int(observed.device.limits["max_compute_units"]), launches[0]["work_items"]
    enough = units * (64 if observed.device.type == "gpu" else 1)
    if launches[0].get("work_groups", units) >= units and items >= enough:
        return None
    groups = f" in {launches[0]['work_groups']:,.0f} groups" if "work_groups" in launches[0] else ""
    return (
        f"The launch is too small to fill the device: {items:,.0f} work-items{groups} for {units} "
        "compute units. If real inputs are larger, tune with a larger [problem]."
    )


def _clocks(observed: Observed) -> str | None:
    # An idle GPU rests its clock, which says nothing about the trials.
    busy = [t for t in observed.telemetry if "clock_mhz" in t and t.get("load", 1) > 0.05]
    if len(busy) < 3 or observed.device.type == "cpu":
        return None
    clocks, third = [t["clock_mhz"] for t in busy], len(busy) // 3
    early, late = median(clocks[:third]), median(clocks[-third:])
    remedy = "check its cooling, its power limit and the system's power plan"
    if late < 0.95 * early:
        return (
            f"The GPU's clock fell from {early:,.0f} to {late:,.0f} MHz during the study; {remedy}."
        )
    if fmean(t.get("throttled", 0.0) for t in busy) > 0.2:
        return f"The GPU was throttled for heat or power during much of the study; {remedy}."
    if median(clocks) < 0.7 * (top := busy[0].get("max_clock_mhz", 0.0)):
        return f"The GPU's clock was low, {median(clocks):,.0f} of {top:,.0f} MHz; {remedy}."
    return None


def _host_time(observed: Observed) -> str | None:
    time_s, wall_s = observed.best.time_s, observed.best.measurements.get("wall_s", 0.0)
    if wall_s < 3 * time_s or not any(sample.warmup for sample in observed.samples):
        return None
    return (
        f"The host waits {wall_s * 1e6:,.0f} µs for {time_s * 1e6:,.1f} µs on the device, so "
        'launch overhead outweighs tuning. Do more in each launch, or set objective = "wall".'
    )


def _skew(observed: Observed) -> str | None:
    times = [sample.time_s for sample in observed.samples if not sample.warmup]
    if len(times) < 10 or abs(excess := fmean(times) / median(times) - 1) < 0.1:
        return None
    return (
        f"The winner's mean time is {excess:+.0%} off its median, so some runs are far out. "
        'Quieten the machine or, if slow runs matter, set objective = "p95" or "mean_s".'
    )


def _busy_host(observed: Observed) -> str | None:
    on_host = observed.device.type == "cpu"
    cores = int(observed.device.limits.get("max_compute_units", 1))
    if observed.other_cores < (max(0.5, cores / 8) if on_host else 4):
        return None
    return (
        f"The host was busy: other programs used {observed.other_cores:.1f} cores during "
        "confirmation. Stop them for sharper timings."
    )


def _edges(observed: Observed) -> str | None:
    winner = observed.best.config
    if observed.ratios.keys() == {winner}:  # Nothing else has passed, so there is no trend.
        return None
    if not (names := worth_widening(winner, observed.parameters, observed.ratios)):
        return None
    edges = ", ".join(f"{name} = {winner[name]}" for name in names)
    return (
        f"The best is at the edge of the listed range in {edges}, so values beyond may be better. "
        "If any are possible, add them and run again; the trials so far are kept."
    )
