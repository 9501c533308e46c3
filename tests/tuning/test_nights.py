"""Whole runs of a program that takes 17 minutes, on a simulated clock."""

import random
from collections import Counter

import pytest

from autotune.errors import RunError
from autotune.model import Status
from benchmarks import drift
from benchmarks.simulation import Machine

HOUR = 3600


def tables(size, **more):
    return {"parameters": {"k": list(range(size))}, "baseline": {"k": 0}, **more}


def machine_of(times, noise=0.001):
    rng = random.Random(0)
    return Machine(lambda request: times[request.config["k"]] * rng.gauss(1, noise))


def statuses(findings):
    with findings.queries() as stored:
        return {trial.config["k"]: trial.status for trial in stored.finished_trials()}


@pytest.fixture
def db(tmp_path):
    return tmp_path / "night.sqlite"


def test_no_run_is_repeated_without_a_reason(db):
    machine = machine_of([1300, 1250, 1000, 1200, 5000])
    findings = machine.tune(db, tables(5))
    assert Counter(call.config["k"] for call in machine.calls) == {0: 4, 1: 1, 2: 4, 3: 1, 4: 1}
    assert (findings.verdict.kind, statuses(findings)[4]) == ("winner", "cut_off")
    assert machine.calls[4].seconds == pytest.approx(1500, rel=0.01)
    assert machine.tune(db, tables(5)).verdict == findings.verdict
    assert [call.config["k"] for call in machine.calls[11:]] == [2], "only the winner runs again"


def test_a_night_ends_in_time_with_a_confirmed_winner_and_the_next_goes_on(db):
    machine = machine_of([1200 - 5 * k for k in range(60)])
    first = machine.tune(db, tables(60), time="8h")
    assert 7 * HOUR < machine.now <= 8 * HOUR
    assert first.verdict.kind in ("winner", "tie")
    assert all(call.seconds > 900 for call in machine.calls), "a run was stopped by the deadline"
    second = machine.tune(db, tables(60), time="8h")
    assert second.counts[Status.OK] >= first.counts[Status.OK] + 10


def test_a_race_that_runs_out_of_time_goes_on_from_its_round(db):
    machine = machine_of([1200, 1000])
    first = machine.tune(db, tables(2), time=3 * 2200 + 100)
    assert (first.verdict.kind, len(machine.calls)) == ("unconfirmed", 6)
    assert "Run again" in first.warnings[0]
    assert (machine.tune(db, tables(2), time="8h").verdict.kind, len(machine.calls)) == (
        "winner",
        8,
    )


def test_a_short_budget_goes_to_the_open_race_before_more_runs_of_the_baseline(tmp_path):
    for seed in range(10):
        rng = random.Random(seed)
        machine = Machine(lambda r, rng=rng: (0.055, 0.03)[r.config["k"]] * rng.uniform(0.7, 1.3))
        findings = machine.tune(tmp_path / f"{seed}.sqlite", tables(2), time=5)
        assert (findings.verdict.kind, machine.now <= 5) == ("winner", True)


def test_three_rounds_say_what_they_cannot_show(db):
    findings = machine_of([1020, 1000], noise=0.01).tune(db, tables(2), time=4 * 2050)
    assert findings.verdict.kind == "baseline"
    assert "ended after 3 rounds. They can show a difference of about" in findings.warnings[0]


def test_what_was_cut_off_against_a_wrong_leader_is_measured_again(db):
    runs = Counter()

    def program(request):
        runs[k := request.config["k"]] += 1
        return Status.WRONG if k == 1 and runs[1] == 3 else [1000, 100, 700, 800][k]

    findings = Machine(program).tune(db, tables(4))
    assert statuses(findings) == {0: "ok", 1: "wrong", 2: "ok", 3: "ok"}
    assert (findings.verdict.kind, findings.verdict.best.config) == ("winner", {"k": 2})


def test_new_checks_keep_the_timings_and_can_unseat_the_winner(db):
    times = [1000, 800, 700]
    machine = Machine(
        lambda r: Status.WRONG if r.input and r.config["k"] == 2 else times[r.config["k"]]
    )
    study = tables(3, problem={"n": 1})
    assert machine.tune(db, study).verdict.best.config == {"k": 2}
    checked = machine.tune(db, study | {"checks": [{"n": 2}]})
    assert (checked.verdict.best.config, statuses(checked)[2]) == ({"k": 1}, "wrong")
    assert machine.tune(db, study).verdict.best.config == {"k": 1}, "wrong once is wrong for good"


def test_a_study_can_be_widened_and_narrowed(db):
    machine = machine_of([1000, 800, 700, 600])
    machine.tune(db, tables(3))
    assert machine.tune(db, tables(4)).verdict.best.config == {"k": 3}
    assert machine.tune(db, tables(4, constraints={"low": "k < 2"})).verdict.best.config == {"k": 1}


