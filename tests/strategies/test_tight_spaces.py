"""Searches in spaces where nearly every combination is invalid, or a list is very long."""

import math

import numpy as np
import pytest

from autotune.strategies import STRATEGIES, Brief, exhaustive
from autotune.strategies.bayes.candidates import Candidates
from autotune.study import solving
from autotune.study.constraint import from_expression
from autotune.study.expression import Expression
from autotune.study.solving import building
from autotune.study.space import Space
from tests.strategies.driving import drive, lowest


def make(names, last, rule):
    constraint = from_expression("rule", Expression(rule), names, {})
    return Space(dict.fromkeys(names, range(1, last + 1)), [constraint])


def distance(config):
    return 1 + sum(
        abs(math.log(a / b)) for a, b in zip(config.values(), (90, 40, 570, 300), strict=False)
    )


@pytest.fixture(scope="module")
def fixed_sum():
    return make("abcd", 1000, "a + b + c + d == 1000")


@pytest.mark.parametrize("name", STRATEGIES)
def test_every_strategy_proposes_new_points_under_an_equality(name, fixed_sum):
    told = drive(STRATEGIES[name](Brief(fixed_sum, trials=20)), distance, 20)
    assert len({observation.config for observation in told}) == 20
    assert {sum(observation.config.values()) for observation in told} == {1000}


def test_the_model_closes_in_although_no_single_change_is_valid(fixed_sum):
    told = drive(STRATEGIES["auto"](Brief(fixed_sum, trials=70)), distance, 70)
    assert lowest(told) < 1.3


def test_a_leader_has_neighbours_under_a_fixed_product():
    space = make("abcde", 4096, "a * b * c * d * e == 2882880")
    leader = np.array([space.locate(dict(zip("abcde", (13, 80, 7, 36, 11), strict=True)))])
    around = Candidates(space, np.random.default_rng(0)).around(leader)
    assert space.admits(around).all()
    assert len(np.unique(around[(around != leader).sum(axis=1) == 2], axis=0)) > 20


def test_the_listing_does_not_wait_for_billions_of_invalid_points(monkeypatch):
    monkeypatch.setattr(exhaustive, "MAX_EMPTY_CHUNKS", 3)
    space = make("abc", 4096, "a * b * c >= 2**35")
    configs = STRATEGIES["exhaustive"](Brief(space)).ask(3000)
    assert len({config for config in configs if math.prod(config.values()) >= 2**35}) == 3000


def test_a_random_search_ends_when_all_that_was_found_is_used_up(monkeypatch):
    monkeypatch.setattr(building, "MAX_TESTS", 1000)
    monkeypatch.setattr(solving, "SAMPLES", (8000,))
    monkeypatch.setattr(solving, "ENOUGH", 10)
    space = make("abcd", 1000, "a + b + c + d == 1000")
    configs = STRATEGIES["random"](Brief(space)).ask(10**6)
    assert len(set(configs)) == space.drawable < space.count.valid / 2


def test_optuna_takes_a_very_long_list_of_text():
    space = Space({"file": [f"f{number}" for number in range(50_000)], "fast": [False, True]})
    told = drive(STRATEGIES["tpe"](Brief(space, trials=15)), lambda c: 2 - c["fast"], 15)
    assert len({observation.config for observation in told}) == 15
