"""What each change from the baseline to the winner contributed to the speed-up.

A change's gain depends on which others were made before it, so it is averaged over the orders in
which they can be made. That is its Shapley value, and these multiply to the whole speed-up. A step
that was never tried is estimated by the search's own kind of model, which widens the interval.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import permutations

import numpy as np

from autotune.model import Config
from autotune.report.analysis.grid import Floats, Grid, Indices
from autotune.strategies.bayes.axes import parameter_axis
from autotune.strategies.bayes.process import GaussianProcess
from autotune.strategies.bayes.threads import one_thread
from autotune.study.conditions import Conditions

MAX_EXHAUSTIVE = 6
"""With more changes than this, a random sample of their orders is taken."""
NORMAL_95 = 1.96
MAX_STEPS = 800
MAX_TRIALS = 250
WIDENING = 1.5
"""On recorded spaces, the model errs by about this much more than it expects to."""
LEAST_NOISE = 0.005
USUAL_NOISE = 0.03
"""This is assumed of a search time, until enough finalists show how far those are off."""

Subset = frozenset[str]


@dataclass(frozen=True)
class Contribution:
    name: str
    gain: float
    """How many times better this change makes the objective."""
    interval: tuple[float, float]
    alone: Config
    """The baseline with only this change."""
    undone: Config
    """The winner with only this change undone."""


@dataclass(frozen=True)
class Contributions:
    ranked: Sequence[Contribution]
    is_measured: bool
    """Whether every step was a trial, so that nothing rests on the model."""
    skips_orders: bool


@dataclass(frozen=True)
class Raced:
    """What the race has shown. The errors are standard deviations of logarithms."""

    speedups: Mapping[Config, float]
    speedup_error: float = 0.0
    """That of the winner's speed-up."""
    run_error: float = 0.0
    """That of one run, and so roughly that of a search time."""


def contributions_of(
    grid: Grid,
    baseline: Config,
    winner: Config,
    raced: Raced,
    conditions: Conditions,
    is_valid: Callable[[Config], bool],
) -> Contributions | None:
    """None if either end is not among the trials."""
    rows = {record.config: row for row, record in enumerate(grid.records)}
    names = [n for n in winner if n in baseline and repr(winner[n]) != repr(baseline[n])]
    if not names or not {baseline, winner} <= rows.keys() or np.isnan(grid.log_costs[rows[winner]]):
        return None

    @cache
    def after(changed: Subset) -> Config:
        """A conditional parameter comes and goes with the change that switches it on."""
        kept = {name: value for name, value in baseline.items() if name not in changed}
        return conditions.active(conditions.completed({**winner, **kept}))

    @cache
    def can_run(changed: Subset) -> bool:
        config = after(changed)
        if config == baseline:  # It may break a limit, and still be what the user runs today.
            return True
        return not grid.rejected[rows[config]] if config in rows else is_valid(config)

    steps, weights, skips_orders = _shapley_weights(names, can_run)
    speedups = {**raced.speedups, baseline: 1.0}
    confirmed = {rows[c]: -math.log(speedup) for c, speedup in speedups.items() if c in rows}
    logs, noise = _on_confirmed_scale(grid, confirmed, [rows[baseline], rows[winner]])
    screened = ~np.isin(np.arange(len(noise)), list(confirmed))
    noise[screened] = np.maximum(noise[screened], raced.run_error)
    configs = list(map(after, steps))
    places = np.array([rows.get(config, -1) for config in configs])
    is_measured = bool((places >= 0).all() and not np.isnan(logs[places]).any())
    if is_measured:
        means, covariance = logs[places], np.diag(noise[places] ** 2)
    else:
        means, covariance = _estimated(grid, logs, noise, configs, places)
    gains = weights @ means
    # An error of the whole speed-up may lie in any one change, so each range has all of it.
    variances = np.maximum(((weights @ covariance) * weights).sum(axis=1), 0)
    radii = NORMAL_95 * np.sqrt(variances + raced.speedup_error**2)
    found = [
        Contribution(
            name,
            math.exp(gain),
            (math.exp(gain - radius), math.exp(gain + radius)),
            after(frozenset([name])),
            after(frozenset(names) - {name}),
        )
        for name, gain, radius in zip(names, gains, radii, strict=True)
    ]
    return Contributions(sorted(found, key=lambda one: -one.gain), is_measured, skips_orders)


