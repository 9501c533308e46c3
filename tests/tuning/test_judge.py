import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import trim_mean
from scipy.stats.mstats import trimmed_mean_ci

from autotune.tuning.confirm.judge import Judge
from autotune.tuning.confirm.statistics import Spread
from benchmarks import verdicts

logs = st.lists(st.floats(-3, 3), min_size=3, max_size=30)


@given(logs)
def test_the_center_is_the_trimmed_mean(values):
    assert Spread.of(values).center == pytest.approx(trim_mean(values, 0.2), abs=1e-9)


def test_the_interval_agrees_with_scipy():
    values = [random.Random(seed).gauss(0, 1) for seed in range(100)]
    low, high = trimmed_mean_ci(values, (0.2, 0.2), alpha=0.05)
    assert Spread.of(values).radius(0.05) == pytest.approx((high - low) / 2, rel=0.02)


@given(logs, logs, st.floats(-5, 5))
def test_a_gap_is_antisymmetric_and_ignores_what_a_round_shares(first, second, drift):
    costs = {0: dict(enumerate(first)), 1: dict(enumerate(second))}
    drifting = {e: {r: cost + drift * r for r, cost in own.items()} for e, own in costs.items()}
    gap, mirrored = Judge(costs, 0, 0.005).gap(0, 1), Judge(drifting, 0, 0.005).gap(1, 0)
    assert (gap.center, gap.radius) == pytest.approx((-mirrored.center, mirrored.radius), abs=1e-6)


@pytest.mark.parametrize("noise", verdicts.NOISES.values(), ids=list(verdicts.NOISES))
def test_equals_seldom_get_a_winner_and_the_interval_covers(noise):
    tally = verdicts.simulate(verdicts.race, noise, ahead=0.0, studies=20)
    assert tally.beats_baseline <= 0.05
    assert tally.covered >= 0.93


def test_one_that_is_two_percent_ahead_is_named():
    noise = verdicts.NOISES["two modes, 1.3% apart"]
    assert verdicts.simulate(verdicts.race, noise, ahead=0.02, studies=60).right_winner >= 0.95


def standing(distances, **times):
    costs = {
        int(e[1]): {r: math.log(t) for r, t in enumerate(own * 10)} for e, own in times.items()
    }
    return Judge(costs, baseline=0, margin=0.005).standing(distances)


def test_a_tie_goes_to_the_steadier_and_then_to_the_one_nearer_the_baseline():
    steady = standing({1: 1, 2: 3}, e0=[2, 2], e1=[0.97, 1.03], e2=[1.001, 1.001])
    near = standing({1: 3, 2: 1}, e0=[2, 2], e1=[1, 1], e2=[1.001, 1.001])
    assert (steady.best, steady.tied) == (near.best, near.tied) == (2, (1,))


def test_a_gain_within_the_margin_keeps_the_baseline():
    kept = standing({}, e0=[1.002, 1.002], e1=[1, 1])
    assert (kept.best, kept.beats_baseline, kept.open) == (0, False, ())
