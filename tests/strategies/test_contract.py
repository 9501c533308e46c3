"""What every strategy promises."""

import subprocess
import sys

import optuna
import pytest

from autotune.model import Config, Observation, Status
from autotune.strategies import STRATEGIES, Brief, optuna_strategy
from autotune.strategies.bayes.search import BayesianSearch
from tests.strategies.driving import bowl, drive, everything, make_space, observe, tiles

FACTORIES = {
    **STRATEGIES,
    # `auto` hands small spaces to `exhaustive`, but a low estimate of the budget can prevent that.
    "bayes": BayesianSearch,
    "own sampler": lambda brief: optuna_strategy(
        optuna.samplers.NSGAIISampler(population_size=5, seed=0)
    )(brief),
}


@pytest.fixture(params=FACTORIES)
def make(request):
    return FACTORIES[request.param]


def small():
    return make_space(lambda a, b: a <= b, a=[1, 2, 3, 4], b=[1, 2, 3, 4], on=[False, True])


def configs(told):
    return [observation.config for observation in told]


def assert_valid_and_distinct(space, told, count):
    assert len(set(configs(told))) == len(told) == count
    assert all(config in space for config in configs(told))


@pytest.mark.parametrize("trials", [1, 2])
def test_the_smallest_budgets_are_used(make, trials):
    space = tiles()
    told = drive(make(Brief(space, trials=trials)), bowl, trials)
    assert_valid_and_distinct(space, told, trials)


@pytest.mark.parametrize("room", [1, 100])
def test_proposals_are_valid_and_never_repeat(make, room):
    space = tiles()
    told = drive(make(Brief(space, trials=30)), bowl, 30, room)
    assert_valid_and_distinct(space, told, 30)


def test_a_one_point_space_is_tried_once(make):
    space = make_space(a=[4], b=["only"])
    assert configs(drive(make(Brief(space, trials=5)), lambda _: 1.0, 5)) == everything(space)


@pytest.mark.parametrize("room", [1, 7])
def test_a_budget_larger_than_the_space_covers_it_and_ends(make, room):
    space = small()
    told = drive(make(Brief(space, trials=99)), lambda config: config["a"], 99, room)
    assert_valid_and_distinct(space, told, 20)


def test_a_space_where_all_fails_is_still_covered(make):
    space = small()
    assert_valid_and_distinct(space, drive(make(Brief(space, trials=99)), lambda _: None, 99), 20)


def test_an_underestimated_budget_does_not_end_the_search(make):
    space = small()
    assert_valid_and_distinct(space, drive(make(Brief(space, trials=3)), lambda _: 1.0, 99), 20)


def test_values_of_every_type_come_back_as_they_were_given(make):
    space = make_space(mixed=[1, True, 1.0, "1"], signed=[0.5, -2, 0], flag=[True, False])
    told = drive(make(Brief(space, trials=5)), lambda config: len(config.key), 99)
    assert set(configs(told)) == set(everything(space))


def test_the_same_seed_gives_the_same_search(make):
    first, second = (drive(make(Brief(tiles(), seed=3, trials=14)), bowl, 14) for _ in range(2))
    assert first == second


def test_a_resumed_search_repeats_nothing(make):
    brief = Brief(small(), trials=15)
    before = drive(make(brief), lambda config: config["b"], 12)
    resumed = make(brief)
    for observation in before:
        resumed.tell(observation)
    after = drive(resumed, lambda config: config["b"], 99)
    assert_valid_and_distinct(brief.space, before + after, 20)


def test_corrections_and_cut_offs_are_taken_while_others_are_pending(make):
    space = small()
    strategy = make(Brief(space, trials=15))
    told = drive(strategy, lambda config: config["b"], 12)
    pending = [observe(config, 2.0) for config in strategy.ask(3)]
    for config in configs(told):
        strategy.tell(Observation(config, Status.CUT_OFF, 5.0))
    strategy.tell(observe(told[0].config, None))
    pending += [observe(config, 2.0) for config in strategy.ask(1)]
    for observation in pending:
        strategy.tell(observation)
    assert_valid_and_distinct(space, told + pending + drive(strategy, lambda _: 1.0, 99), 20)


def test_results_and_priors_from_outside_the_space_hide_none_of_it(make):
    strays = [
        observe(Config({"a": 2.5, "b": 99, "on": True}), 0.1),
        observe(Config({"a": 4, "b": 1, "on": True}), 0.2),
        observe(Config({"a": "many", "b": 1, "on": True}), 0.3),
        observe(Config({"a": 1, "b": 1, "on": True, "gone": 7}), 0.4),
        observe(Config({"a": 1}), 0.5),
        observe(Config({"a": 0, "b": 0, "on": False}), None),
    ]
    space = small()
    strategy = make(Brief(space, trials=15, priors=[strays, [], strays[:1], strays[-1:]]))
    for observation in strays:
        strategy.tell(observation)
    assert_valid_and_distinct(space, drive(strategy, lambda config: config["a"], 99), 20)


def test_a_huge_space_is_searched_without_listing_it(make):
    space = make_space(
        lambda p0, p1: p0 <= p1, wide=range(1, 5001), **{f"p{i}": [1, 2, 4] for i in range(29)}
    )
    told = drive(make(Brief(space, trials=13)), lambda config: sum(config.values()), 13)
    assert_valid_and_distinct(space, told, 13)


def test_the_package_imports_neither_scipy_nor_optuna():
    code = "import sys, autotune.strategies; print({'scipy', 'optuna'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
