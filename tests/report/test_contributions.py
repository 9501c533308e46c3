"""What each change from the baseline to the winner contributed."""

import math

import numpy as np
import pytest

from autotune.model import Config, Status
from autotune.report.analysis.contributions import Raced, contributions_of
from autotune.report.analysis.grid import Grid
from autotune.study.conditions import Conditions, read_parameter
from tests.report.studies import configs, dataset


def explained(parameters, timing, baseline, winner, tried=None, **errors):
    baseline, winner = Config(baseline), Config(winner)
    grid = Grid.of(dataset(parameters, timing, tried))
    raced = Raced({winner: timing(**baseline) / timing(**winner)}, **errors)
    conditions = Conditions(parameters, {})
    return contributions_of(grid, baseline, winner, raced, conditions, lambda _: True)


def gains(found):
    return {one.name: one.gain for one in found.ranked}


def test_the_change_that_gave_the_gain_is_found_beside_a_parameter_with_a_terrible_value():
    def timing(block, fused):
        return {1: 500, 64: 1, 128: 0.999}[block] * (0.8 if fused else 1)

    parameters = {"block": [1, 64, 128], "fused": [False, True]}
    found = explained(
        parameters, timing, {"block": 64, "fused": False}, {"block": 128, "fused": True}
    )
    assert found.is_measured
    assert gains(found) == pytest.approx({"fused": 1.25, "block": 1.001}, rel=1e-4)
    fused, block = found.ranked
    assert block.interval[0] < 1 < fused.interval[0]
    assert fused.alone == {"block": 64, "fused": True} == block.undone


def test_two_changes_that_help_only_together_share_the_gain():
    both = {"a": [0, 1], "b": [0, 1]}
    found = explained(both, lambda a, b: 1 if a and b else 4, {"a": 0, "b": 0}, {"a": 1, "b": 1})
    assert gains(found) == pytest.approx({"a": 2, "b": 2})


def test_an_order_of_changes_that_leads_through_a_rejected_trial_is_left_out():
    def timing(a, b):
        return Status.WRONG if b > a else 6 / (1 + a) / (1 + 2 * b)

    found = explained({"a": [0, 1], "b": [0, 1]}, timing, {"a": 0, "b": 0}, {"a": 1, "b": 1})
    assert found.is_measured and gains(found) == pytest.approx({"a": 2, "b": 3})


def test_a_conditional_parameter_goes_with_its_switch():
    window = read_parameter({"values": [20, 27], "when": "long"})
    parameters = {"long": [False, True], "window": window, "k": [1, 2]}
    tried = list(dict.fromkeys(map(Conditions(parameters, {}).active, configs(parameters))))

    def timing(long, k, window=None):
        return {None: 3, 20: 2, 27: 1}[window] / k

    winner = {"long": True, "window": 27, "k": 2}
    found = explained(parameters, timing, {"long": False, "k": 1}, winner, tried)
    assert gains(found) == pytest.approx({"long": 3, "k": 2})


@pytest.mark.parametrize(("seed", "changes"), [(0, 3), (1, 5), (2, 9), (3, 12)])
def test_estimated_gains_multiply_to_the_speed_up_and_cover_the_truth(seed, changes):
    rng, names = np.random.default_rng(seed), [f"p{number}" for number in range(changes)]
    slopes = dict(zip(names, rng.uniform(0, 0.3, changes), strict=True))

    def timing(**config):
        return math.exp(-sum(slopes[name] * value for name, value in config.items()))

    baseline, winner = (Config(dict.fromkeys(names, value)) for value in (0, 3))
    drawn = [dict(zip(names, rng.integers(0, 4, changes).tolist(), strict=True)) for _ in range(40)]
    tried = list(dict.fromkeys([baseline, winner, *map(Config, drawn)]))
    found = explained({name: [0, 1, 2, 3] for name in names}, timing, baseline, winner, tried)
    assert not found.is_measured
    assert math.prod(gains(found).values()) == pytest.approx(1 / timing(**winner), rel=1e-4)
    for one in found.ranked:
        assert one.interval[0] < math.exp(3 * slopes[one.name]) < one.interval[1]


def test_two_trials_cannot_tell_which_of_two_changes_helped():
    ends = [Config({"a": value, "b": value}) for value in (0, 1)]
    found = explained({"a": [0, 1], "b": [0, 1]}, lambda a, b: 4 - 3 * a, *ends, tried=ends)
    assert all(one.interval[0] < 1 and one.interval[1] > 4 for one in found.ranked)


@pytest.mark.parametrize("errors", [{"speedup_error": 0.1}, {"run_error": 0.15}])
def test_a_gain_is_no_surer_than_the_timings_behind_it(errors):
    both, ends = {"a": [0, 1], "b": [0, 1]}, ({"a": 0, "b": 0}, {"a": 1, "b": 1})
    quiet, noisy = (
        explained(both, lambda a, b: 4 / (1 + a) / (1 + b / 10), *ends, **own)
        for own in ({}, errors)
    )
    assert gains(quiet) == gains(noisy) == pytest.approx({"a": 2, "b": 1.1})
    assert noisy.ranked[1].interval[0] < 1 < quiet.ranked[1].interval[0]
