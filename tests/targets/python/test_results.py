"""How results are compared, whether they are returned or written in place."""

import random
import sys
from collections import namedtuple
from dataclasses import dataclass
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.stats
from scipy.interpolate import make_interp_spline as spline
from scipy.spatial import KDTree

from autotune import AutotuneError

X = np.random.default_rng(0).random(200, np.float32) + 1
Pair = namedtuple("Pair", "low high")


@dataclass(frozen=True, slots=True)
class Summary:
    name: str
    values: np.ndarray


def off(x):
    return x * np.where(np.arange(x.size) == 7, np.float32(1.01), 1)


@pytest.mark.parametrize(
    ("shape", "place"),
    [
        (lambda x: x, "result[7] = "),
        (lambda x: float(x[7]), "result = "),
        (lambda x: (None, "text", [1, {"a": x}]), "result[2][1]['a'][7] = "),
        (lambda x: Pair(x[0], x[7]), "result[1] = "),
        (lambda x: Summary("s", x), "result.values[7] = "),
        (lambda x: x.tolist(), "result[7] = "),
        (lambda x: x * 1j, "result[7] = "),
        (lambda x: (x * 1000).astype(int), "result[7] = "),
        (lambda x: f"{x[7]:.3f}", "result is '"),
        (lambda x: {round(float(x[7]), 3)}, "result is {"),
        (lambda x: pd.DataFrame({"a": x, "b": "text"}), "result['a'][7] = "),
        (lambda x: pd.Series(x).round(3).astype(str), "result.values[7] = "),
        (lambda x: pd.Series([2**60 + int(x[7] * 999), None], dtype="Int64"), "result.values[0]"),
        (
            lambda x: pd.Series([2**60 + int(x[7] * 999), None], dtype="Int64").astype("category"),
            "result.values[0]",
        ),
        (
            lambda x: pd.Series((x * 999).astype(int), dtype="Int64").where(x != X[7]),
            "result.values",
        ),
        (lambda x: (x[0], np.float16 if x[7] > X[7] else np.float32), "result[1] is 'float16'"),
        (lambda x: (x[0], np.add if x[7] > X[7] else len), "result[1] is 'add'"),
        (lambda x: scipy.sparse.diags_array(x), "result.data[7] = "),
        (lambda x: np.ma.masked_less(x, 1.01), "result.data[7] = "),
        (lambda x: np.rec.fromarrays([x, x > 1]), "result[7] = "),
    ],
)
def test_a_wrong_element_is_found_wherever_it_lies(worker_for, shape, place):
    worker = worker_for(lambda x, way: shape(off(x) if way else x + 0), [0, 1], args=(X,))
    assert worker.reason(0) is None
    assert worker.reason(1).startswith(place)


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (lambda x: (2 * x, [1, 2]), None),
        (lambda x: [np.nextafter(2 * x, 0), (np.int64(1), 2)], None),
        (lambda x: (2 * x.astype(float), [1, 2]), "has the dtype float64, expected float32"),
        (lambda x: (2 * x[:, None], [1, 2]), "has the shape (200, 1), expected (200,)"),
        (lambda x: (2 * x * np.nan, [1, 2]), "result[0][0] = nan"),
        (lambda x: (2 * x, [1]), "result[1] is a sequence of 1, expected a sequence of 2"),
        (lambda x: None, "result is None, expected a sequence of 2"),
    ],
)
def test_the_form_of_a_result_counts(worker_for, other, reason):
    worker = worker_for(lambda x, way: other(x) if way else (x + x, [1, 2]), [0, 1], args=(X,))
    found = worker.reason(1)
    assert found is None if reason is None else reason in found


def test_a_nan_must_stand_where_the_reference_has_one(worker_for):
    def root(x, way):
        return np.where(x > 1.5, x, np.float32(np.nan if way == "nan" else 0))

    worker = worker_for(root, ["nan", "zero"], args=(X,))
    assert worker.reason("nan") is None
    assert "expected nan" in worker.reason("zero")


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32])
def test_the_tolerance_follows_the_functions_precision_and_not_the_references(worker_for, dtype):
    def square(x, way):
        return (x * x * way).astype(dtype)

    def exactly(x):
        return x.astype(float) ** 2

    worker = worker_for(square, [1, 1.2], args=(X.astype(dtype),), reference=exactly)
    assert worker.reason(1) is None
    assert "differ" in worker.reason(1.2)


