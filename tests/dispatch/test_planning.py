import math
import random
from statistics import geometric_mean

import pytest

from autotune.dispatch import FAILED, Row, select, worth_measuring
from autotune.model import Config

A, B = Config({"way": "a"}), Config({"way": "b"})


def cells(*arguments):
    return [(cell.row, cell.config) for cell in worth_measuring(*arguments)]


def test_a_full_table_and_an_empty_one_leave_nothing_to_measure():
    assert cells([Row({"M": m}, {A: m, B: 2}) for m in (1, 3)], 1, 9) == []
    assert cells([Row({"M": 1}, {A: FAILED}), Row({"M": 2}, {})], 1, 9) == cells([], 1, 9) == []


@pytest.mark.parametrize("limit", [1, None])
def test_a_neighbours_winner_is_tried_where_it_is_allowed_and_the_heavier_problem_first(limit):
    rows = [Row({"M": 8}, {A: 1, B: 3}), Row({"M": 4}, {B: 1}), Row({"M": 16}, {B: 1}, weight=5)]
    assert cells(rows, limit, 9) == [(2, A), (1, A)]
    assert cells(rows, limit, 1) == [(2, A)]
    assert (2, A) not in cells(rows, limit, 9, lambda row, config: row != 2)
    assert cells(rows, limit, 9, lambda row, config: False) == []


def test_a_problem_that_nothing_serves_gets_what_is_left_to_try():
    rows = [Row({"M": 1, "way": "x"}, {A: 1, B: 9}), Row({"M": 0, "way": "y"}, {A: FAILED})]
    assert cells(rows, 2, 9) == [(1, B)]


@pytest.mark.parametrize("seed", range(3))
def test_following_the_advice_gets_close_to_the_best_set_with_few_measurements(seed):
    rng, sizes = random.Random(seed), [2**n for n in range(16)]
    configs = [Config({"T": 2**n, "v": v}) for n in range(16) for v in range(4)]

    def cost(m, config):
        return 1 + math.log2(m / config["T"]) ** 2 / 20 + config["v"] / 10

    def share(table):
        serving = select(table, 4).serving
        return geometric_mean(1 / cost(m, c) for m, c in zip(sizes, serving, strict=True))

    known = [{c: cost(m, c) for c in rng.sample(configs, 8)} for m in sizes]
    rows = [Row({"M": m}, costs) for m, costs in zip(sizes, known, strict=True)]
    while wanted := worth_measuring(rows, 4, 8):
        for cell in wanted:
            known[cell.row][cell.config] = cost(sizes[cell.row], cell.config)
    assert sum(map(len, known)) < 16 * len(sizes)
    full = [Row({"M": m}, {c: cost(m, c) for c in configs}) for m in sizes]
    assert share(rows) > 0.9 * share(full)
