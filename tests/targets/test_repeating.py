"""How many runs a configuration gets."""

import pytest

from autotune.model import Config, Request, Sample
from autotune.targets.backend import FIRST_RUNS_SEEN, WarmUpCost, repeat


def screened(cost, first_s, later_s, leader_s=0.002):
    times = iter([first_s, *[later_s] * 7])
    request = Request(Config({}), max_runs=7, max_s=1.0, leader_s=leader_s)
    return repeat(request, lambda: Sample(next(times)), True, cost).samples


def taught(factor):
    cost = WarmUpCost()
    for _ in range(FIRST_RUNS_SEEN):
        screened(cost, factor * 0.002, 0.002)
    return cost


def test_a_sure_loser_is_timed_by_its_first_run():
    assert [(s.time_s, s.warmup) for s in screened(taught(1.1), 0.01, 0.009)] == [(0.01, False)]


@pytest.mark.parametrize(
    ("cost", "first_s", "leader_s"),
    [
        (WarmUpCost(), 0.1, 0.002),
        (taught(30), 0.1, 0.002),
        (taught(1.1), 0.004, 0.002),
        (taught(1.1), 0.0005, 0.00001),
        (taught(1.1), 0.1, None),
    ],
    ids=["nothing known", "slow first runs", "not far behind", "cheap to repeat", "no leader"],
)
def test_any_other_gets_a_warm_run(cost, first_s, leader_s):
    first, second, *_ = screened(cost, first_s, 0.001, leader_s)
    assert (first.warmup, second.warmup, second.time_s) == (True, False, 0.001)


def test_a_sure_loser_gets_a_second_run_if_its_energy_is_needed():
    """A kernel's first run has no energy, and a run stops at a trial that lacks it."""
    runs = iter([Sample(0.01), Sample(0.01, {"energy_j": 2.0})])
    request = Request(Config({}), max_runs=7, leader_s=0.002, energy=True)
    [timed] = repeat(request, lambda: next(runs), True, taught(1.1)).timed
    assert timed.measurements == {"energy_j": 2.0}


def test_a_stall_after_a_fast_warm_up_makes_no_loser():
    times = iter([0.001, 0.1, *[0.001] * 6])
    request = Request(Config({}), max_runs=7, max_s=1.0, leader_s=0.002)
    outcome = repeat(request, lambda: Sample(time_s := next(times), {"wall_s": time_s}), True)
    assert min(sample.time_s for sample in outcome.timed) == 0.001