def test_a_lower_precision_wins_only_with_a_tolerance_that_allows_it(worker_for):
    def double(x, way):
        return 2 * x.astype(way)

    ways = ["float32", "float16"]
    assert "dtype float16" in worker_for(double, ways, args=(X,)).reason("float16")
    assert worker_for(double, ways, args=(X,), rtol=1e-2).reason("float16") is None


def doubles(x, out, way="all"):
    count = {"all": x.size, "most": x.size - 1, "none": 0}[way]
    out[:count] = 2 * x[:count]


@pytest.mark.parametrize("start", [np.zeros_like(X), 2 * X], ids=["empty", "already right"])
@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"reference": lambda x, out: np.add(x, x, out=out)},
        {"reference": lambda x, out: x + x},
        {"reference": lambda x, out: x + x, "outputs": [1]},
        {"reference": lambda x, out: x + x, "baseline": {"way": "all"}},
    ],
)
def test_an_output_that_is_not_written_whole_loses(worker_for, start, keywords):
    worker = worker_for(doubles, ["all", "most", "none"], args=(X, start), **keywords)
    assert worker.reason("all") is None
    assert "1 elements of out were never written" in worker.reason("most")
    assert "200 elements of out were never written" in worker.reason("none")


def test_an_argument_that_is_read_and_written_is_restored_for_each_call(worker_for):
    def step(state, names, way):
        state["u"] += way
        names.sort()

    worker = worker_for(step, [1, 2], args=({"u": X.copy()}, ["b", "a"]))
    assert worker.reason(1) is None
    assert worker.reason(2).startswith("state['u'][0] = ")


def test_views_keep_their_strides_and_their_shared_memory(worker_for):
    def shift(source, target, columns, way):
        assert np.shares_memory(source, target)
        assert (columns.strides, columns.flags.writeable) == ((8, 80), False)
        target[:] = source * way

    whole, columns = X.copy(), X.reshape(10, 20).T[::2]
    columns.flags.writeable = False
    worker = worker_for(shift, [1, 2], args=(whole[:-1], whole[1:], columns))
    assert worker.reason(1) is None
    assert "differ" in worker.reason(2)
    assert np.array_equal(whole, X)


def test_every_call_draws_the_same_random_numbers(worker_for):
    def noisy(x, rng, *, scale, way):
        return x + scale * (np.random.random() + random.random() + rng.random())

    worker = worker_for(noisy, [0, 1], args=(X, np.random.default_rng()), kwargs={"scale": 2})
    assert (worker.reason(0), worker.reason(1)) == (None, None)


def test_a_call_of_a_microsecond_is_timed_in_a_row(worker_for, tmp_path):
    def first(x, way, calls=[]):  # noqa: B006
        calls.append(way)
        return x[0]

    worker = worker_for(first, [0], args=(X,))
    assert len(worker.outcome(0).timed) == 4
    assert len(worker.service._backend._function.__defaults__[0]) > 30


def test_compare_judges_results_that_may_differ(worker_for):
    def indices(x, way):
        return {"sorted": np.argsort(x)[:5], "any": np.argpartition(x, 5)[4::-1]}.get(way, [0])

    def same_set(actual, expected):
        return set(actual) == set(expected) or "other indices"

    worker = worker_for(indices, ["sorted", "any", "first"], args=(X,), compare=same_set)
    assert (worker.reason("any"), worker.warnings("sorted")) == (None, "")
    assert worker.reason("first")


