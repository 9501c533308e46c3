"""Tight constraints, against brute force and against counts that are known."""

import itertools
import math
import random
from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from autotune import errors
from autotune.study import solving, tables
from autotune.study import space as space_module
from autotune.study.constraint import from_expression, from_function
from autotune.study.expression import Expression
from autotune.study.solving import building
from autotune.study.space import Count, Space

FUNCTIONS = {"ceil": math.ceil, "floor": math.floor, "log2": math.log2}
LISTS = [
    range(1, 13),
    range(6),
    range(-4, 5),
    [12, 2, 8, 4],
    [False, True],
    [0.1, 0.2, 0.3, 1.5],
    [0.5, 1, 2],
    [1, 2**31, 2**53 + 1, 2**62, 2**70],
]


def make(parameters, *rules, baseline=None, **constants):
    names = list(parameters)
    constraints = [
        from_function(f"rule{number}", rule, names, constants)
        if callable(rule)
        else from_expression(rule, Expression(rule), names, constants)
        for number, rule in enumerate(rules)
    ]
    return Space(parameters, constraints, baseline=baseline)


def ranges(names, last, first=1):
    return dict.fromkeys(names, range(first, last + 1))


def listed(space):
    return [tuple(space.config(p).values()) for chunk in space.chunks() for p in chunk.tolist()]


@pytest.fixture
def always_solved(monkeypatch):
    """Makes even a small, loose space go the way of a large, tight one."""
    monkeypatch.setattr(tables, "MAX_TABLE_ROWS", 0)
    monkeypatch.setattr(space_module, "PILOT_DRAWS", (1,))


def number(rng, depth):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice([*"abcdabcdn", "0", "2", "3", "24", "0.5", "(2**64)"])
    forms = ["({} + {})", "({} * {})"] * 4 + [f"({{}} {op} {{}})" for op in ("-", "/", "//", "%")]
    forms += ["min({}, {})", "max({}, {})", "abs({})", "(-{})", "ceil({})", "floor({})"]
    forms += ["log2({})", "({} < {})", "({} or {})", "({} if {} > 2 else {})"]
    forms += ["({} ** e)", "({} ** 2)", "(a << e)", "(a >> e)", "(a & e)"]
    return rng.choice(forms).format(*(number(rng, depth - 1) for _ in range(3)))


def condition(rng, depth=1):
    if depth and rng.random() < 0.4:
        forms = ["({} and {})", "({} or {})", "(not {})", "({} if {} else {})"]
        return rng.choice(forms).format(*(condition(rng, depth - 1) for _ in range(3)))
    forms = [f"{{}} {op} {{}}" for op in ("==", "==", "!=", "<", "<=", ">", ">=")]
    forms += ["{} % {} == 0", "{} < {} <= {}", "{} in [{}, {}]", "{}", "(m == 'x' or {} == {})"]
    return rng.choice(forms).format(*(number(rng, 2) for _ in range(3)))


def brute_force(parameters, rules):
    code = compile(" and ".join(f"({rule})" for rule in rules), "rules", "eval")
    for values in itertools.product(*parameters.values()):
        try:
            if eval(code, FUNCTIONS, dict(zip(parameters, values, strict=True), n=12)):
                yield values
        except (ArithmeticError, ValueError):
            continue


def check_random_space(seed):
    rng = random.Random(seed)
    parameters = {"a": rng.choice(LISTS[:5]), "b": rng.choice(LISTS), "c": rng.choice(LISTS)}
    parameters |= {"d": rng.choice(LISTS[3:]), "e": rng.choice([(-1, 2), (0, 3)]), "m": "xy"}
    rules = [condition(rng) for _ in range(rng.choice([1, 1, 2]))]
    rules = [f"{rule} and (m == 'x' or m == 'y')" for rule in rules]
    if not (valid := list(brute_force(parameters, rules))):
        with pytest.raises(errors.StudyError, match="no configuration keeps this"):
            make(parameters, *rules, n=12)
        return
    space = make(parameters, *rules, n=12)
    assert space.count == Count(len(valid), exact=True), rules
    points = np.concatenate(list(space.chunks())).tolist()
    found = {tuple(v[i] for v, i in zip(space.values, p, strict=True)) for p in points}
    assert found == set(valid), rules


@pytest.mark.usefixtures("always_solved")
def test_a_solved_space_is_what_python_finds_by_trying_everything():
    for seed in range(120):
        check_random_space(seed)


@pytest.mark.usefixtures("always_solved")
def test_a_solved_space_is_sampled_uniformly():
    space = make(ranges("abc", 24), "a * b * c == 24 or a + b + c == 6")
    drawn = Counter(map(tuple, space.sample(np.random.default_rng(0), 10_000).tolist()))
    assert len(drawn) == space.count.valid == 40
    assert chisquare(list(drawn.values())).pvalue > 0.01


