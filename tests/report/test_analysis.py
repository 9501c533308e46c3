from dataclasses import replace

import numpy as np
import pytest

from autotune.model import Status
from autotune.report.analysis import timeline
from autotune.report.analysis.effects import effects_of
from autotune.report.analysis.grid import MAX_LEVELS, Grid
from autotune.report.analysis.heatmap import ruled_out
from autotune.report.analysis.rejections import rejections_of
from autotune.store.records import Reading, Run
from autotune.study.constraint import from_expression
from autotune.study.expression import Expression
from tests.report.studies import TILES, configs, dataset, tiles

FOUR = {name: [1, 2, 4, 8] for name in "abcd"}


def sizes(grid, **options):
    return {effect.axis.name: effect.size for effect in effects_of(grid, **options).ranked}


def noisy(timing, seed=0, noise=0.02):
    rng = np.random.default_rng(seed)
    return lambda **config: timing(**config) * rng.lognormal(0, noise)


def some(count, seed):
    every = configs(FOUR)
    return [every[index] for index in np.random.default_rng(seed).permutation(256)[:count]]


def test_an_effect_is_the_ratio_of_a_parameters_worst_value_to_its_best():
    effects = effects_of(Grid.of(dataset(FOUR, noisy(lambda a, b, c, d: c * b**0.5))), True)
    found = {effect.axis.name: effect.size for effect in effects.ranked}
    assert list(found) == ["c", "b", "a", "d"] and effects.largest.axis.name == "c"
    assert {name: size.ratio for name, size in found.items()} == pytest.approx(
        {"c": 8, "b": 8**0.5, "a": 1, "d": 1}, rel=0.015
    )
    assert found["c"].interval[0] < found["c"].ratio < found["c"].interval[1] < 8.2
    assert found["a"].is_negligible and not found["a"].is_clear


def test_a_parameter_is_not_credited_with_its_companions_effect():
    rng = np.random.default_rng(0)
    tried = [c for c in configs(FOUR) if c["a"] == c["b"] or rng.random() < 0.1]
    grid = Grid.of(dataset(FOUR, noisy(lambda a, b, c, d: a), tried))
    cause, companion = (e for n in "ab" for e in effects_of(grid).ranked if e.axis.name == n)
    assert companion.size.interval[1] < 1.05 and companion.typical is None
    assert cause.typical == pytest.approx([1, 2, 4, 8], rel=0.03)


def test_of_two_parameters_that_always_changed_together_neither_is_said_to_matter_most():
    tried = [c for c in configs(FOUR) if c["a"] == c["b"]]
    assert not effects_of(Grid.of(dataset(FOUR, noisy(lambda a, b, c, d: a), tried))).largest


@pytest.mark.parametrize("seed", range(5))
def test_noise_is_not_ranked(seed):
    effects = effects_of(Grid.of(dataset(FOUR, noisy(lambda **_: 1, seed, 0.1), some(60, seed))))
    assert not effects.largest and not any(effect.size.is_clear for effect in effects.ranked)


@pytest.mark.parametrize("seed", range(5))
def test_a_dozen_trials_say_nothing_and_a_few_dozen_cover_the_truth(seed):
    timing = noisy(lambda a, b, c, d: c * b**0.5, seed, 0.2)
    assert set(sizes(Grid.of(dataset(FOUR, timing, some(12, seed)))).values()) == {None}
    found = sizes(Grid.of(dataset(FOUR, timing, some(40, seed))))
    for name, true in {"c": 8, "b": 8**0.5, "a": 1}.items():
        assert found[name].interval[0] <= true <= found[name].interval[1]


def test_a_value_that_is_always_cut_off_counts_as_slow():
    made = dataset(FOUR, lambda a, b, c, d: Status.CUT_OFF if a == 8 else 1 + b / 100)
    records = {
        id: replace(record, stopped_s=None if record.objective else 3.0)
        for id, record in made.records.items()
    }
    grid = Grid.of(replace(made, records=records))
    assert effects_of(grid).largest.axis.name == "a"
    assert not grid.rejected.any()


def test_the_strongest_pair_may_matter_only_together():
    grid = Grid.of(dataset(FOUR, lambda a, b, c, d: (1.0 if b == d else 2.0) + 0.02 * a))
    assert {axis.name for axis in effects_of(grid).pair} == {"b", "d"}


def test_many_values_are_grouped_with_their_neighbours():
    grid = Grid.of(dataset({"x": list(range(1000, 0, -1))}, lambda x: float(x)))
    (effect,) = effects_of(grid).ranked
    assert len(effect.axis.labels) == MAX_LEVELS
    assert (effect.axis.labels[1], effect.best[1]) == ("51–100", 51)


