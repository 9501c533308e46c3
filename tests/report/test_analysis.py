import numpy as np
import pytest

from autotune.model import Status
from autotune.report.analysis import timeline
from autotune.report.analysis.effects import effects_of
from autotune.report.analysis.grid import MAX_LEVELS, Grid
from autotune.report.analysis.heatmap import heat_map
from autotune.report.analysis.rejections import rejections_of
from autotune.store.records import Reading, Run
from autotune.study.expression import Expression
from tests.report.studies import TILES, configs, dataset, tiles

FOUR = {name: [1, 2, 4, 8] for name in "abcd"}


def importances(grid):
    return {effect.axis.name: effect.importance for effect in effects_of(grid).ranked}


def test_importance_follows_the_size_of_each_effect():
    rng = np.random.default_rng(0)
    grid = Grid.of(dataset(FOUR, lambda a, b, c, d: c * b**0.5 * rng.lognormal(0, 0.02)))
    found = importances(grid)
    assert list(found)[:2] == ["c", "b"]
    assert found == pytest.approx({"c": 0.8, "b": 0.2, "a": 0, "d": 0}, abs=0.01)


def test_a_parameter_is_not_credited_with_its_companions_effect():
    rng = np.random.default_rng(0)
    tried = [c for c in configs(FOUR) if c["a"] == c["b"] or rng.random() < 0.1]
    grid = Grid.of(dataset(FOUR, lambda a, b, c, d: a * rng.lognormal(0, 0.02), tried))
    cause, companion = (e for n in "ab" for e in effects_of(grid).ranked if e.axis.name == n)
    assert companion.importance < 0.01
    assert np.ptp(np.log(companion.typical)) < 0.05
    assert cause.typical == pytest.approx([1, 2, 4, 8], rel=0.03)


@pytest.mark.parametrize("seed", range(5))
def test_noise_is_not_ranked(seed):
    rng = np.random.default_rng(seed)
    grid = Grid.of(dataset(FOUR, lambda **_: rng.lognormal(0, 0.1)))
    assert set(importances(grid).values()) == {None}


def test_the_strongest_pair_may_matter_only_together():
    grid = Grid.of(dataset(FOUR, lambda a, b, c, d: (1.0 if b == d else 2.0) + 0.02 * a))
    assert {axis.name for axis in effects_of(grid).pair} == {"b", "d"}


def test_many_values_are_grouped_with_their_neighbours():
    grid = Grid.of(dataset({"x": list(range(1000, 0, -1))}, lambda x: float(x)))
    (effect,) = effects_of(grid).ranked
    assert len(effect.axis.labels) == MAX_LEVELS
    assert (effect.axis.labels[1], effect.best[1]) == ("51–100", 51)


def test_the_heat_map_tells_rejected_from_ruled_out_and_untried():
    skipped = [(16, 8), (32, 8)]
    tried = [c for c in configs(TILES) if (c["WG"], c["TILE"]) not in skipped]
    grid = Grid.of(dataset(TILES, tiles, tried))
    rules = {"fits": Expression("WG > 2 * TILE"), "other": Expression("MODE == 'none'")}
    cells = heat_map(grid, tuple(grid.axes[:2]), {"WG": 64, "TILE": 4}, rules, {}).cells
    assert (cells[2][2].best, cells[2][2].behind, cells[2][2].holds_best) == (1e-3, 0, True)
    assert (cells[3][3].tried, cells[3][3].rejected, cells[3][3].best) == (2, 2, None)
    assert (cells[0][0].tried, cells[0][0].rejected, cells[0][0].behind) == (2, 1, 1)
    assert [(cells[row][3].tried, cells[row][3].excluded) for row in (0, 1)] == [(0, 1), (0, 0)]


def test_reasons_that_differ_only_in_numbers_are_one_cause():
    causes = rejections_of(Grid.of(dataset(TILES, tiles)), {2: "the compiler's log"}).causes
    assert [(c.label, c.count, c.log) for c in causes] == [
        ("wrong", 6, None),
        ("build_failed", 1, "the compiler's log"),
    ]


@pytest.mark.parametrize(
    "rule",
    [
        "a == 8",
        "b >= 4",
        "a * c >= 32",
        "c > d",
        "a in [1, 8]",
        'text == "x\\"y" and a <= 2',
        "flag == true and a * b >= 16",
    ],
)
def test_the_rule_behind_rejections_is_found_and_is_a_valid_constraint(rule):
    parameters = FOUR | {"text": ['x"y', "z"], "flag": [False, True]}
    holds = Expression(rule)
    grid = Grid.of(dataset(parameters, lambda **c: Status.WRONG if holds(c) else 1.0))
    (cause,) = rejections_of(grid, {}).causes
    assert set(cause.rule.split(" and ")) == set(rule.split(" and "))


@pytest.mark.parametrize("failures", [1, 2, 30])
def test_random_failures_get_no_rule(failures):
    rng, every = np.random.default_rng(0), configs(FOUR)
    failing = {every[index] for index in rng.choice(len(every), failures, replace=False)}
    grid = Grid.of(dataset(FOUR, lambda **c: Status.CRASHED if c in list(failing) else 1.0))
    assert [cause.rule for cause in rejections_of(grid, {}).causes] == [None]


@pytest.mark.parametrize(("maximize", "steps"), [(False, [5, 3, 1]), (True, [5, 7])])
def test_the_best_so_far_skips_rejections(maximize, steps):
    values = [5.0, Status.WRONG, 7.0, 3.0, 3.0, 1.0]
    grid = Grid.of(dataset({"x": range(6)}, lambda x: values[x], maximize=maximize))
    assert timeline.best_so_far(grid, np.arange(6.0)).values.tolist() == steps


def run(started, ended):
    return Run(0, started, ended, None, {}, {}, {})


def test_the_clock_leaves_out_pauses_even_after_a_killed_run():
    clock = timeline.Clock([run(100, 110), run(500, None), run(900, 950)], events=[503, 507])
    assert clock.elapsed_s([105, 503, 901]).tolist() == [5, 13, 18]


def test_drift_is_told_for_each_device_against_its_own_start():
    times = [("a", 2.0), ("b", 4.0), ("a", 2.0), ("b", 6.0)]
    readings = [Reading(1, unit, time_s, 1.0, at) for at, (unit, time_s) in enumerate(times)]
    found = timeline.drift(readings, timeline.Clock([run(0, 9)], []))
    assert {unit: s.values.tolist() for unit, s in found.items()} == {"a": [1, 1], "b": [1, 1.5]}
