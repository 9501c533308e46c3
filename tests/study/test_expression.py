import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autotune.errors import StudyError
from autotune.study.expression import Expression, UndefinedError

OPERATORS = ["+", "-", "*", "/", "//", "%", "<", "<=", "==", "!=", "and", "or"]
FUNCTIONS = {"min": min, "max": max, "abs": abs, "ceil": math.ceil, "floor": math.floor}


def compound(parts):
    return st.one_of(
        st.builds("({} {} {})".format, parts, st.sampled_from(OPERATORS), parts),
        st.builds("({} if {} else {})".format, parts, parts, parts),
        st.builds("({} < {} <= {})".format, parts, parts, parts),
        st.builds("({} in [{}, {}])".format, parts, parts, parts),
        st.builds("{}({}, {})".format, st.sampled_from(["min", "max"]), parts, parts),
        st.builds("({}({}))".format, st.sampled_from(["abs", "ceil", "floor", "-", "not"]), parts),
    )


texts = st.recursive(st.sampled_from(["a", "b", "0", "3", "2.5", "True"]), compound, max_leaves=10)
rows = st.lists(st.tuples(st.integers(-4, 4), st.integers(0, 2**70)), min_size=1, max_size=5)


@given(texts, rows)
def test_every_row_has_the_value_that_python_gives(text, rows):
    columns = dict(zip("ab", zip(*rows, strict=True), strict=True))
    try:
        expected = [eval(text, FUNCTIONS | {"a": a, "b": b}) for a, b in rows]
    except ZeroDivisionError:
        with pytest.raises(UndefinedError):
            Expression(text).over(columns, len(rows))
    else:
        assert list(Expression(text).over(columns, len(rows))) == expected


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os')",
        "a.__class__",
        "device.name.upper()",
        "[x for x in a]",
        "lambda: 1",
        "a[0]",
        "(a := 1)",
        "f'{a}'",
        "[1] * 9",
        "min(a, key=abs)",
        "a) + (b",
        "",
        "1 +" * 1000 + "1",
        "-" * 500 + "1",
    ],
)
def test_anything_outside_the_subset_is_refused_when_read(text):
    with pytest.raises(StudyError):
        Expression(text)


@pytest.mark.parametrize("text", ["9**9**9", "1 << 10**9", "'a' * 10**12", "'%9999999999d' % 1"])
def test_a_huge_value_is_refused_and_not_computed(text):
    with pytest.raises(StudyError):
        Expression(text)({})


def test_an_unknown_name_suggests_the_nearest():
    with pytest.raises(StudyError, match=r"did you mean `device\.local_mem_size`"):
        Expression("device.local_mem")({"device.local_mem_size": 1, "n": 2})


@pytest.mark.parametrize(("text", "hint"), [("n = 1", "`==`"), ("size < 200MB", "takes no unit")])
def test_a_common_slip_gets_a_hint(text, hint):
    with pytest.raises(StudyError, match=hint):
        Expression(text)
