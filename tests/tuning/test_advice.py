import random
from dataclasses import replace

import pytest

from autotune.formats.recording import Entry, Recording
from autotune.model import Config, Device, Finalist, Request, Sample, Status
from autotune.targets.backend import repeat
from autotune.tuning.confirm.advice import Observed, advise
from autotune.tuning.confirm.edges import worth_widening
from benchmarks.advice import advice_on, cuts_of
from benchmarks.recorded import Case
from benchmarks.simulation import Machine

BEST = Finalist(Config({"wg": 64}), 1e-3, measurements={"wall_s": 1.1e-3})
COLD = Sample(2e-3, {"work_items": 2**20, "work_groups": 2**14}, warmup=True)
CALM = Observed(
    BEST,
    [COLD, *[Sample(1e-3)] * 20],
    Device("card", "gpu", limits={"max_compute_units": 100}),
    parameters={"wg": [32, 64, 128]},
    telemetry=[{"clock_mhz": 1900, "max_clock_mhz": 2000}] * 9,
    slowdowns=[[1.0, 1.0], [1.04, 1.04]],
)


def test_a_calm_study_gets_no_advice():
    assert advise(CALM) == []


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (
            {"samples": [replace(COLD, measurements={"work_items": 512, "work_groups": 8})]},
            "too small",
        ),
        ({"telemetry": [{"clock_mhz": 1900 - 50 * n} for n in range(9)]}, "clock fell"),
        ({"telemetry": [{"clock_mhz": 400, "max_clock_mhz": 2000}] * 9}, "clock was low"),
        ({"telemetry": [{"clock_mhz": 1900, "throttled": 1}] * 9}, "throttled"),
        ({"best": replace(BEST, measurements={"wall_s": 9e-3})}, "launch overhead"),
        ({"samples": [*CALM.samples, Sample(0.1)]}, "off its median"),
        ({"other_cores": 9.0}, "host was busy"),
        ({"parameters": {"wg": [16, 32, 64]}}, "edge of the listed range in wg = 64"),
        ({"slowdowns": [[1.0, 5.0, 1.0]]}, "shifted 2 times"),
    ],
)
def test_each_cause_gets_its_own_advice(change, cause):
    (advice,) = advise(replace(CALM, **change))
    assert cause in advice


@pytest.mark.parametrize(
    ("values", "chosen", "named"),
    [
        ([16, 32, 64], 16, True),
        ([64, 16, 32], 64, True),
        (["auto", 16, 32, 64], 64, True),
        ([0, 1, 2, 3, 4], 4, True),
        ([16, 32, 64], 32, False),
        ([16, 32, 64], 128, False),
        ([32, 64], 64, False),
        ([1, 2, 4], 1, False),
        ([0, 1, 2], 2, False),
        ([2, 1, 0], 2, False),
        (["auto", 16, 32, 64], "auto", False),
        ([True, -1, 0, 1], True, False),
    ],
)
def test_only_the_end_of_a_range_that_could_go_on_is_an_edge(values, chosen, named):
    assert worth_widening(Config({"k": chosen}), {"k": values}, {}) == ["k"] * named


def test_a_parameter_that_is_inactive_in_the_winner_is_at_no_edge():
    assert advise(replace(CALM, parameters={"unroll": [2, 4, 8]})) == []


@pytest.mark.parametrize(
    ("other", "ratio", "named"),
    [
        ({"wg": 32}, 1.01, False),
        ({"wg": 16}, 0.99, False),
        ({"wg": 32}, 1.05, True),
        ({"wg": 64, "unroll": 2}, 1.0, True),
        ({"unroll": 2}, 1.0, True),
    ],
)
def test_an_edge_is_not_named_if_another_value_does_as_well(other, ratio, named):
    observed = replace(CALM, parameters={"wg": [16, 32, 64]}, ratios={Config(other): ratio})
    assert bool(advise(observed)) == named


@pytest.mark.parametrize(
    ("tiled_s", "named"),
    [
        ({8: 90, 16: 70, 32: 50}, True),
        ({8: 90, 16: 50.5, 32: 50}, False),
        ({8: 190, 16: 170, 32: 150}, False),
    ],
    ids=["still improving", "levelled off", "inactive in the winner"],
)
def test_a_whole_run_names_the_edge_of_a_conditional_parameter(tmp_path, tiled_s, named):
    tables = {
        "parameters": {"tiled": [False, True], "tile": {"values": [8, 16, 32], "when": "tiled"}},
        "baseline": {"tiled": False},
    }
    rng = random.Random(0)
    machine = Machine(lambda asked: tiled_s.get(asked.config.get("tile"), 100) * rng.gauss(1, 1e-4))
    warnings = machine.tune(tmp_path / "study.sqlite", tables).verdict.warnings
    assert ["tile = 32" in warning for warning in warnings if "edge" in warning] == [True] * named


@pytest.mark.parametrize("seed", range(10))
def test_with_one_valley_the_back_test_finds_advice_wherever_the_best_was_cut_off(seed):
    rng = random.Random(seed)
    values = sorted(rng.sample(range(2, 100), rng.randint(4, 12)))
    best = rng.choice(values)
    entries = {Config({"k": k}): Entry(Status.OK, 1.1 ** abs(k - best)) for k in values}
    cuts = list(cuts_of(Case("made-up", Recording("card", entries))))
    assert cuts
    for cut in cuts:
        narrowed = cut.narrowed()
        costs = {config: entry.time_s for config, entry in narrowed.recording.entries.items()}
        assert advice_on(cut, narrowed, costs)["given"] == (
            best not in cut.kept or best == cut.edge
        )


def runs_of(times, **effort):
    source = iter(times)
    return repeat(Request(BEST.config, **effort), lambda: Sample(next(source)), warms_up=True)


def test_warming_up_goes_on_until_the_timings_settle():
    outcome = runs_of([0.09, 0.05, 0.03, 0.02, 0.01, 0.01, 0.01, 0.01], settle=True)
    assert [sample.warmup for sample in outcome.samples] == [True] * 7 + [False]


def test_repeats_go_to_contenders_and_not_to_sure_losers():
    effort = {"max_runs": 7, "max_s": 1.0, "leader_s": 0.01}
    assert [len(runs_of([t] * 8, **effort).timed) for t in (0.01, 0.012, 0.05)] == [7, 3, 1]


def test_no_range_is_to_be_widened_when_only_the_best_has_passed():
    assert advise(replace(CALM, parameters={"wg": [16, 32, 64]}, ratios={BEST.config: 1.0})) == []