def test_only_a_constraint_on_its_two_parameters_rules_out_a_cell_of_a_heat_map():
    texts = ["WG > 2 * TILE", "WG * TILE > 16 or MODE == 'fast'"]
    rules = [from_expression("rule", Expression(text), list(TILES), {}) for text in texts]
    assert ruled_out(Grid.of(dataset(TILES, tiles)).axes, rules) == {("WG", "TILE"): [(0, 3)]}


def causes_of(made, logs=None, **sizes):
    return rejections_of(Grid.of(made), logs or {}, sizes).causes


def with_reasons(made, reason):
    records = {
        id: replace(record, reason=reason(**record.config)) if record.reason else record
        for id, record in made.records.items()
    }
    return replace(made, records=records)


@pytest.mark.parametrize(
    "wording",
    [
        "y[3] = {}, expected 1.5 (2 of 9 differ)",
        "y[3] = {}, where the reference gives 1.5; 2 differ",
    ],
)
def test_a_bug_and_a_rounding_miss_are_two_causes(wording):
    made = dataset(FOUR, lambda a, b, **_: Status.WRONG if a == 8 or b == 2 else 1.0)
    apart = with_reasons(made, lambda a, **_: wording.format("nan" if a == 8 else 1.5002))
    assert [cause.count for cause in causes_of(apart)] == [64, 48]
    assert "nan" in causes_of(apart)[0].example.reason
    rng = np.random.default_rng(0)
    mixed = with_reasons(made, lambda **_: wording.format(rng.choice([0.5, 1.5002])))
    assert [cause.count for cause in causes_of(mixed)] == [112]


def test_reasons_that_differ_only_in_numbers_are_one_cause():
    causes = causes_of(dataset(TILES, tiles), {1: "the compiler's log"})
    assert [(c.label, c.count, c.log) for c in causes] == [
        ("wrong", 6, None),
        ("build_failed", 1, "the compiler's log"),
    ]


def test_reasons_that_quote_the_trials_own_values_are_one_cause():
    modes = {"mode": ["a", "b", "lz", "xz"], "n": [1, 2]}
    made = dataset(modes, lambda mode, n: Status.CRASHED if "z" in mode else 1.0)
    (cause,) = causes_of(with_reasons(made, lambda mode, n: f"a codec is missing: {mode}"))
    assert cause.rule.text == 'mode in ["lz", "xz"]'


@pytest.mark.parametrize(
    ("parameters", "rule"),
    [
        ({"fast": [False, True], "O": [1, 2]}, "fast == true"),
        ({"block": [1, 2, 4, 8]}, "block == 8"),
        ({"block": [1, 2, 4, 8, 16]}, "block >= 8"),
        ({"a": [1, 2, 4], "b": [1, 2, 4]}, "a * b >= 8"),
        ({"tile": [2, 3, 4, 5, 6, 7, 8]}, "n % tile != 0"),
        ({"mode": ["a", "b", "c", "d", "e"]}, 'mode != "c"'),
        ({"a": [1, 2, 4], "b": ["x", "y", "z"]}, 'a == 2 or b == "y"'),
    ],
)
def test_a_small_study_gets_its_obvious_rule(parameters, rule):
    holds = Expression(rule)
    made = dataset(parameters, lambda **c: Status.WRONG if holds(c | {"n": 1000}) else 1.0)
    (cause,) = causes_of(made, n=1000)
    assert (cause.rule.text, cause.rule.is_firm) == (rule, False)


def test_a_trial_that_never_ran_on_the_other_inputs_does_not_refute_a_rule_for_them():
    made = dataset(FOUR, lambda a, b, c, d: Status.WRONG if a == 8 and b == c else 1.0)
    records = {id: replace(r, checked=r.config["a"] < 8) for id, r in made.records.items()}
    (cause,) = causes_of(with_reasons(replace(made, records=records), lambda **_: "with n=7: off"))
    assert (cause.rule.text, cause.only_checked) == ("a == 8", True)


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
    (cause,) = rejections_of(grid, {}, {}).causes
    assert set(cause.rule.text.split(" and ")) == set(rule.split(" and ")) and cause.rule.is_firm


@pytest.mark.parametrize("failures", [1, 2, 30])
def test_random_failures_get_no_rule(failures):
    rng, every = np.random.default_rng(0), configs(FOUR)
    failing = {every[index] for index in rng.choice(len(every), failures, replace=False)}
    grid = Grid.of(dataset(FOUR, lambda **c: Status.CRASHED if c in list(failing) else 1.0))
    assert [cause.rule for cause in rejections_of(grid, {}, {}).causes] == [None]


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
