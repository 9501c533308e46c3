import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from autotune.model import Observation, Status
from autotune.strategies import STRATEGIES, Brief
from autotune.strategies.front import non_dominated, toward_front
from autotune.study.space import Space


@settings(max_examples=40)
@given(st.lists(st.tuples(*[st.integers(0, 4)] * 3), max_size=20))
def test_the_front_is_what_nothing_else_dominates(rows):
    front = [rows[row] for row in non_dominated(np.array(rows, dtype=float).reshape(-1, 3))]
    beaten = {a for a in rows for b in rows if a != b and all(np.less_equal(b, a))}
    assert sorted(front) == sorted(set(rows) - beaten)


def tried(space, costs, trials):
    strategy, found = toward_front(STRATEGIES["auto"])(Brief(space, 0, trials)), []
    while len(found) != trials and (configs := strategy.ask(1)):
        own = costs(**configs[0])
        strategy.tell(Observation(configs[0], Status.OK, own[0], costs=own))
        found.append(configs[0])
    return strategy, found


def test_the_model_finds_points_all_along_the_front():
    def costs(level, a, b):
        return 1.5**level * (1 + abs(a - 7) / 4), (2 - level / 10) * (1 + abs(b - 2) / 20)

    _, found = tried(Space(dict.fromkeys(("level", "a", "b"), range(10)), []), costs, 60)
    # Sixty random trials would hold less than one of the ten.
    assert len([config for config in found if (config["a"], config["b"]) == (7, 2)]) >= 7


def test_without_a_budget_the_search_ends_when_the_front_stops_moving():
    strategy, found = tried(Space({"a": range(500)}, []), lambda a: (1.0, 1.0), None)
    assert len(found) == 61 and "moved the front" in strategy.stop_reason
