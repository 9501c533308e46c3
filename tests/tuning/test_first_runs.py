"""Whole runs of programs that compile when they first meet a setting, on a simulated clock."""

import random
from collections import Counter

import pytest

from autotune.model import Status
from benchmarks.simulation import Machine

HOUR = 3600


class Compiling(Machine):
    """A run compiles unless the `key` of its configuration is in the cache."""

    def __init__(self, times, compile_s, *, cached=(0,), key=lambda k: k, shows_files=False):
        super().__init__(self._seconds)
        self.times, self.compile_s, self.key, self.shows_files = times, compile_s, key, shows_files
        self.cache = {(key(k), 0) for k in cached}
        self.killed = []
        self._rng = random.Random(0)

    def _seconds(self, request):
        k = request.config["k"]
        seconds, entry = self.times[k] * self._rng.gauss(1, 0.001), (self.key(k), request.input)
        if entry in self.cache:
            return seconds
        if self.compile_s > min(request.timeout_s, request.cut_off_s or request.timeout_s):
            self.killed.append(k)
        else:
            self.cache.add(entry)
            self.files += self.shows_files
        return seconds + self.compile_s

    def night(self, db, tables=None, **options):
        study = {"parameters": {"k": list(range(len(self.times)))}, "baseline": {"k": 0}}
        self.findings = self.tune(db, study | (tables or {}), **options)
        with self.findings.queries() as stored:
            self.trials = {trial.config["k"]: trial for trial in stored.finished_trials()}
            self.warmups = {t.config["k"]: s.time_s for t, s in stored.search_warmups()}
            self.slowdowns = {reading.slowdown for reading in stored.readings()}
        return self.findings.verdict.best.config["k"]

    @property
    def runs(self):
        return Counter(call.config["k"] for call in self.calls)


@pytest.fixture
def db(tmp_path):
    return tmp_path / "night.sqlite"


@pytest.mark.parametrize("cached", [(), (0,)], ids=["cold", "cached"])
@pytest.mark.parametrize(("run_s", "compile_s"), [(0.3, 0.1), (0.3, 30), (5, 1.5), (5, 500)])
def test_compiling_is_a_warm_up_and_no_timing(db, run_s, compile_s, cached):
    times = [run_s * share for share in (1, 1.2, 0.9, 0.8, 1.1)]
    machine = Compiling(times, compile_s, cached=cached)
    assert machine.night(db) == 3
    assert {trial.status for trial in machine.trials.values()} == {Status.OK}
    assert machine.trials[3].summary["time_s"] == pytest.approx(times[3], rel=0.01)
    assert machine.warmups[3] == pytest.approx(times[3] + compile_s, rel=0.01)
    assert machine.findings.verdict.best.speedup == pytest.approx(1.25, rel=0.01)


@pytest.mark.parametrize("shows_files", [False, True])
@pytest.mark.parametrize("cached", [(), (0,)], ids=["cold", "cached"])
def test_long_runs_are_not_all_doubled_and_the_best_still_wins(db, cached, shows_files):
    times = [1000, *random.Random(1).sample(range(1010, 1190, 10), 18), 900]
    machine = Compiling(times, 300, cached=cached, shows_files=shows_files)
    assert machine.night(db) == 19
    assert sum(runs == 1 for runs in machine.runs.values()) >= 14


@pytest.mark.parametrize("run_s", [0.5, 1000])
def test_the_only_configuration_that_compiles_is_not_buried_by_it(db, run_s):
    times = [run_s * share for share in (1, 0.95, 1.05, 1.1, 1.02, 0.85, 1.04)]
    machine = Compiling(times, 0.3 * run_s, key=lambda k: k == 5, shows_files=run_s > 1)
    assert (machine.night(db), list(machine.warmups)) == (5, [5])


def test_slow_configurations_do_not_use_up_the_patience_for_a_new_value(db):
    cache = {0}

    def program(request):
        plan, threads = request.config["plan"], request.config["threads"]
        compile_s = 8 * (plan not in cache)
        cache.update([plan] * (compile_s < (request.cut_off_s or 60)))
        return compile_s + (600 if threads else 0.3 - 0.01 * plan)

    study = {"parameters": {"plan": [0, 1, 2], "threads": [0, 1]}}
    findings = Machine(program).tune(db, study | {"baseline": {"plan": 0, "threads": 0}})
    assert findings.verdict.best.config == {"plan": 2, "threads": 0}
    assert findings.counts == {Status.OK: 3, Status.CUT_OFF: 3}


def test_long_runs_that_compile_past_the_cut_off_get_their_chance(db):
    machine = Compiling([1000, 1100, 1050, 1200, 800], 900)
    assert machine.night(db) == 4
    assert {trial.status for trial in machine.trials.values()} == {Status.OK}


def test_a_run_that_filled_a_cache_before_it_was_cut_off_is_made_again(db):
    machine = Compiling([1000, 1100, 1050, 800], 900, cached=(0, 1), shows_files=True)
    assert machine.night(db) == 3


def test_a_program_that_always_leaves_new_files_costs_two_runs_at_most(db):
    def program(request):
        machine.files += 1
        return [1000, 900, *[1100, 9000] * 5][request.config["k"]]

    machine = Machine(program)
    machine.tune(db, {"parameters": {"k": list(range(12))}, "baseline": {"k": 0}}, confirm=False)
    assert len(machine.calls) <= 12 + 2


