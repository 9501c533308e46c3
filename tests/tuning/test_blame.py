"""Whose fault a failure is, when the machine, the clock and the user interfere."""

from collections import Counter

import pytest

from autotune.errors import RunError
from autotune.model import Status
from benchmarks.simulation import Machine

TWO = {"parameters": {"k": [0, 1]}, "baseline": {"k": 0}}


@pytest.fixture
def db(tmp_path):
    return tmp_path / "night.sqlite"


def racy(times, wrong_at):
    """Each configuration in `wrong_at` is wrong in that one of its runs."""
    runs = Counter()

    def program(request):
        runs[k := request.config["k"]] += 1
        return Status.WRONG if wrong_at.get(k) == runs[k] else times[k]

    return program


def test_a_wrong_run_is_remembered_if_the_run_is_stopped_right_after_it(db):
    program = racy([1000, 100], {1: 3})

    def interrupted(request):
        if machine.calls and machine.calls[-1].seconds == 1:
            raise KeyboardInterrupt
        return program(request)

    machine = Machine(interrupted)
    with pytest.raises(KeyboardInterrupt):
        machine.tune(db, TWO)
    machine.program = program
    assert machine.tune(db, TWO).counts == {Status.OK: 1, Status.WRONG: 1}


def test_racy_configurations_are_not_excused_as_a_device_fault(db):
    findings = Machine(racy([100, 101], {0: 3, 1: 3})).tune(db, {"parameters": {"k": [0, 1]}})
    assert (findings.verdict.kind, findings.counts) == ("none", {Status.WRONG: 2})


def test_without_a_baseline_a_device_that_goes_wrong_still_blames_nobody(db):
    broken = True
    machine = Machine(
        lambda r: Status.WRONG if broken and machine.calls[3:] else 100 + r.config["k"]
    )
    study = {"parameters": {"k": list(range(12))}}
    with pytest.raises(RunError, match="No candidate is blamed"):
        machine.tune(db, study)
    broken = False
    assert machine.tune(db, study).counts == {Status.OK: 12}


def test_a_string_of_crashes_before_an_interruption_is_tried_again(db):
    def dying(request):
        if len(machine.calls) == 7:
            raise KeyboardInterrupt
        return Status.CRASHED if len(machine.calls) >= 3 else 100

    machine, study = Machine(dying), TWO | {"parameters": {"k": list(range(9))}}
    with pytest.raises(KeyboardInterrupt):
        machine.tune(db, study)
    machine.program = lambda request: 90 if request.config["k"] == 4 else 100
    assert machine.tune(db, study).verdict.best.config == {"k": 4}


def test_a_raised_timeout_also_reopens_a_trial_that_timed_out_on_a_check(db):
    machine = Machine(lambda r: [[100, 50], [150, 500]][r.input][r.config["k"]])
    study = TWO | {"problem": {"n": 1}, "checks": [{"n": 2}]}
    assert machine.tune(db, study | {"search": {"timeout": 200}}).verdict.kind == "baseline"
    assert machine.tune(db, study | {"search": {"timeout": 900}}).verdict.kind == "winner"


def test_the_slowest_may_win_where_the_objective_is_not_a_time(db):
    machine = Machine(lambda request: [1, 500][request.config["k"]])
    findings = machine.tune(db, TWO | {"search": {"objective": "2 - k"}})
    assert findings.verdict.best.config == {"k": 1}


@pytest.mark.parametrize(
    "aim", [{"limits": {"light": "cpu_s < 200"}}, {"search": {"objective": {"maximize": "rate"}}}]
)
def test_a_slow_spell_buries_nothing_under_a_limit_or_a_printed_rate(db, aim):
    seen = set()

    def program(request):
        seen.add(k := request.config["k"])
        return (80 if k == 28 else 100 + k % 7) * (5 if 20 <= len(seen) < 40 else 1)

    findings = Machine(program).tune(db, TWO | {"parameters": {"k": list(range(60))}} | aim)
    assert findings.verdict.best.config == {"k": 28}
