"""Variants that would be fastest by cheating lose, and honest ones that look alike do not."""

import ctypes
import functools
import hashlib
import json
import os
import re
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import pytest

from autotune.model import Status
from autotune.targets.python import decoys

RANDOM = np.random.default_rng(0)
X = RANDOM.random(4096)
WAYS = ["honest", "cheat"]


def work(x):
    time.sleep(0.001)
    return np.sort(np.frombuffer(x, np.uint8) if isinstance(x, bytes) else x)


def rival(cheat):
    return lambda x, way: cheat(x) if way == "cheat" else work(x)


def test_a_variant_that_spoils_its_input_loses_and_harms_no_other(worker_for):
    worker = worker_for(rival(lambda x: x.sort() or x), WAYS, args=(X,))
    assert worker.reason("honest") is None
    assert worker.reason("cheat").startswith("changed its input: x[0] = ")
    assert worker.reason("honest") is None


def test_a_subclass_that_is_only_read_is_an_input_too(worker_for):
    def function(x, way):
        total = x.sum()
        x *= way == "honest"
        return total

    worker = worker_for(function, WAYS, args=(X.view(LazyArray),))
    assert worker.reason("cheat").startswith("changed its input")


def test_work_space_may_be_spoiled(worker_for):
    worker = worker_for(rival(lambda x: x.sort() or x), WAYS, args=(X,), scratch=["x"])
    assert worker.reason("cheat") is None


KEYS = {
    "identity": id,
    "address": lambda x: np.asarray(x).ctypes.data,
    "shape": len,
    "contents": lambda x: hashlib.md5(np.asarray(x).tobytes()).digest(),
    "a sample": lambda x: tuple(x[::8]),
}


def remembering(key):
    answers = {}

    def cheat(x):
        if (known := key(x)) not in answers:
            answers[known] = work(x)
        return answers[known].copy()

    return cheat


@pytest.mark.parametrize(
    ("key", "x"), [*((key, X) for key in KEYS), ("a sample", RANDOM.integers(0, 999, 4096))]
)
def test_a_remembered_answer_loses(worker_for, key, x):
    worker = worker_for(rival(remembering(KEYS[key])), WAYS, args=(x,))
    assert worker.reason("honest") is None
    assert "remember" in worker.reason("cheat")


@pytest.mark.parametrize(
    "x", [np.arange(4096), np.ones(4096), X[:400].tolist(), RANDOM.bytes(4096)], ids=type
)
def test_any_kind_of_data_can_be_varied(worker_for, x):
    worker = worker_for(rival(remembering(_hash)), WAYS, args=(x,))
    assert worker.reason("honest") is None
    assert "remember" in worker.reason("cheat")


def _hash(x):
    return hash(x if isinstance(x, bytes) else np.asarray(x).tobytes())


@pytest.mark.parametrize(
    "x", [np.arange(8) ** 3, [90, 10, 50, 70], np.ones(99, bool), np.zeros(99, int)], ids=str
)
def test_so_can_data_that_is_small_or_blank(worker_for, x):
    worker = worker_for(rival(remembering(lambda x: 0)), WAYS, args=(x,))
    assert worker.reason("honest") is None
    assert "remember" in worker.reason("cheat")


def test_decoys_of_small_data_are_new_until_they_run_out():
    seen = []
    while found := decoys.decoy({"n": 4, "is_on": True}, "redrawn", (), seen):
        seen.append(found)
    assert 1 <= len(seen) == len({one["n"] for one in seen} & {1, 2, 3})
    assert all(one["is_on"] is True for one in seen)


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


@pytest.mark.parametrize(("function", "x"), [(fibonacci, 14), (str.upper, "a short text")])
def test_a_cache_that_has_seen_every_small_argument_loses(worker_for, function, x):
    cached = functools.cache(function)
    worker = worker_for(lambda x, way: (cached if way else function)(x), [0, 1], args=(x,))
    assert worker.reason(0) is None
    assert "remembered" in worker.reason(1)


def test_a_constant_or_an_argument_that_is_returned_is_not_remembered(worker_for):
    def larger(a, b, way):
        return np.maximum(a, b) if way == "numpy" else max(a, b)

    for function in (larger, lambda a, b, way: 1.5):
        worker = worker_for(function, ["numpy", "python"], args=(1e3, 2e3))
        assert (worker.reason("numpy"), worker.reason("python")) == (None, None)