def _shapley_weights(
    names: Sequence[str], can_run: Callable[[Subset], bool]
) -> tuple[list[Subset], Floats, bool]:
    """The sets of changes on the way, and the weight of each one's cost in each change's gain.

    The last value says whether some orders were left out because a step of theirs cannot run.
    """
    orders: list[Sequence[str]] = []
    if len(names) <= MAX_EXHAUSTIVE:
        orders += permutations(names)
    else:
        rng = np.random.default_rng(0)
        for _ in range(max(MAX_STEPS // (2 * len(names)), 1)):
            order = rng.permutation(names).tolist()
            orders += [order, order[::-1]]  # Together they are exact for any pair's interaction.
    paths = [(order, [frozenset(order[:n]) for n in range(len(order) + 1)]) for order in orders]
    paths = [(order, path) for order, path in paths if all(map(can_run, path))] or paths
    steps = dict.fromkeys(step for _, path in paths for step in path)
    columns = {step: column for column, step in enumerate(steps)}
    weights = np.zeros((len(names), len(steps)))
    for made, path in paths:
        for name, before, behind in zip(made, path, path[1:], strict=False):
            weights[names.index(name), [columns[before], columns[behind]]] += (1, -1)
    return list(steps), weights / len(paths), len(paths) < len(orders)


def _on_confirmed_scale(
    grid: Grid, confirmed: Mapping[int, float], ends: Sequence[int]
) -> tuple[Floats, Floats]:
    """Each trial's log cost against the baseline's, from the race if it ran there, and its error.

    The two ends count as exact, so that the gains multiply to the speed-up of the verdict.
    """
    raced = [row for row in confirmed if not np.isnan(grid.log_costs[row])]
    gaps = np.array([confirmed[row] for row in raced]) - grid.log_costs[raced]
    logs = grid.log_costs + np.median(gaps)
    logs[list(confirmed)] = list(confirmed.values())
    error = math.sqrt((gaps.var() * len(gaps) + USUAL_NOISE**2 / 9) / len(gaps))
    noise = np.full(len(logs), max(error if len(gaps) > 2 else USUAL_NOISE, LEAST_NOISE))
    noise[list(ends)] = 0
    return logs, noise


def _estimated(
    grid: Grid, logs: Floats, noise: Floats, configs: Sequence[Config], places: Indices
) -> tuple[Floats, Floats]:
    """The mean and covariance of these configurations' log costs, given the nearest trials."""
    tried = np.stack([np.maximum(axis.codes, 0) for axis in grid.axes], axis=1).astype(np.int32)
    codes = [{repr(value): code for code, value in enumerate(axis.values)} for axis in grid.axes]
    wanted = np.array(
        [
            [own.get(repr(config.get(a.name)), 0) for a, own in zip(grid.axes, codes, strict=True)]
            for config in configs
        ],
        dtype=np.int32,
    )
    apart = np.sum([~np.isin(a, b) for a, b in zip(tried.T, wanted.T, strict=True)], axis=0)
    apart[places[places >= 0]] = -1
    known = np.flatnonzero(~np.isnan(logs))
    rows = known[np.lexsort((noise[known], apart[known]))][:MAX_TRIALS]
    center, spread = logs[rows].mean(), max(logs[rows].std(), LEAST_NOISE)
    targets, count = (logs[rows] - center) / spread, len(rows)
    process = GaussianProcess([parameter_axis(axis.values) for axis in grid.axes])
    with one_thread():
        for _ in range(3):  # One fit takes only a few steps, since a search repeats it often.
            process.fit(tried[rows], targets)
        points = np.concatenate([tried[rows], wanted])
        prior = process.covariance(points, points).astype(np.float64)
        # What the model takes for noise is mostly roughness that belongs to the configuration.
        same = np.concatenate([rows, np.where(places < 0, -1 - np.arange(len(places)), places)])
        prior += process.weights.noise * (same[:, None] == same)
        observed = prior[:count, :count] + np.diag((noise[rows] / spread) ** 2)
        solved = np.linalg.solve(observed, prior[:count, count:])
        covariance = prior[count:, count:] - prior[count:, :count] @ solved
    return center + spread * (targets @ solved), covariance * (WIDENING * spread) ** 2
