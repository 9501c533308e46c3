"""A prior helps when it is right, and costs little when it is not."""

import random

import pytest

from autotune.model import Config
from autotune.strategies import STRATEGIES, Brief
from tests.strategies.driving import bowl, drive, everything, lowest, observe, tiles

SPACE = tiles()


def recorded(cost):
    return [observe(config, cost(config)) for config in everything(SPACE)]


def search(prior, trials, name="auto"):
    return lowest(drive(STRATEGIES[name](Brief(SPACE, 0, trials, [prior])), bowl, trials))


@pytest.mark.parametrize("name", ["auto", "tpe"])
def test_the_best_of_a_prior_is_tried_first(name):
    assert search(recorded(lambda config: 1000 * bowl(config)), 1, name) == pytest.approx(1)


def test_a_prior_with_its_optimum_nearby_shortens_the_search():
    shifted = recorded(lambda config: bowl(Config({**config, "unroll": config["unroll"] * 2})))
    assert search(shifted, 15) == pytest.approx(1)


def test_a_prior_with_other_values_counts_at_the_nearest_ones():
    moved = [
        observe(Config({**o.config, "x": o.config["x"] * 1.1}), o.cost) for o in recorded(bowl)
    ]
    assert search(moved, 1) == pytest.approx(1)


@pytest.mark.parametrize(
    "cost",
    [
        lambda config: 1 / bowl(config),
        lambda config: 1 + random.Random(config.key).random(),
        lambda config: None if config["layout"] == "tiles" else bowl(config),
    ],
    ids=["reversed", "unrelated", "optimum failed there"],
)
def test_a_misleading_prior_does_not_hide_the_optimum(cost):
    assert search(recorded(cost), 50) == pytest.approx(1)