@pytest.mark.parametrize(
    ("function", "keywords", "warning"),
    [
        (lambda x, way: x * way, {}, None),
        (lambda x, way: x * way, {"atol": 10.0}, "it passes a result that is all zeros"),
        (lambda x, way: x * way, {"rtol": 0.2}, "is too large for these values"),
        (lambda x, way: x * way * 0, {}, "the baseline gives only zeros"),
        (lambda x, way: x * way, {"compare": lambda a, b: not (a > b).any()}, "all zeros"),
        (lambda x, way: x * 2, {}, "The parameter way has no effect"),
        (lambda x, **ways: x * 2, {}, "The parameter way has no effect"),
        (lambda x, way: len(x) * way, {}, "remembers its answer might win"),
    ],
)
def test_the_audit_warns_of_what_cannot_be_trusted(worker_for, function, keywords, warning):
    warnings = worker_for(function, [1, 2], args=(X,), **keywords).warnings(1)
    assert warnings == "" if warning is None else warning in warnings


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda x, way: None, "returns no value and changes no argument"),
        (lambda x, way: object(), "result is an object, so there is nothing to check"),
        (lambda x, way: (x.sum(), KDTree(x[:, None]).query), r"result\[1\] is a method, which"),
        (lambda x, way: {"sum": x.sum(), "f": spline(X.cumsum(), x)}, "a BSpline, which cannot"),
        (lambda x, way: (x.sum(), lambda: x), "a function, which cannot be compared"),
        (lambda x, way: (one for one in x), "result is a generator, which is yet to be computed"),
    ],
)
def test_a_baseline_that_gives_nothing_to_check_is_refused(worker_for, function, error):
    with pytest.raises(AutotuneError, match=error):
        worker_for(function, [1, 2], args=(X,)).reason(1)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda table: table.astype(float), "result.values.dtype is missing"),
        (lambda table: table.tz_localize(None), "result.index.dtype is missing"),
        (lambda table: table.tz_convert("+01:00"), "result.index.dtype is 'a time in UTC+01:00'"),
    ],
)
def test_categories_and_time_zones_count(worker_for, change, reason):
    def table(x, way):
        made = pd.Series(x.astype(float), pd.to_datetime(range(x.size), utc=True), "category")
        return change(made) if way else made

    assert worker_for(table, [0, 1], args=(X,)).reason(1).startswith(reason)


def test_a_part_of_an_output_that_cannot_be_compared_is_named(worker_for):
    def step(state, way):
        state.values += way

    state = SimpleNamespace(values=X.copy(), curve=spline(X.cumsum(), X))
    assert "not checked: state.curve." in worker_for(step, [1, 2], args=(state,)).warnings(1)


def test_a_failing_reference_is_shown_with_its_traceback(worker_for):
    def reference(x):
        return x.missing

    with pytest.raises(AutotuneError, match=r"(?s)the reference raised Attr.*in reference"):
        worker_for(lambda x, way: x, [0], args=(X,), reference=reference).reason(0)


def test_a_generator_that_the_first_call_makes_is_seeded_too(worker_for, monkeypatch):
    """CuPy makes its own when it is first used, and torch does so for a card."""
    monkeypatch.setitem(sys.modules, name := "cupy.random._generator", SimpleNamespace())

    def noisy(x, way):
        states = vars(sys.modules[name]).setdefault("_random_states", {0: random.Random()})
        return x + states[0].random()

    assert worker_for(noisy, [0], args=(X,)).reason(0) is None


def test_packages_are_tracked_by_their_version_and_other_files_by_their_content(
    worker_for, tmp_path
):
    (table := tmp_path / "factor.txt").write_text("2")
    worker = worker_for(lambda x, way: x * int(table.read_text()), [1], args=(X,))
    read = worker.outcome(1).read
    assert str(table) in read
    assert any(path.endswith(f"numpy-{np.__version__}.dist-info/METADATA") for path in read)
    assert not any(path.endswith(".py") and "site-packages" in path for path in read)


def test_an_output_beside_a_result_is_found_even_if_it_is_right_already(worker_for):
    def total(x, doubled, way):
        if way == "both":
            doubled[:] = 2 * x
        return x.sum()

    worker = worker_for(total, ["both", "total"], args=(X, 2 * X))
    assert worker.reason("both") is None
    assert "never written" in worker.reason("total")


def test_one_array_may_be_passed_twice_and_scipys_own_results_returned(worker_for):
    def fit(x, y, way):
        assert x is y
        return scipy.stats.linregress(x, y * way)

    worker = worker_for(fit, [1, 2], args=(X, X), atol=1e-3)
    assert worker.reason(1) is None
    assert worker.reason(2).startswith("result[0] = ")


def test_an_output_without_dimensions_is_poisoned(worker_for):
    def total(x, out, way):
        if way == "sum":
            np.sum(x, out=out)

    worker = worker_for(total, ["sum", "nothing"], args=(X, np.array(X.sum())))
    assert worker.reason("sum") is None
    assert "never written" in worker.reason("nothing")


def test_the_timeout_is_for_the_call_and_not_for_checking_its_result(worker_for, monkeypatch):
    worker, limits = worker_for(lambda x, way: 2 * x, [1], args=(X,)), []
    worker.outcome(1)
    monkeypatch.setattr(worker.service, "expect", lambda _, seconds: limits.append(seconds))
    worker.outcome(1, timeout_s=0.5)
    assert set(limits[::2]) == {0.5}
    assert min(limits[1::2]) >= 60
