"""The real tuner's verdicts on simulated machines, whose true times are known."""

import math
import random
import re
import shlex
from dataclasses import replace
from unittest import mock

import pytest

from autotune.model import IN_DOUBT
from benchmarks import no_effect
from benchmarks.scenarios import SCENARIOS
from benchmarks.simulation import Machine
from benchmarks.verdicts import simulate


@pytest.fixture
def db(tmp_path):
    return tmp_path / "study.sqlite"


def tables(size):
    return {"parameters": {"k": list(range(size))}, "baseline": {"k": 0}}


def machine_of(times, noise, **options):
    rng = random.Random(0)
    return Machine(lambda r: times[r.config["k"]] * math.exp(rng.gauss(0, noise)), **options)


def raced(findings):
    return {finalist.config["k"] for finalist in findings.verdict.finalists}


@pytest.mark.parametrize("scenario", ["noisy baseline", "process offsets"])
def test_equals_do_not_beat_the_baseline(scenario):
    assert simulate(SCENARIOS[scenario], "normal", studies=12).false_gain <= 1 / 12


@pytest.mark.parametrize(
    ("scenario", "noise"),
    [("2% lead, 1 s, replayed", "two modes"), ("10% lead, 25% noise, replayed", "normal")],
)
def test_a_real_lead_is_named(scenario, noise):
    assert simulate(SCENARIOS[scenario], noise, studies=5).named == 1


def test_a_best_whose_screening_was_unlucky_still_races_and_wins(db):
    rng, seen = random.Random(0), set()

    def program(request):
        k = request.config["k"]
        luck = 0.35 if k == 17 and k not in seen else rng.gauss(0, 0.25)
        seen.add(k)
        return 0.02 * (0.7 if k == 17 else 1) * math.exp(luck)

    verdict = Machine(program).tune(db, tables(24), time="5m").verdict
    assert (verdict.kind, verdict.best.config) == ("winner", {"k": 17})


def test_a_noisy_baseline_does_not_keep_a_quiet_better_one_out_of_the_race(db):
    rng, luck = random.Random(0), iter([1.0, 0.9, 1.04, 0.97, 1.05, 1.0, 0.96, 1.03])

    def program(request):
        if k := request.config["k"]:
            return 0.02 * (0.97 if k == 1 else 1.01) * rng.gauss(1, 0.001)
        return 0.02 * next(luck, rng.gauss(1, 0.04))

    verdict = Machine(program, kernel=True).tune(db, tables(8)).verdict
    assert verdict.best.config == {"k": 1}


def test_on_a_quiet_machine_only_the_close_ones_race(db):
    findings = machine_of([1.2, 1.0, 1.008, 1.06, 1.08], 0.001, kernel=True).tune(db, tables(5))
    assert (findings.verdict.kind, raced(findings)) == ("winner", {0, 1, 2})


def test_a_kernel_races_in_several_processes_and_not_in_the_one_that_chose_it(db):
    findings = machine_of([1.2, 1.0, 3.0], 0.001, kernel=True).tune(db, tables(3))
    with findings.queries() as stored:
        workers = {(s["stage"], s["worker"]) for s in stored.samples()}
    racing = {worker for stage, worker in workers if stage == "confirm"}
    assert len(racing) >= 3
    assert not racing & {worker for stage, worker in workers if stage == "search"}


def test_no_winner_is_named_while_a_close_trial_has_not_raced(db):
    machine = machine_of([1300, 1000, 1002], 0.0005)
    first = machine.tune(db, tables(3), time=1300 * 4 + 1000 * 5 + 500)
    assert (first.verdict.kind, raced(first)) == ("tie", {0, 1})
    assert "no time to race k=2" in first.warnings[0]
    second = machine.tune(db, tables(3))
    assert (raced(second), second.verdict.race) == ({0, 1, 2}, first.verdict.race)
    assert not any("no time" in warning for warning in second.warnings)


def test_an_undecided_race_names_its_cause_and_goes_on_with_the_time_that_it_asks_for(db):
    machine = machine_of([2.0, 1.0, 1.0], 0.02)
    first = machine.tune(db, tables(3))
    assert first.verdict.kind == "tie"
    assert "the time that a race gets without a deadline" in first.warnings[0]
    assert machine.tune(db, tables(3)).verdict == first.verdict
    command = shlex.split(re.search("To go on, run `(.*)`", first.warnings[0])[1])
    assert command[:-1] == ["autotune", "run", "simulation", "--time"]
    second = machine.tune(db, tables(3), time=command[-1])
    assert second.verdict.race == first.verdict.race
    assert second.verdict.best.rounds > 1.5 * first.verdict.best.rounds


def test_a_deadline_is_used_until_the_question_is_settled_and_no_longer(db, tmp_path):
    noisy, quiet = machine_of([0.1, 0.1], 0.3), machine_of([0.2, 0.1], 0.01)
    only_the_race = tables(2) | {"command": {"warmup": 0}}
    assert "The time ran out." in noisy.tune(db, only_the_race, time=100).warnings[0]
    assert 99 < noisy.now <= 100
    assert quiet.tune(tmp_path / "quiet.sqlite", tables(2), time=100).verdict.kind == "winner"
    assert quiet.now < 10


