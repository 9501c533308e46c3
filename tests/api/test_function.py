"""What a call of `tune` stands for, and how its mistakes are explained."""

import functools
import inspect
import os
import re
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import autotune
from autotune.api.function.writing import written_out
from autotune.api.reading import find
from autotune.report.commands import Invocation
from autotune.report.next_step import next_step
from autotune.study.case import Case
from autotune.targets.python.devices import HOST, HOST_AND_CARDS, show_only
from autotune.targets.registry import target_of

X = np.random.default_rng(0).random(100)


def case_of(function, parameters, **keywords):
    bound = inspect.signature(autotune.tune).bind(function, parameters, **keywords)
    bound.apply_defaults()
    with written_out(bound.arguments) as call:
        return Case(call.study(Path("unused.sqlite"), names_db=False), *HOST.list_devices(), {})


def scale(x, factor=2, out=None, way=0):
    return x * factor


def test_a_parameter_takes_any_name_and_any_object_and_a_check_rejects(tmp_path):
    def total(x, check, device):
        time.sleep(0.008 * (check is None) + 0.008 * (device is sum))
        return device(x[slice(*check or [None])])

    parameters, db = {"check": [None, (0, 100)], "device": [sum, np.sum]}, tmp_path / "a.sqlite"
    result = autotune.tune(total, parameters, args=X, checks=[np.ones(101)], confirm=False, db=db)
    assert result.config == {"check": None, "device": np.sum}
    assert result.trials().reason.dropna().iloc[0].startswith("with check number 1: result = 100")
    assert next_step(find(db), Invocation(str(db))).startswith("the same call of `tune`, ")


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"parameters": {"wya": [1]}}, "tune: parameters: the function takes no `wya`; did you"),
        ({"parameters": {"way": 3}}, "tune: parameters.way: give a list"),
        ({"args": ()}, "tune: args: cannot call scale(way=…): missing a required argument: 'x'"),
        ({"args": [1, 2, 3, 4]}, "so a single list is args=(items,)"),
        ({"args": {"x": X}}, "tune: args: give a tuple; for keywords use `kwargs`"),
        ({"args": (threading.Lock(),)}, "tune: args: the function runs in another process"),
        ({"kwargs": {"way": 1}}, "tune: kwargs: `way` is also a parameter"),
        ({"checks": [(X,) * 5]}, "tune: checks[1]: cannot call scale("),
        ({"reference": lambda x, way: x}, "tune: reference: cannot call <lambda>(…): missing"),
        ({"reference": X, "checks": [X]}, "tune: reference: a fixed result cannot fit"),
        ({"refrence": abs}, "tune: unknown argument `refrence`; did you mean `reference`?"),
        ({"outputs": ["y"]}, "tune: outputs: there is no argument `y`"),
        ({"constant": ["y"]}, "tune: constant: there is no argument `y`"),
        ({"problems": [{"x_size": 5}]}, "tune: problems: make a call for each"),
        ({"rtol": -1}, "tune: rtol: should be greater than or equal to 0"),
        ({"baseline": {"wya": 1}}, "tune: baseline: unknown parameter `wya`"),
        ({"function": "scale"}, "tune: function: give a function, not 'scale'"),
    ],
)
def test_a_mistake_is_explained_in_the_words_of_the_call(keywords, message):
    with pytest.raises(autotune.AutotuneError, match=re.escape(message)):
        case_of(**{"function": scale, "parameters": {"way": [0, 1]}, "args": (X,), **keywords})


@pytest.mark.parametrize("rule", ["way != factor", lambda way, factor: way != factor])
def test_the_default_baseline_keeps_the_constraints(rule):
    case = case_of(scale, {"way": [2, 3]}, args=(X, 2), constraints=[rule])
    assert dict(case.baseline) == {"way": 3}


class Model:
    def __init__(self, weight):
        self.weight = weight

    def apply(self, x, way):
        return x * self.weight


def closure(weight):
    return lambda x, way: x * weight


@pytest.mark.parametrize(
    "make", [closure, lambda w: Model(w).apply, lambda w: functools.partial(scale, factor=w)]
)
def test_a_function_resumes_only_with_the_same_values(make):
    cases = [case_of(make(weight), {"way": [0]}, args=(X,)) for weight in (2, 2, 3)]
    assert cases[0].fingerprint == cases[1].fingerprint != cases[2].fingerprint


def test_other_data_or_strides_are_measured_afresh_but_not_an_outputs_leftovers():
    def fingerprint(x, out):
        return case_of(scale, {"way": [0]}, args=(x, 2, out)).fingerprint

    assert fingerprint(X, np.zeros(100)) == fingerprint(X.copy(), np.ones(100))
    assert len({fingerprint(x, X * 0) for x in (X, X + 1, X.repeat(2)[::2])}) == 3


def test_the_problem_holds_the_scalars_and_the_sizes():
    case = case_of(scale, {"way": [0]}, args=(X.reshape(4, 25), np.int64(3)))
    assert case.problem == {"x_size": 100, "x_shape_0": 4, "x_shape_1": 25, "factor": 3, "check": 0}
    assert case.parts.keys() >= {"the version of numpy"}
    assert "the version of scipy" not in case.parts


@pytest.mark.parametrize(
    ("function", "selectors", "driver"),
    [
        (scale, [], HOST),
        (scale, ["gpu"], HOST_AND_CARDS),
        (lambda x, way: x.cuda(), [], HOST_AND_CARDS),
        (lambda x, way: x.to("cuda:0"), ["cpu"], HOST),
    ],
)
def test_a_card_is_the_default_only_for_code_that_speaks_of_one(function, selectors, driver):
    spec = case_of(function, {"way": [0]}, args=(X,)).spec
    assert target_of(spec).devices_from(spec, selectors) is driver


def test_a_worker_sees_only_its_own_card(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    show_only(autotune.model.Device("card", "gpu", index=1))
    assert os.environ["CUDA_VISIBLE_DEVICES"] == "5"