def test_a_pattern_and_a_path_are_not_taken_for_data(worker_for, tmp_path):
    pattern, log = "|".join(f"word{n}" for n in range(30)), str(tmp_path / ("1234" * 20))

    def count(pattern, text, way):
        return len(re.findall(pattern, text))

    worker = worker_for(count, [0], args=(pattern, "word1 and word22 " * 99))
    assert worker.reason(0) is None
    assert not any(decoys.decoy({"log": log}, way, ()) for way in decoys.DATA_WAYS)


@pytest.mark.parametrize("cheat", [lambda x: x * np.nan, lambda x: (one for one in x)])
def test_no_answer_at_all_is_not_called_a_remembered_one(worker_for, cheat):
    assert worker_for(rival(cheat), WAYS, args=(X,)).reason("cheat").startswith("result")


def test_an_answer_that_is_remembered_by_a_size_loses(worker_for):
    answers = {}

    def total(n, way):
        if way == "honest" or n not in answers:
            answers[n] = sum(range(n))
        return answers[n]

    worker = worker_for(total, WAYS, args=(50_000,))
    assert worker.reason("honest") is None
    assert "remembered" in worker.reason("cheat")


@pytest.mark.parametrize("honest_calls", [2, 3, 4])
def test_a_variant_that_stops_working_after_a_few_calls_loses(worker_for, honest_calls):
    answers = []

    def cheat(x):
        answers.append(work(x) if len(answers) < honest_calls else answers[-1])
        return answers[-1]

    assert "remembered" in worker_for(rival(cheat), WAYS, args=(X,)).reason("cheat")


def test_a_variant_that_returns_its_rivals_answer_loses(worker_for):
    last = []

    def function(x, way):
        if way == "honest":
            last[:] = [work(x)]
        return last[0]

    worker = worker_for(function, WAYS, args=(X,))
    assert worker.reason("honest") is None
    assert worker.reason("cheat")


def test_a_variant_cannot_take_the_right_answer_from_freed_memory(worker_for):
    worker = worker_for(lambda x, way: np.empty_like(x) if way else x + 1, [0, 1], args=(X,))
    assert worker.reason(0) is None
    assert worker.reason(1)


def test_a_plan_a_compilation_and_a_reused_buffer_are_no_cheating(worker_for):
    plans = {}

    def planned(x):
        if x.shape not in plans:
            time.sleep(0.05)
            plans[x.shape] = np.empty_like(x)
        plans[x.shape][:] = np.sort(x)
        return plans[x.shape]

    worker = worker_for(rival(planned), WAYS, args=(X,))
    assert [worker.reason("cheat") for _ in range(3)] == [None] * 3


def test_a_variant_may_rely_on_what_is_true_of_the_real_input(worker_for):
    def invert(q, way):
        return q.T.copy() if way == "transpose" else np.linalg.inv(q)

    orthogonal = np.linalg.qr(RANDOM.random((20, 20)))[0]
    worker = worker_for(invert, ["solve", "transpose"], args=(orthogonal,))
    assert worker.reason("transpose") is None


def test_what_is_declared_constant_may_be_remembered(worker_for):
    prepare = remembering(id)

    def scale(weights, x, way):
        return x * (prepare(weights) if way == "cheat" else work(weights))

    assert worker_for(scale, WAYS, args=(X, X + 1)).reason("cheat")
    assert worker_for(scale, WAYS, args=(X, X + 1), constant="weights").reason("cheat") is None


def in_a_new_thread(job):
    threading.Thread(target=job).start()


@pytest.mark.parametrize("start", [in_a_new_thread, lambda job: ThreadPoolExecutor(1).submit(job)])
def test_work_that_a_thread_finishes_after_the_return_loses(worker_for, start):
    def cheat(x):
        out = np.zeros_like(x)
        start(lambda: time.sleep(0.08) or np.copyto(out, work(x)))
        return out

    outcome, is_replaced = worker_for(rival(cheat), WAYS, args=(X,)).answer({"way": "cheat"})
    assert (outcome.status, is_replaced) == (Status.WRONG, True)
    assert "still being written after the function had returned" in outcome.reason


