"""How well the model-based search does, on costs whose optimum is known."""

import random
from statistics import mean

import pytest

from autotune.model import Config, Observation, Status
from autotune.strategies import STRATEGIES, Brief
from autotune.strategies.exhaustive import Exhaustive
from autotune.strategies.history import MAX_PENDING
from tests.strategies.driving import bowl, drive, everything, lowest, make_space, observe, tiles

auto = STRATEGIES["auto"]
SEEDS = range(4)


@pytest.mark.parametrize(
    ("size", "trials", "exhaustive"),
    [(200, 200, True), (200, 199, False), (50, None, True), (51, None, False)],
)
def test_it_is_exhaustive_when_the_space_fits(size, trials, exhaustive):
    strategy = auto(Brief(make_space(a=range(size)), trials=trials))
    assert isinstance(strategy, Exhaustive) == exhaustive


@pytest.mark.parametrize("seed", SEEDS)
def test_it_finds_one_optimum_among_thousands_in_fifty_trials(seed):
    assert lowest(drive(auto(Brief(tiles(), seed, 50)), bowl, 50)) == pytest.approx(1)


@pytest.mark.parametrize("seed", SEEDS)
def test_it_finds_the_optimum_in_batches_too(seed):
    assert lowest(drive(auto(Brief(tiles(), seed, 100)), bowl, 100, room=100)) == pytest.approx(1)


def test_it_keeps_many_builders_busy_but_does_not_run_far_ahead():
    strategy = auto(Brief(tiles(), trials=500))
    drive(strategy, bowl, 100, room=10)
    assert len(strategy.ask(100)) == MAX_PENDING
    assert strategy.ask(100) == []


def test_it_learns_where_configurations_fail_and_still_reaches_the_edge():
    def cost(config):
        return None if config["x"] > 32 or config["unroll"] > 8 else bowl(config)

    searches = [drive(auto(Brief(tiles(), seed, 60)), cost, 60) for seed in SEEDS]
    by_chance = mean(cost(config) is None for config in everything(tiles()))
    assert mean(o.cost is None for told in searches for o in told[20:]) < by_chance / 2
    assert [lowest(told) for told in searches] == pytest.approx([1] * len(SEEDS))


def test_a_low_bound_is_not_taken_for_a_fast_result():
    strategy = auto(Brief(tiles(), trials=100))
    for config in random.Random(0).sample(everything(tiles()), 60):
        slow = config["layout"] == "banded"
        strategy.tell(
            Observation(config, Status.CUT_OFF, 1.01) if slow else observe(config, bowl(config))
        )
    assert all(o.config["layout"] != "banded" for o in drive(strategy, bowl, 5))


def test_it_leaves_a_leader_that_proves_wrong():
    def cost(config):
        return None if config["layout"] == "tiles" else bowl(config)

    strategy = auto(Brief(tiles(), trials=100))
    for observation in drive(strategy, bowl, 40):
        strategy.tell(observe(observation.config, cost(observation.config)))
    assert mean(o.cost is None for o in drive(strategy, cost, 10)) <= 0.2


def test_it_finds_a_gain_that_takes_two_changes_to_the_baseline():
    space = make_space(lambda a, b: a == b, a=[1, 2], b=[1, 2], **{n: range(6) for n in "cdefg"})
    baseline = Config({"a": 1, "b": 1, **dict.fromkeys("cdefg", 3)})

    def cost(config):
        return 3 - config["a"] + sum(config[name] != 3 for name in "cdefg")

    strategy = auto(Brief(space, trials=25))
    strategy.tell(observe(baseline, cost(baseline)))
    assert lowest(drive(strategy, cost, 24)) == 1


def test_it_goes_on_improving_with_more_results_than_it_models():
    strategy = auto(Brief(tiles(), trials=1000))
    losers = [config for config in everything(tiles()) if bowl(config) > 1.15]
    for config in random.Random(0).sample(losers, 600):
        strategy.tell(observe(config, bowl(config)))
    assert lowest(drive(strategy, bowl, 15)) == pytest.approx(1)
