import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from autotune.errors import StudyError
from autotune.study import tables
from autotune.study.constraint import from_expression
from autotune.study.expression import Expression
from autotune.study.space import Space

RULES = ["a <= b", "b % 2 == 0 or c > 1", "a * c < 9", "d != 2", "c + d > 2", "a + b + d < 12"]
values = st.lists(st.integers(0, 6), min_size=1, max_size=4, unique=True)


def make(parameters, rules):
    return Space(
        parameters, [from_expression(r, Expression(r), list(parameters), {}) for r in rules]
    )


def listed(space):
    return [dict(space.config(point)) for chunk in space.chunks() for point in chunk]


@given(st.fixed_dictionaries(dict.fromkeys("abcd", values)), st.sets(st.sampled_from(RULES)))
def test_the_space_is_what_filtering_the_product_gives(parameters, rules):
    parameters = dict(sorted(parameters.items()))
    product = [dict(zip("abcd", p, strict=True)) for p in itertools.product(*parameters.values())]
    valid = [config for config in product if all(eval(rule, {}, config) for rule in rules)]
    if not valid:
        with pytest.raises(StudyError, match="no configuration keeps this"):
            make(parameters, sorted(rules))
        return
    space = make(parameters, sorted(rules))
    assert (space.count.valid, space.count.exact) == (len(valid), True)
    assert sorted(map(str, listed(space))) == sorted(map(str, valid))
    assert [config for config in product if config in space] == valid


@pytest.mark.parametrize("table_rows", [10**6, 4])
def test_sampling_is_uniform_with_tables_and_without(table_rows, monkeypatch):
    monkeypatch.setattr(tables, "MAX_TABLE_ROWS", table_rows)
    space = make({"a": range(6), "b": range(6), "c": [1, 2]}, ["a <= b"])
    drawn = Counter(map(tuple, space.sample(np.random.default_rng(0), 20_000).tolist()))
    assert len(drawn) == len(listed(space)) == 42
    assert chisquare(list(drawn.values())).pvalue > 0.01


def test_a_space_too_tangled_to_count_is_estimated_and_says_so():
    names = [f"p{n}" for n in range(30)]
    space = make(dict.fromkeys(names, (0, 1, 2, 3)), [" + ".join(names) + " <= 44"])
    ways = np.polynomial.polynomial.polypow([1, 1, 1, 1], 30, maxpower=30)
    assert not space.count.exact
    assert space.count.valid == pytest.approx(ways[:45].sum(), rel=0.06)


def test_a_zero_divisor_excludes_only_its_own_rows():
    assert listed(make({"a": [4], "b": [0, 2, 3]}, ["a % b == 0"])) == [{"a": 4, "b": 2}]


def test_constraints_that_leave_nothing_are_named():
    with pytest.raises(StudyError, match=r"a > 2.*together with a < 2"):
        make({"a": [1, 2, 3]}, ["a < 2", "a > 2"])


def test_one_and_true_are_different_values():
    space = make({"a": [1, True, 1.0]}, [])
    assert [space.locate({"a": value}) for value in (1.0, True, 1)] == [(2,), (1,), (0,)]


@pytest.mark.parametrize("order", [1, -1])
def test_a_value_is_found_in_a_long_list_in_any_order(order):
    values = [*range(20_000), 20_000.0, "auto"][::order]
    space = make({"a": values}, [])
    for value in (0, 12_345, 20_000.0, "auto"):
        assert space.locate({"a": value}) == (values.index(value),)
    assert [space.locate({"a": value}) for value in (5.0, True, 20_000, 10**9)] == [None] * 4


def test_the_alternatives_of_a_parameter_keep_the_constraints():
    space = make({"a": range(1, 9), "b": range(1, 9)}, ["12 % (a * b) == 0"])
    assert space.alternatives({"a": 1, "b": 2}, "a") == [1, 2, 3, 6]
    assert space.alternatives({"a": 1, "b": 12}, "a") == []