def test_a_cold_start_of_the_study_is_no_drift_and_leaves_the_cut_offs(db):
    machine = Compiling([100, 90, *[120] * 70, 5000], 60, cached=(), key=lambda k: 0)
    assert machine.night(db) == 1
    assert (machine.slowdowns, list(machine.warmups)) == ({1.0}, [0])
    assert machine.trials[72].status is Status.CUT_OFF
    assert len(machine.calls) < 1.25 * len(machine.times)


def test_a_machine_that_starts_slow_is_not_taken_for_a_slow_first_run(db):
    times = [130, 140, 100, *range(110, 200)]
    machine = Machine(lambda r: times[r.config["k"]] * (3 if len(machine.calls) < 6 else 1))
    study = {"parameters": {"k": list(range(len(times)))}, "baseline": {"k": 0}}
    findings = machine.tune(db, study, confirm=False)
    assert findings.verdict.best.config == {"k": 2}


def test_a_default_timeout_allows_for_compiling_on_another_input(db):
    machine = Compiling([0.3, 0.2, 0.1], 25)
    assert machine.night(db, {"problem": {"n": 1}, "checks": [{"n": 2}]}) == 2
    assert not machine.killed


def test_a_timeout_that_the_user_gives_holds_for_a_first_run_too(db):
    machine = Compiling([0.3, 0.2], 25)
    assert machine.night(db, {"search": {"timeout": 5}}) == 0
    assert (machine.trials[1].status, max(c.seconds for c in machine.calls)) == ("timeout", 5)


def test_a_resume_remembers_the_compiling_and_survives_a_lost_cache(db):
    machine = Compiling([5, 4.5, 4.8, 4.6, 4.9, 4], 400)
    machine.night(db, trials=4)
    machine.cache.clear()
    machine.killed.clear()
    assert machine.night(db) == 5
    assert (machine.killed, machine.slowdowns) == ([], {1.0})
    assert machine.findings.verdict.best.interval_s[1] < 4.1


@pytest.mark.parametrize(("run_s", "lost_s"), [(0.02, 70), (5, 110), (1000, 1030)])
def test_a_steady_program_keeps_its_cut_offs_and_loses_little(tmp_path, run_s, lost_s):
    times = [run_s * (1e6 if k % 4 == 3 else 1 + k / 50) for k in range(24)]
    machine, without = Compiling(times, 0), Compiling(times, 0)
    assert machine.night(tmp_path / "automatic.sqlite", confirm=False) == 0
    without.night(tmp_path / "off.sqlite", {"command": {"warmup": 0}}, confirm=False)
    assert machine.findings.counts == {Status.OK: 18, Status.CUT_OFF: 6}
    assert not machine.warmups
    assert machine.now - without.now <= lost_s + 0.001 * without.now


def test_runs_that_are_too_short_to_have_compiled_are_not_repeated(tmp_path):
    times = [0.002 + k * 1e-5 for k in range(40)]
    machine, without = Compiling(times, 0), Compiling(times, 0)
    machine.night(tmp_path / "automatic.sqlite", confirm=False)
    without.night(tmp_path / "off.sqlite", {"command": {"warmup": 0}}, confirm=False)
    assert sum(runs == 1 for runs in machine.runs.values()) >= 35
    assert len(machine.calls) <= len(without.calls) + 2


def test_a_little_compiling_is_found_among_very_short_runs(db):
    times = [0.003] * 30 + [0.002]
    machine = Compiling(times, 0.015, key=lambda k: k == 30)
    assert (machine.night(db), list(machine.warmups)) == (30, [30])


def test_the_user_is_told_when_every_challenger_is_cut_off(db):
    machine = Compiling([0.3, 0.2, 0.1], 300)
    assert machine.night(db) == 0
    assert "`warmup = 1`" in machine.findings.warnings[0]


def test_warm_ups_that_are_asked_for_are_never_cut_off(db):
    machine = Compiling([0.3, 0.2, 0.1, 9], 300)
    assert machine.night(db, {"command": {"warmup": 2}}) == 2
    assert (machine.runs[3], machine.trials[3].status) == (3, Status.CUT_OFF)
    with machine.findings.queries() as stored:
        own = [s["warmup"] for s in stored.samples() if s["trial_id"] == machine.trials[2].id]
    assert (own[:2], any(own[2:])) == ([True, True], False)


def test_no_warm_ups_means_that_a_first_run_counts(db):
    machine = Compiling([0.3, 0.2, 0.1], 4)
    assert machine.night(db, {"command": {"warmup": 0}}) == 0
    assert (machine.killed, machine.warmups) == ([1, 2], {})


@pytest.mark.parametrize("seed", range(6))
def test_the_best_wins_whatever_is_compiled_and_cached(db, seed):
    rng = random.Random(seed)
    run_s, groups = rng.choice([0.3, 2, 30, 1000]), rng.choice([1, 3, 10])
    times = [run_s * (1 + k / 20) for k in rng.sample(range(10), 10)]
    compile_s = run_s * rng.choice([0.3, 0.5, 50] if run_s < 1 else [0.2, 0.3])
    cached = rng.sample(range(10), rng.choice([0, 1, 3]))
    machine = Compiling(times, compile_s, cached=cached, key=lambda k: k % groups, shows_files=True)
    assert machine.night(db, strategy="random", seed=seed) == times.index(run_s)
