import math
import random
from itertools import combinations

import pytest

from autotune.dispatch import FAILED, Row, fit, select
from autotune.errors import StudyError
from autotune.model import Config

A, B, C, D = (Config({"way": way}) for way in "abcd")


def table(*costs, weights=None):
    weights = weights or [1] * len(costs)
    return [Row({"n": n}, row, weights[n]) for n, row in enumerate(costs)]


def test_one_configuration_is_the_best_compromise_and_the_steps_say_what_more_would_gain():
    rows = table({A: 1, B: 4, C: 1.21}, {A: 4, B: 1, C: 1})
    rows += [Row({"n": 2}, {A: 2, B: 1, C: 1.1}, weight=0)]
    chosen = select(rows, 1)
    assert chosen.configs == (C,)
    assert chosen.share == pytest.approx(1 / 1.1)
    assert [(step.count, round(step.share, 3)) for step in chosen.steps] == [(1, 0.909), (2, 1)]


def test_weights_decide():
    costs = {A: 1, B: 2}, {A: 2, B: 1}
    assert select(table(*costs, weights=[1, 3]), 1).configs == (B,)
    assert select(table(*costs, weights=[3, 1]), 1).configs == (A,)


def test_serving_every_problem_comes_before_speed():
    rows = table({A: 1, B: 1e6}, {A: FAILED, B: 1}, {B: 1}, weights=[1e9, 1e-9, 1e-9])
    assert select(rows, 1).serving == (B, B, B)


def test_it_says_when_too_few_configurations_are_allowed_and_when_none_has_passed():
    chosen = select(table({A: 1, B: FAILED}, {A: 1}, {B: 1}, {A: FAILED}, {}), 1)
    assert chosen.serving == (A, A, None, None, None)
    assert chosen.uncovered == (2, 3, 4)
    assert chosen.shortfall == (
        "No configuration has passed on n=3; n=4. No single configuration has passed on every "
        "other problem, which leaves out n=2. Raise max_configs to 2, or measure more."
    )


@pytest.mark.parametrize("limit", [None, 2])
def test_empty_tables_keep_nothing(limit):
    assert select([], limit).configs == ()
    assert select(table({}, {A: FAILED}), limit).uncovered == (0, 1)


def test_without_a_limit_every_problem_has_its_winner():
    rows = [Row({"n": n}, {Config({"x": n}): 1, A: 2}) for n in range(50)]
    assert select(rows, None).serving == tuple(Config({"x": n}) for n in range(50))


@pytest.mark.parametrize("cost", [0, -1, math.nan])
def test_a_cost_that_has_no_ratio_is_refused(cost):
    with pytest.raises(StudyError, match=r"must be above 0.*n=0"):
        select(table({A: cost}), 1)


@pytest.mark.parametrize("seed", range(25))
def test_small_sparse_tables_get_the_choice_that_trying_every_set_finds(seed):
    rng, configs = random.Random(seed), [Config({"x": x}) for x in range(10)]
    costs = [
        {c: rng.choice([FAILED, 1, *[rng.uniform(1, 3)] * 6]) for c in rng.sample(configs, 5)}
        for _ in range(14)
    ]
    rows, limit = table(*costs, weights=[rng.uniform(0.1, 5) for _ in costs]), seed % 3 + 2

    def merit(kept):
        served = [(row, min(row.costs.get(c, FAILED) for c in kept)) for row in rows]
        served = [(row, cost) for row, cost in served if cost != FAILED]
        loss = sum(row.weight * math.log(cost / min(row.costs.values())) for row, cost in served)
        return len(served), -loss

    chosen, best = select(rows, limit), max(map(merit, combinations(configs, limit)))
    assert len(chosen.configs) <= limit
    if best[0] == len(rows):
        assert merit(chosen.configs) == pytest.approx(best)
    assert bool(chosen.shortfall) == (best[0] < len(rows))
    dispatcher = fit(rows, chosen.configs)
    assert tuple(dispatcher.choose(row.problem) for row in rows) == chosen.serving
