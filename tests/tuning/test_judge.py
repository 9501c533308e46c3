import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import trim_mean
from scipy.stats.mstats import trimmed_mean_ci

from autotune.tuning.confirm.gaps import Gap, Look
from autotune.tuning.confirm.judge import Judge
from autotune.tuning.confirm.noise import Noise
from autotune.tuning.confirm.statistics import Spread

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
    costs = [dict(enumerate(first)), dict(enumerate(second))]
    drifting = [{r: cost + drift * r for r, cost in own.items()} for own in costs]
    gap, mirrored = Gap.between(*costs), Gap.between(*reversed(drifting))
    assert gap.center == pytest.approx(-mirrored.center, abs=1e-6)
    assert gap.errors[0].size == pytest.approx(mirrored.errors[0].size, abs=1e-6)


@given(logs, logs, st.floats(0, 5))
def test_the_noise_of_other_pairs_never_narrows_an_interval(first, second, noise):
    gap = Gap.between(dict(enumerate(first)), dict(enumerate(second)))
    assert gap.drawn_up(noise).radius(0.01) >= gap.radius(0.01) * (1 - 1e-9)


@pytest.mark.parametrize("noise", [1, 10])
def test_repeated_looks_at_two_equals_seldom_tell_them_apart(noise):
    def is_ever_told_apart(rng):
        runs = [(rng.gauss(0, noise), rng.gauss(0, 1)) for _ in range(100)]
        for n in (*range(3, 12), 13, 16, 20, 25, 32, 45, 65, 100):
            gap = Gap.between(*(dict(enumerate(own)) for own in zip(*runs[:n], strict=True)))
            if Look(gap, margin=0).is_settled:
                return True
        return False

    assert sum(is_ever_told_apart(random.Random(seed)) for seed in range(400)) <= 0.06 * 400


@pytest.mark.parametrize("runs", [1, 3])
def test_the_reach_of_a_screening_holds_a_true_equal_and_little_more(runs):
    rng = random.Random(0)
    noise = Noise.of([[rng.gauss(0, 0.1) for _ in range(60)] for _ in range(8)], [])
    screened = [min(rng.gauss(0, 0.1) for _ in range(runs)) for _ in range(4000)]
    assert 0.002 < sum(figure > noise.reach(runs) for figure in screened) / 4000 < 0.02


def judge(**times):
    """Each entrant has a time for each round, or None where it did not run."""
    costs = {
        int(e[1]): {r: math.log(t) for r, t in enumerate(own) if t} for e, own in times.items()
    }
    judge = Judge(list(costs), lambda a, b: Gap.between(costs[a], costs[b]), 0, 0.005)
    return judge, lambda entrant: Spread.of(list(costs[entrant].values())).variance


def standing(distances, **times):
    made, scatter = judge(**{entrant: own * 10 for entrant, own in times.items()})
    return made.standing(distances, scatter)


def test_a_tie_goes_to_the_steadier_and_then_to_the_one_nearer_the_baseline():
    steady = standing({1: 1, 2: 3}, e0=[2, 2], e1=[0.97, 1.03], e2=[1.001, 1.001])
    near = standing({1: 3, 2: 1}, e0=[2, 2], e1=[1, 1], e2=[1.001, 1.001])
    assert (steady.best, steady.tied) == (near.best, near.tied) == (2, (1,))


def test_a_gain_within_the_margin_keeps_the_baseline():
    kept = standing({}, e0=[1.002, 1.002], e1=[1, 1])
    assert (kept.best, kept.beats_baseline, kept.open) == (0, False, {})


def test_a_newcomer_that_beats_the_leader_has_beaten_the_baseline_that_it_never_met():
    made, scatter = judge(e0=[4, 4, 4], e1=[2] * 6, e2=[None] * 3 + [1] * 3)
    result = made.standing({}, scatter)
    assert (result.best, result.tied, result.open) == (2, (), {})
    assert math.exp(made.gap(0, 2).center) == pytest.approx(4)


def test_a_lucky_newcomer_does_not_take_back_what_has_been_proven():
    made, scatter = judge(e0=[4, 4, 4], e1=[2] * 6, e2=[None] * 3 + [1.2, 2.4, 1.7])
    result = made.standing({}, scatter)
    assert (result.best, result.tied, result.beats_baseline) == (1, (2,), True)


def test_replicates_that_follow_a_slow_change_count_for_less():
    rng = random.Random(0)
    wave = [0.02 + 0.03 * math.sin(r / 8) + rng.gauss(0, 0.005) for r in range(50)]
    steady = dict.fromkeys(range(50), 0.0)
    assert not Look(Gap.between(dict(enumerate(wave)), steady), 0.005).is_behind
    rng.shuffle(wave)
    assert Look(Gap.between(dict(enumerate(wave)), steady), 0.005).is_behind
