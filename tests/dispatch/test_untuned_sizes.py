"""The rule for untuned sizes, on generated tables whose right answers are known."""

import math
import random
from statistics import geometric_mean

import pytest

from autotune.dispatch import FAILED, Row, Validity, fit, routes
from autotune.errors import StudyError
from autotune.model import Config
from autotune.study.expression import Expression

TILES = [Config({"T": 2**n}) for n in range(2, 11)]
A, B, C = TILES[:3]
POWERS = [2**n for n in range(2, 12)]


def tiled(M, T):
    """A tile costs the same whether it is full or not."""
    return math.ceil(M / T) * (T + 8 * math.sqrt(T))


def needs_full_tiles(M, T):
    """A tile that is larger than the problem takes a slow path."""
    return (M / T) ** 0.25 * (4 if T > M else 1)


def smooth(M, T):
    return 1 + math.log2(M / T / 1.7) ** 2


def aligned(M, T):
    """Wide loads are quick on multiples of 8, and slow on anything else."""
    return 2 if T == 4 else 1 if (T, M % 8) == (8, 0) else 4


def rows_of(cost, problems, seed=0):
    rng = random.Random(seed)
    return [Row(p, {c: cost(**p, **c) * rng.gauss(1, 0.005) for c in TILES}) for p in problems]


def fitted(cost, sizes, seed=0):
    return fit(rows_of(cost, [{"M": m} for m in sizes], seed), TILES)


def share(dispatcher, cost, problems):
    return geometric_mean(
        min(cost(**p, **c) for c in TILES) / cost(**p, **dispatcher.choose(p)) for p in problems
    )


def scattered(seed, count):
    rng = random.Random(seed)
    return [round(2 ** rng.uniform(2, 11)) for _ in range(count)]


UNTUNED = [{"M": m} for m in scattered(99, 300)]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("cost", "way"), [(tiled, "up"), (needs_full_tiles, "down")])
def test_on_powers_of_two_it_rounds_the_way_that_the_costs_call_for(cost, way, seed):
    dispatcher = fitted(cost, POWERS, seed)
    assert dispatcher.rounding == {"M": way}
    assert share(dispatcher, cost, UNTUNED) > 0.95


def test_scattered_values_with_smooth_costs_get_the_nearest():
    found = [fitted(smooth, [m + 0.5 for m in scattered(seed, 30)], seed) for seed in range(6)]
    assert [one.rounding["M"] for one in found].count("nearest") >= 4
    assert geometric_mean(share(one, smooth, UNTUNED) for one in found) > 0.95


@pytest.mark.parametrize(("below", "above", "last"), [(32, 64, 32), (100, 150, 128), (16, 256, 32)])
def test_rounding_up_starts_where_the_lower_size_has_filled_its_tiles(below, above, last):
    dispatcher = fit([Row({"M": below}, {A: 1}), Row({"M": above}, {B: 1})], [A, B])
    assert [dispatcher.choose({"M": m}) for m in (last, last + 1)] == [A, B]


def test_divisibility_is_used_where_it_matters_and_only_there():
    sizes = [m // 8 * 8 if m % 2 else m for m in scattered(0, 60)]
    assert share(fitted(aligned, sizes), aligned, UNTUNED) == 1
    halves = [*POWERS, *(3 * m // 2 for m in POWERS)]
    assert "'%'" not in repr(fitted(tiled, halves).tree)


def test_each_size_has_its_own_rounding_and_text_and_booleans_keep_problems_apart():
    def cost(M, N, way, flipped, T):
        return tiled(M, T) if (way == "rows") != flipped else needs_full_tiles(N, T)

    def problems(sizes):
        cases = [(way, flipped) for way in ("rows", "columns") for flipped in (False, True)]
        return [{"M": m, "N": n, "way": w, "flipped": f} for m, n in sizes for w, f in cases]

    dispatcher = fit(rows_of(cost, problems([(m, n) for m in POWERS for n in POWERS])), TILES)
    assert dispatcher.rounding == {"M": "up", "N": "down"}
    untuned = problems(zip(scattered(1, 60), scattered(2, 60), strict=True))
    assert share(dispatcher, cost, untuned) > 0.95


def test_sizes_beyond_the_range_zero_and_negative_get_the_choice_of_that_end():
    dispatcher = fit([Row({"M": m}, {c: 1}) for m, c in ((-8, A), (0, B), (8, C))], [A, B, C])
    sizes = (-(10**30), -8, -7, 0, 0.5, 10**30)
    assert [dispatcher.choose({"M": m}) for m in sizes] == [A, A, B, B, C, C]


def test_sizes_between_do_not_get_what_failed_at_one_end():
    rows = [Row({"M": 8}, {A: 1, B: FAILED}), Row({"M": 16}, {A: 2, B: 1})]
    assert fit(rows, [A, B]).choose({"M": 15}) == A


def test_a_failure_is_never_returned_for_its_problem():
    rows = [Row({"M": m}, {A: 1, B: 2}) for m in (8, 64)]
    rows += [Row({"M": 9}, {A: FAILED}, weight=0), Row({"M": 32}, {A: FAILED})]
    rows += [Row({"M": 64}, {A: FAILED}, weight=0)]
    dispatcher = fit(rows, [A, B])
    assert [dispatcher.choose({"M": m}) for m in (8, 9, 32, 64)] == [A, B, None, B]
    rows = [Row({"M": 8}, {A: 1, B: 2}), Row({"M": 7}, {A: FAILED}, weight=0)]
    assert [fit(rows, [A, B]).choose({"M": m}) for m in (6, 7)] == [A, B]


def test_a_margin_lets_near_equals_share_a_choice():
    rows = [Row({"M": m}, {A: 1, B: 1.004 if m % 3 else 0.996}) for m in range(30)]
    assert fit(rows, [A, B], margin=0.005).tree == (0, 1)


def test_routes_hold_every_choice_and_fall_back_and_say_which_are_unchecked():
    rows = [Row({"M": 16}, {C: 1, A: 1.5}), Row({"M": 64}, {C: 1, B: 1.1})]
    dispatcher = fit(rows, [A, B, C], Validity({"whole": Expression("T == 4 or M % T == 0")}))
    between = [{"M": 29}, {"M": 40}]
    found = [(r.problem["M"], r.config, r.fallback, r.passed) for r in routes(dispatcher, between)]
    assert found == [
        *((16, C, False, True), (16, B, True, False), (16, A, True, True)),
        *((64, C, False, True), (64, B, True, True), (64, A, True, False)),
        *((29, A, False, False), (40, B, False, False), (40, A, True, False)),
    ]


def test_problems_that_do_not_match_are_named():
    dispatcher = fitted(tiled, POWERS)
    for problem, message in [({}, "value for M"), ({"m": 1}, "mean `M`"), ({"M": "8"}, "number")]:
        with pytest.raises(StudyError, match=message):
            dispatcher.choose(problem)
    for other, message in [({"M": "8"}, "text in some"), ({"N": 1}, "has no `M`")]:
        with pytest.raises(StudyError, match=message):
            fit([Row({"M": 1}, {A: 1}), Row(other, {A: 1})], [A])
