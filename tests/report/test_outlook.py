"""The advice on whether more search is likely to pay, and the benchmark that back-tests it."""

import random
import subprocess
import sys

import pytest

from autotune.formats.recording import Entry, Recording
from autotune.model import Config, Status
from autotune.report.analysis.outlook import outlook_of
from autotune.report.problems.outlook import overall_costs
from autotune.strategies.history import Result
from autotune.strategies.stopping import reason_to_stop
from autotune.study.space import Space
from benchmarks.advice import outlooks
from benchmarks.recorded import Case, Search

LARGE = 10**6


def history(gaining, idle):
    """Each of the first trials gains 1%, and the rest gain nothing."""
    return [0.99**n for n in range(gaining)] + [2.0] * idle


def random_history(rng):
    failing, spread = rng.choice([0, 0.5, 0.98, 1]), rng.choice([0.003, 0.05, 1])
    return [None if rng.random() < failing else rng.lognormvariate(0, spread) for _ in range(450)]


@pytest.mark.parametrize(
    ("costs", "parameters", "kind", "evidence"),
    [
        (history(5, 24), 4, "likely", "only 29 of 1,000,000"),
        (history(5, 25), 4, "possible", "5 of the 30"),
        (history(5, 29), 4, "possible", "5 of the 34"),
        (history(5, 30), 4, "unlikely", "last 30 of 35"),
        (history(5, 30), 20, "likely", "only 35 of"),
        (history(5, 100), 20, "unlikely", "last 100 of 105"),
        (history(200, 99), 4, "possible", "200 of the 299"),
        (history(200, 100), 4, "unlikely", "last 100 of 300"),
        ([1.0, *[None] * 30], 4, "unlikely", "last 30 of 31"),
        ([1.0, *[0.999] * 30], 4, "unlikely", "less than 0.5%"),
        ([], 4, "possible", "No trial has finished"),
        ([None] * 299, 4, "possible", "usable result"),
        ([None] * 300, 4, "unlikely", "usable result"),
    ],
)
def test_a_guided_search_is_judged_by_its_length_and_last_gain(costs, parameters, kind, evidence):
    outlook = outlook_of(costs, LARGE, parameters, guided=True)
    assert outlook.kind == kind
    assert evidence in outlook.sentence


@pytest.mark.parametrize("idle", [0, 50, 100_000])
def test_a_long_wait_says_nothing_about_a_search_that_does_not_learn(idle):
    assert outlook_of(history(5, idle), LARGE, 4, guided=False).kind == "possible"


@pytest.mark.parametrize("guided", [False, True])
@pytest.mark.parametrize("costs", [[3.0, 2.0, 1.0], [None] * 3, [4.0, 3.0, 2.0, 1.0]])
def test_nothing_is_left_once_every_configuration_was_tried(costs, guided):
    assert outlook_of(costs, 3, 1, guided).kind == "exhausted"


@pytest.mark.parametrize("seed", range(30))
def test_a_search_that_stops_on_its_own_is_never_told_to_go_on(seed):
    rng = random.Random(seed)
    costs, parameters = random_history(rng), rng.randint(1, 9)
    space = Space({f"p{n}": [1, 2] for n in range(parameters)})
    results = [Result(None, cost) for cost in costs]
    for tried in range(0, len(costs) + 1, 10):
        if reason_to_stop(space, results[:tried]):
            assert outlook_of(costs[:tried], LARGE, parameters, guided=True).kind == "unlikely"


@pytest.mark.parametrize("seed", range(30))
def test_the_advice_does_not_depend_on_the_unit_of_the_costs(seed):
    rng = random.Random(seed)
    costs = random_history(rng)[: rng.randint(0, 150)]
    scaled = [cost and cost * 2**-20 for cost in costs]
    assert outlook_of(scaled, LARGE, 5, guided=True) == outlook_of(costs, LARGE, 5, guided=True)


def test_it_imports_no_heavy_library():
    script = "import sys, autotune.report.analysis.outlook; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"matplotlib", "pandas", "scipy"}.intersection(loaded)


def test_the_back_test_advises_from_the_past_and_takes_the_gain_from_the_recorded_times():
    times = [1.0] * 20 + [0.5] * 40 + [0.1] * 940
    entries = {Config({"k": k}): Entry(Status.OK, time_s) for k, time_s in enumerate(times)}
    done = Search(tried=list(entries)[:100], costs=[1.0] * 50 + [0.1] * 50)
    assert list(outlooks(Case("made-up", Recording("card", entries)), done, guided=True)) == [
        (12, "likely", pytest.approx(0.5)),
        (25, "likely", pytest.approx(0.0)),
        (50, "unlikely", pytest.approx(0.8)),
    ]


def test_the_cost_of_several_problems_is_the_weighted_geometric_mean_of_their_lowest():
    a, b, never = (Config({"n": n}) for n in range(3))
    results = [(a, 16.0), (never, None), (b, 1.0), (a, 32.0), (b, None), (b, 1 / 16), (a, 1.0)]
    costs = overall_costs(results, {a: 1, b: 3, never: 5})
    assert costs[:2] == [None, None]
    assert costs[2:] == pytest.approx([2, 2, 2, 1 / 4, 1 / 8])


@pytest.mark.parametrize(("idle", "kind"), [(134, "likely"), (139, "possible"), (140, "unlikely")])
def test_each_further_problem_makes_the_advice_wait_longer(idle, kind):
    assert outlook_of(history(5, idle), LARGE, 4, guided=True, problems=10).kind == kind


def test_more_search_is_not_called_likely_to_pay_when_little_is_left():
    kinds = [outlook_of(history(5, 7), valid, 4, guided=True).kind for valid in (24, 23)]
    assert kinds == ["likely", "possible"]