def test_a_short_rerun_adds_to_the_race_and_does_not_take_back_its_gain(db):
    machine = machine_of([1.06, 1.0, 1.3, 1.3, 1.3, 1.3, 1.05, 1.05], 0.04)
    first = machine.tune(db, tables(8), trials=6, time="1h").verdict
    second = machine.tune(db, tables(8), time=40).verdict
    assert (first.kind, first.best.config) == ("winner", {"k": 1})
    assert (second.race, second.best.config) == (first.race, {"k": 1})


def test_a_close_trial_races_however_many_screened_better(db):
    rng, seen = random.Random(0), set()

    def program(request):
        k, is_first = request.config["k"], request.config["k"] not in seen
        seen.add(k)
        return 0.01 * (1 + k * 1e-5 if is_first else (0.5 if k == 139 else 1) * rng.gauss(1, 0.02))

    with mock.patch("autotune.tuning.leaderboard.KEPT", 4):
        study = {"parameters": {"k": [*range(9), 139]}, "baseline": {"k": 0}}
        assert Machine(program).tune(db, study).verdict.best.config == {"k": 139}


def test_a_baseline_that_broke_a_limit_only_in_its_first_run_can_still_win(db):
    machine = Machine(lambda r: 1.15 if r.config["k"] else 1.0 if machine.calls else 1.5)
    verdict = machine.tune(db, tables(2) | {"limits": {"fast": "time_s < 1.2"}}).verdict
    assert (verdict.kind, verdict.best.config) == ("baseline", {"k": 0})


def test_noise_is_named_when_more_of_the_same_would_not_help(db):
    findings = machine_of([0.001] * 4, 0.02).tune(db, tables(4))
    assert re.search(r"Noise of [12]\.\d% stopped it", findings.warnings[0])


@pytest.mark.parametrize("confirm", [True, False])
def test_a_stop_at_any_moment_after_a_drift_leaves_the_leader_in_place(tmp_path, confirm):
    times = [100, 150, 50, *range(110, 122)]

    def best_when_stopped_at(stop):
        def program(request):
            if len(machine.calls) == stop:
                machine.now += 10**6  # The deadline passes, as when a laptop sleeps.
            return times[request.config["k"]] * (4 if len(machine.calls) > 3 else 1)

        machine, db = Machine(program), tmp_path / f"{stop}.sqlite"
        return machine.tune(db, tables(len(times)), time=10**5, confirm=confirm).verdict.best

    assert {best_when_stopped_at(stop).config["k"] for stop in range(4, 30)} == {2}


def test_no_effect_holds_its_error_rate_and_still_finds_an_idle_parameter():
    listed = [[no_effect.is_listed(s, e, "normal", 0.003) for s in range(15)] for e in (0.01, 0)]
    assert sum(listed[0]) <= 1
    assert sum(listed[1]) >= 12


def test_a_trial_that_waits_to_be_measured_again_is_not_shown_as_checked(db):
    study = tables(2) | {"problem": {"n": 1}, "checks": [{"n": 2}]}
    findings = machine_of([100, 200], 0.001).tune(db, study, confirm=False)
    with findings.queries() as stored:
        loser = list(stored.finished_trials())[1]
    assert not replace(loser, checks=loser.checks | {IN_DOUBT}).checked_inputs


def test_a_baseline_that_starts_the_race_in_its_slow_mode_is_not_beaten(db):
    rng = random.Random(0)

    def program(request):
        if request.config["k"]:
            return 0.02 * rng.gauss(1, 0.002)
        runs = sum(call.config == request.config for call in machine.calls)
        return 0.02 * rng.gauss(1.02 if runs < 6 or runs % 2 else 0.98, 0.002)

    machine = Machine(program)
    assert machine.tune(db, tables(3)).verdict.kind == "baseline"


def test_a_baseline_that_alone_follows_a_slow_change_is_not_beaten():
    assert simulate(SCENARIOS["noisy baseline"], "drift", studies=4).false_gain == 0


@pytest.mark.parametrize(("run_s", "gain", "rounds"), [(1, 0.9, 7), (1, 0.5, 3), (1000, 0.9, 3)])
def test_only_a_small_gain_of_cheap_runs_gets_more_rounds(db, run_s, gain, rounds):
    verdict = machine_of([run_s, run_s * gain], 0.001).tune(db, tables(2)).verdict
    assert (verdict.kind, verdict.best.rounds) == ("winner", rounds)


@pytest.mark.parametrize(("run_s", "is_narrowed"), [(0.02, True), (1000, False)])
def test_a_large_gain_of_cheap_and_noisy_runs_gets_a_narrow_interval(db, run_s, is_narrowed):
    low, high = (
        machine_of([run_s, run_s / 3], 0.1).tune(db, tables(2)).verdict.best.speedup_interval
    )
    assert low < 3 < high
    assert (high / low < 1.25) == is_narrowed
