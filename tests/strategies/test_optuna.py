"""Optuna's samplers behind the strategy seam."""

from statistics import median

import optuna
import pytest

from autotune.strategies import STRATEGIES, Brief, optuna_search, optuna_strategy
from tests.strategies.driving import bowl, drive, everything, make_space, tiles


def test_tpe_learns_from_what_it_is_told():
    space = tiles()
    told = drive(STRATEGIES["tpe"](Brief(space, trials=50)), bowl, 50)
    assert median(o.cost for o in told[25:]) < 0.75 * median(map(bowl, everything(space)))


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
@pytest.mark.parametrize(
    "sampler",
    [
        lambda: optuna.samplers.GridSampler({"a": [0, 1, 2], "b": [0, 1]}, seed=0),
        lambda: optuna.samplers.BruteForceSampler(seed=0),
        lambda: optuna.samplers.RandomSampler(seed=0),
    ],
    ids=["grid", "brute force", "random"],
)
def test_a_sampler_that_runs_out_ends_the_search_cleanly(sampler):
    space = make_space(a=[8, 2, 4], b=["x", "y"])
    told = drive(optuna_strategy(sampler())(Brief(space, trials=9)), lambda c: c["a"], 9)
    assert {o.config for o in told} == set(everything(space))


def test_a_long_search_is_cut_back_without_repeating_itself(monkeypatch):
    monkeypatch.setattr(optuna_search, "MAX_TRIALS", 20)
    monkeypatch.setattr(optuna_search, "KEPT_TRIALS", 10)
    told = drive(STRATEGIES["tpe"](Brief(tiles(), trials=50)), bowl, 50, room=4)
    assert len({o.config for o in told}) == 50


def test_optuna_prints_nothing_and_keeps_its_log_level(capfd):
    level = optuna.logging.get_verbosity()
    drive(STRATEGIES["tpe"](Brief(tiles(), trials=12)), bowl, 12)
    assert capfd.readouterr() == ("", "")
    assert optuna.logging.get_verbosity() == level
