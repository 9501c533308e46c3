"""A search without a budget ends on its own, and says why."""

import pytest

from autotune.strategies import STRATEGIES, Brief
from autotune.strategies.history import Result
from autotune.strategies.stopping import MIN_PATIENCE, reason_to_stop
from tests.strategies.driving import bowl, drive, lowest, tiles


def reason(costs, cut_off=False):
    return reason_to_stop(tiles(), [Result(None, cost, cut_off) for cost in costs])


@pytest.mark.parametrize("room", [1, 100])
def test_it_stops_after_the_optimum_and_stays_stopped_on_a_resume(room):
    strategy = STRATEGIES["auto"](Brief(tiles()))
    told = drive(strategy, bowl, 1000, room)
    assert len(told) < 250
    assert lowest(told) == pytest.approx(1)
    assert "unlikely to pay" in strategy.stop_reason

    for name in ["auto", "tpe"]:
        resumed = STRATEGIES[name](Brief(tiles()))
        for observation in told:
            resumed.tell(observation)
        assert resumed.ask(room) == []
        assert resumed.stop_reason == strategy.stop_reason


def test_it_never_stops_on_its_own_with_a_budget():
    strategy = STRATEGIES["auto"](Brief(tiles(), trials=10))
    assert len(drive(strategy, lambda _: 1.0, 3 * MIN_PATIENCE, room=8)) == 3 * MIN_PATIENCE
    assert strategy.stop_reason is None


def test_a_late_gain_buys_as_many_trials_again():
    costs = [2.0] * 199 + [1.0]
    assert reason(costs + [1.0] * 199) is None
    assert reason(costs + [1.0] * 200)


def test_tiny_gains_count_only_when_they_add_up():
    assert reason([1 - step * 1e-6 for step in range(MIN_PATIENCE + 1)])
    assert reason([1 - step * 1e-3 for step in range(MIN_PATIENCE + 1)]) is None


def test_it_gives_up_late_when_nothing_works():
    assert reason([None] * 2 * MIN_PATIENCE) is None
    assert "usable" in reason([None] * 1000)
    assert "usable" in reason([1.0] * 1000, cut_off=True)
