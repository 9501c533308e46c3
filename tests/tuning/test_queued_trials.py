"""A trial can be judged while it also waits in the queue, and a device can go at any moment."""

import math
from collections import Counter

import pytest

from autotune.errors import DeviceError
from autotune.model import Status
from autotune.workers import device_pool
from autotune.workers.build_queue import PlainQueue
from autotune.workers.device_pool import DevicePool, FixedSupply
from benchmarks.simulation import Machine

CHECKED = {"baseline": {"k": 0}, "problem": {"n": 1}, "checks": [{"n": 2}]}


class LongQueue(PlainQueue):
    def room(self):
        return 8 - self.held


class Queueing(Machine):
    """It is served as a card with a build pool is."""

    def __init__(self, program, ahead=0):
        super().__init__(program)
        self.ahead = ahead

    def evaluator(self):
        return DevicePool(FixedSupply([self]), LongQueue(), print, self.ahead)


@pytest.fixture
def db(tmp_path):
    return tmp_path / "night.sqlite"


def statuses(findings):
    with findings.queries() as stored:
        return {trial.config["k"]: trial.status for trial in stored.finished_trials()}


@pytest.mark.parametrize(("ahead", "fails_on"), [(0, 1), (2, 1), (2, 0)])
def test_a_rejection_stands_when_a_drift_has_queued_the_trial_again(
    db, monkeypatch, ahead, fails_on
):
    """Both 1 and 2 are measured again. Then 2 takes the lead, and is checked while it waits."""
    monkeypatch.setattr(device_pool, "SHORT_TRIAL_S", math.inf)
    runs = Counter()

    def program(request):
        k = request.config["k"]
        runs[k, request.input] += 1
        is_slow = any(other >= 3 for other, _ in runs)
        if (k, request.input, runs[k, request.input]) == (2, fails_on, 2 - fails_on):
            return Status.WRONG
        return {1: 64 if is_slow else 60, 2: 61}.get(k, 75) * (3 if is_slow else 1)

    findings = Queueing(program, ahead).tune(db, CHECKED | {"parameters": {"k": list(range(20))}})
    assert (statuses(findings)[2], findings.verdict.best.config) == (Status.WRONG, {"k": 1})
    assert findings.counts == {Status.OK: 19, Status.WRONG: 1}


def test_a_check_that_timed_out_does_not_count_as_passed(db):
    """The run is stopped when the check comes again, and must not offer what has yet to pass it."""

    def program(request):
        if request.input and request.config["k"] and request.timeout_s > 200:
            raise KeyboardInterrupt
        return [[100, 50], [150, 500]][request.input][request.config["k"]]

    study = CHECKED | {"parameters": {"k": [0, 1]}}
    machine = Machine(program)
    findings = machine.tune(db, study | {"search": {"timeout": 200}})
    with pytest.raises(KeyboardInterrupt):
        machine.tune(db, study | {"search": {"timeout": 900}})
    with findings.queries() as stored:
        assert [bool(t.checked_inputs) for t in stored.finished_trials()] == [True, False]


@pytest.mark.parametrize("baseline", [{"baseline": {"k": 0}}, {}])
def test_a_device_that_goes_before_the_control_run_changes_no_verdict(db, baseline):
    def working(request):
        return [0.02, 0.01][request.config["k"]]

    def program(request):
        if machine.calls and machine.calls[-1].seconds == 1:
            raise DeviceError("the card has fallen off the bus")
        return Status.WRONG if request.input and request.config["k"] else working(request)

    machine = Queueing(program)
    study = {"parameters": {"k": [0, 1]}, "problem": {"n": 1}, "checks": [{"n": 2}]} | baseline
    machine.kernel = True
    with pytest.raises(DeviceError, match="fallen off the bus"):
        machine.tune(db, study)
    machine.program = working
    assert statuses(machine.tune(db, study)) == {0: Status.OK, 1: Status.WRONG}