@pytest.mark.usefixtures("always_solved")
def test_a_guard_against_text_still_guards_when_the_constraint_is_split():
    space = make({"a": ["auto", 2, 3], "b": [4, 6]}, "a != 'auto' and a * b == 12")
    assert sorted(listed(space)) == [(2, 6), (3, 4)]


@pytest.mark.parametrize(
    ("parameters", "rules", "valid"),
    [
        (ranges("abc", 4096), ["a * b * c == 2**k"], math.comb(14, 2)),
        (ranges("abc", 4096, first=0), ["2**k % (a * b * c) == 0"], math.comb(15, 3)),
        (ranges("abcd", 1000), ["a + b + c + d == 1000"], math.comb(999, 3)),
        (ranges("abc", 4096), ["a == b * c"], sum(4096 // b for b in range(1, 4097))),
        (ranges("abcdefgh", 120), ["a < b < c < d", "d < e < f < g < h"], math.comb(120, 8)),
        (ranges("abcdefgh", 4096), ["a * b * c * d * e * f * g * h == 2**93"], math.comb(10, 3)),
        (ranges("abcdef", 4096), ["a * b * c == 2**k", "d * e * f == 2**k"], math.comb(14, 2) ** 2),
    ],
)
def test_wide_ranges_are_counted_exactly(parameters, rules, valid):
    space = make(parameters, *rules, k=12)
    assert space.count == Count(valid, exact=True)
    assert space.admits(space.sample(np.random.default_rng(0), 100)).sum() == 100


def test_more_combinations_than_64_bits_can_number_are_counted_and_sampled():
    names = [f"p{n}" for n in range(30)]
    space = make(ranges(names, 50, first=0), " + ".join(names) + " == 50")
    assert space.count == Count(math.comb(79, 29), exact=True)
    points = np.concatenate([space.sample(np.random.default_rng(0), 500), next(space.chunks())])
    assert set(points.sum(axis=1)) == {50}
    assert len(np.unique(points, axis=0)) == len(points)


@pytest.mark.parametrize(
    "rules", [["a * b * c == 4099"], ["2 * a + 4 * b + 6 * c == 1001"], ["a + b + c < 9", "c > 7"]]
)
def test_wide_ranges_that_leave_nothing_are_refused(rules):
    with pytest.raises(errors.StudyError, match="no configuration keeps this"):
        make(ranges("abc", 4096), *rules)


@pytest.fixture
def small_effort(monkeypatch):
    monkeypatch.setattr(building, "MAX_TESTS", 50_000)
    monkeypatch.setattr(solving, "SAMPLES", (160_000,))
    monkeypatch.setattr(solving, "TESTS_PER_STEP", 10_000)
    monkeypatch.setattr(solving, "ENOUGH", 500)


@pytest.mark.usefixtures("small_effort")
def test_what_is_too_large_to_solve_in_full_is_estimated_and_says_so():
    space = make(ranges("abcd", 1000), "a + b + c + d == 1000")
    assert not space.count.exact
    assert space.count.valid == pytest.approx(math.comb(999, 3), rel=0.1)
    assert space.admits(space.sample(np.random.default_rng(0), 100)).sum() == 100


@pytest.mark.usefixtures("small_effort")
def test_a_tight_function_is_solved_by_walking():
    space = make(ranges("abc", 2048), lambda a, b, c, n: a * b * c == n, n=4096)
    assert space.count == Count(88, exact=False)
    assert {math.prod(values) for values in listed(space)} == {4096}


@pytest.mark.usefixtures("small_effort")
def test_a_space_with_a_valid_baseline_is_never_empty():
    def rule(a, b, c, d):
        return (a, b, c) == (777, 1234, 2021) and d % 1000 == 3

    with pytest.raises(errors.StudyError, match="give it as the baseline"):
        make(ranges("abcd", 4096), rule)
    space = make(ranges("abcd", 4096), rule, baseline={"a": 777, "b": 1234, "c": 2021, "d": 3})
    assert {3} < {d for *_, d in listed(space)} <= {3, 1003, 2003, 3003, 4003}


@pytest.mark.parametrize(
    ("text", "function"),
    [
        ("12 % (a // b) == 0", lambda a, b: 12 % (a // b) == 0),
        ("not log2(a - b) > 1", lambda b, a: not math.log2(a - b) > 1),
        ("1 << a - b < 9 or b == 5", lambda *, a, b: 1 << a - b < 9 or b == 5),
    ],
)
def test_a_row_whose_arithmetic_fails_is_not_valid(text, function):
    parameters = ranges("ab", 12, first=0)
    valid = list(brute_force(parameters, [text]))
    assert listed(make(parameters, text)) == listed(make(parameters, function)) == valid


def test_a_power_too_large_to_compute_excludes_only_its_own_rows():
    assert listed(make({"a": [3, 10**9], "b": [2]}, "b ** a < 9", "b << a < 99")) == [(3, 2)]