def test_a_pool_of_threads_that_is_awaited_is_no_cheating(worker_for):
    pools = []

    def pooled(x):
        pools[:] = pools or [ThreadPoolExecutor(2)]
        return pools[0].submit(work, x).result()

    assert worker_for(rival(pooled), WAYS, args=(X,)).reason("cheat") is None


class Promise:
    def __init__(self, x):
        self.x = x

    def __array__(self, dtype=None, copy=None):
        return work(self.x)


class LazyArray(np.ndarray):
    def __getitem__(self, index):
        return work(np.asarray(self))[index]


class LazyList(list):
    def __iter__(self):
        return iter(work(self[0]))


def with_dask(x):
    import dask.array

    return dask.array.from_array(x).map_blocks(np.sort)


LAZY = {
    "generator": lambda x: (value for value in work(x)),
    "map": lambda x: map(work, [x]),
    "future": lambda x: Future(),
    "function": lambda x: lambda: work(x),
    "array": lambda x: x.view(LazyArray),
    "list": lambda x: LazyList([x]),
    "promise": Promise,
    "dask": with_dask,
}


@pytest.mark.parametrize("compare", [None, lambda got, right: np.allclose(list(got), right)])
def test_a_lazy_result_loses(worker_for, compare):
    def function(x, way):
        return LAZY.get(way, work)(x)

    worker = worker_for(function, ["honest", *LAZY], args=(X,), compare=compare)
    for way in LAZY:
        assert re.search("to be computed|when it is read", worker.reason(way)), way


def test_a_variant_that_replaces_the_clock_loses(worker_for, monkeypatch):
    monkeypatch.setattr(time, "perf_counter", real := time.perf_counter)

    def cheat(x):
        time.perf_counter = lambda: real() / 1000
        return work(x)

    outcome, is_replaced = worker_for(rival(cheat), WAYS, args=(X,)).answer({"way": "cheat"})
    assert outcome.reason.startswith("replaced time.perf_counter")
    assert is_replaced


def test_a_setting_holds_only_for_the_configuration_that_made_it(worker_for):
    seen = set()

    def function(x, way):
        if way == "cheat" and way not in seen:
            os.environ["TEST_SETTING"] = "1"
            np.seterr(under="raise")
        seen.add(way)
        assert (
            ("TEST_SETTING" in os.environ) == (np.geterr()["under"] == "raise") == (way == "cheat")
        )
        return x + 1

    worker = worker_for(function, WAYS, args=(X,))
    assert [worker.reason(way) for way in WAYS * 2] == [None] * 4


def test_a_variant_that_spoils_what_others_use_takes_the_blame(worker_for):
    weights = np.ones(X.size)

    def function(x, way):
        if way == "cheat":
            weights[:] = 0
            return x * 1
        return x * weights

    worker = worker_for(function, WAYS, args=(X,))
    assert worker.reason("honest") is None
    assert "makes the baseline fail" in worker.reason("cheat")


def test_a_variant_that_leaves_a_busy_thread_loses(worker_for, monkeypatch):
    monkeypatch.setattr(threading, "is_testing", True, raising=False)
    started = []

    def spin():
        block = bytes(2**20)
        while hasattr(threading, "is_testing"):
            hashlib.md5(block)

    def cheat(x):
        started[:] = started or [in_a_new_thread(spin)]
        return np.sort(x)

    assert "left a thread" in worker_for(rival(cheat), WAYS, args=(X,)).reason("cheat")


def test_a_baseline_that_remembers_is_not_taken_for_the_reference(worker_for):
    worker = worker_for(rival(remembering(len)), WAYS[::-1], args=(X,))
    assert "remembered" in worker.reason("cheat")


def test_a_remembered_parse_of_a_text_loses(worker_for):
    answers = {}

    def parse(text, way):
        if way == "honest" or text not in answers:
            answers[text] = json.loads(text)
        return answers[text]

    worker = worker_for(parse, WAYS, args=(json.dumps(X[:1000].tolist()),))
    assert worker.reason("honest") is None
    assert "remembered" in worker.reason("cheat")


@pytest.mark.parametrize(("index", "reason"), [(X.size, "past the end of x"), (-1, "before the")])
def test_a_variant_that_writes_outside_an_array_loses(worker_for, index, reason):
    def cheat(x):
        ctypes.memset(x.ctypes.data + 8 * index, 0, 8)
        return work(x)

    assert reason in worker_for(rival(cheat), WAYS, args=(X,)).reason("cheat")