def test_trials_count_across_resumes(db):
    machine = machine_of(range(1000, 1100))
    totals = [
        sum(machine.tune(db, tables(99), "random", trials=n).counts.values()) for n in (1, 5, 5, 8)
    ]
    assert totals == [1, 5, 5, 8]


def test_a_raised_timeout_gives_those_that_hit_it_another_chance(db):
    machine, aim = machine_of([10, 100]), {"objective": {"maximize": "time_s"}}
    assert statuses(machine.tune(db, tables(2, search={"timeout": 50, **aim})))[1] == "timeout"
    assert machine.tune(db, tables(2, search={"timeout": 500, **aim})).verdict.best.config == {
        "k": 1
    }


@pytest.mark.parametrize("dies_at", [4, 18, 22])
def test_a_device_that_dies_stops_the_run_and_no_candidate_is_blamed(db, dies_at):
    machine = Machine(
        lambda r: Status.CRASHED if len(machine.calls) >= dies_at else 1000 - 9 * r.config["k"]
    )
    with pytest.raises(RunError, match="No candidate is blamed"):
        machine.tune(db, tables(20))
    dies_at = 10**6
    findings = machine.tune(db, tables(20))
    assert (findings.counts, findings.verdict.best.config) == ({Status.OK: 20}, {"k": 19})


def test_a_slow_third_of_the_search_neither_buries_nor_crowns():
    nights = [drift.night(seed, size=45) for seed in range(8)]
    assert all(night.right and night.warned for night in nights)
    assert not all(night.lowest_seen_right for night in nights)


def test_a_slower_second_night_is_noticed(db):
    times, slowdown = [1200 - 10 * k for k in range(12)], 1
    machine = Machine(lambda request: times[request.config["k"]] * slowdown)
    machine.tune(db, tables(12), trials=6)
    slowdown = 3
    findings = machine.tune(db, tables(12))
    assert findings.verdict.best.config == {"k": 11}
    assert any("speed shifted once, by up to 3 times" in warning for warning in findings.warnings)


def test_on_a_steady_machine_the_drift_monitor_takes_under_five_percent(db):
    machine = machine_of([1000 + k for k in range(200)])
    with machine.tune(db, tables(200)).queries() as stored:
        watched = [sample for sample in stored.samples() if sample["stage"] == "watch"]
    assert 0 < len(watched) < 0.05 * len(machine.calls)


def test_no_effect_lists_only_what_is_shown_not_to_matter(db):
    rng = random.Random(0)
    parameters = {
        "real": [1, 2, 3],
        "idle": [1, 2, 3],
        "slight": [0, 1],
        "fixed": [7],
        "off": [0, 1],
    }

    def program(request):
        c = request.config
        time = 10 * (1 + 0.04 * c["real"] + 0.02 * c["slight"]) * rng.gauss(1, 0.002)
        return Status.WRONG if c["off"] else time

    verdict = Machine(program).tune(db, {"parameters": parameters}).verdict
    assert (verdict.kind, verdict.no_effect, verdict.best.speedup) == ("tie", ("idle",), None)


def test_a_worst_case_objective_prefers_the_steady_one(db):
    rng = random.Random(1)
    machine = Machine(lambda r: [0.12, 0.2 if rng.random() < 0.25 else 0.1][r.config["k"]])
    study = {"parameters": {"k": [0, 1]}, "baseline": {"k": 0}}
    worst = machine.tune(db, study | {"search": {"objective": "max"}})
    assert worst.verdict.best.config == {"k": 0}
    limited = machine.tune(db, study | {"limits": {"frame": "max_s < 0.15"}})
    assert limited.verdict.best.config == {"k": 0}


def test_no_effect_is_not_misled_by_equals_of_which_only_one_was_checked(db):
    def program(request):
        config = request.config
        if request.input and config["flawed"]:
            return Status.WRONG
        return 10 + 0.2 * config["real"] + (0.002 * config["idle"] - 0.001) * config["flawed"]

    parameters = {"flawed": [0, 1], "idle": list(range(8)), "real": [0, 1, 2, 3]}
    study = {"parameters": parameters, "problem": {"n": 1}, "checks": [{"n": 2}]}
    assert Machine(program).tune(db, study).verdict.no_effect == ("idle",)


def test_a_short_budget_is_not_kept_for_a_race_that_has_only_the_baseline(db):
    findings = machine_of([1000, 500, 700]).tune(db, tables(3), time=3200)
    assert statuses(findings)[1] == "ok"
    assert (findings.verdict.kind, findings.verdict.best.config) == ("unconfirmed", {"k": 1})
