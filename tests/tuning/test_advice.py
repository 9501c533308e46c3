from dataclasses import replace

import pytest

from autotune.model import Config, Device, Finalist, Request, Sample
from autotune.targets.backend import repeat
from autotune.tuning.confirm.advice import Observed, advise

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


def runs_of(times, **effort):
    source = iter(times)
    return repeat(Request(BEST.config, **effort), lambda: Sample(next(source)), warms_up=True)


def test_warming_up_goes_on_until_the_timings_settle():
    outcome = runs_of([0.09, 0.05, 0.03, 0.02, 0.01, 0.01, 0.01, 0.01], settle=True)
    assert [sample.warmup for sample in outcome.samples] == [True] * 7 + [False]


def test_repeats_go_to_contenders_and_not_to_sure_losers():
    effort = {"max_runs": 7, "max_s": 1.0, "leader_s": 0.01}
    assert [len(runs_of([t] * 8, **effort).timed) for t in (0.01, 0.012, 0.05)] == [7, 3, 1]
