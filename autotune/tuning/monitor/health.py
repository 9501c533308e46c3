"""Tells a failing configuration from a failing device, by running a control that is known to work.

A failure is stored before the control runs, and is reopened only if the device is to blame. So no
deadline or interruption can cause a configuration that was wrong to be forgotten.
"""

from dataclasses import dataclass

from autotune.errors import DeviceError
from autotune.model import Config, Outcome, Request, Status, Trial
from autotune.store.journal import Journal
from autotune.targets.capabilities import Messages
from autotune.tuning.leaderboard import Leaderboard
from autotune.tuning.monitor.failures import RecentFailures
from autotune.tuning.progress import Reporter
from autotune.tuning.recorder import Recorder
from autotune.tuning.runner import TrialRunner
from autotune.workers.evaluator import Devices

CONTROL_TRIES = 4
"""A control with a race condition of its own passes now and then. On a broken device none does."""


@dataclass
class HealthCheck:
    baseline: Config | None
    messages: Messages
    devices: Devices
    runner: TrialRunner
    recorder: Recorder
    journal: Journal
    leaderboard: Leaderboard
    failures: RecentFailures
    reporter: Reporter

    def measure_again(self, request: Request, need_s: float = 0.0) -> tuple[Trial, Outcome]:
        """Measures what has passed before. If that is the baseline, a failure is the device's."""
        while True:
            trial, outcome = self.runner.measure(request, need_s)
            if outcome.status is Status.OK or trial.config != self.baseline:
                return trial, outcome
            self.device_failed(trial, outcome)

    def run_control(self, trial: Trial, outcome: Outcome) -> None:
        """Call this after recording an outcome of a trial that had passed before."""
        if outcome.status is Status.OK:
            return
        known = filter(None, (self.leaderboard.baseline, *self.leaderboard.ranked))
        control = next((other for other in known if other.status is Status.OK), None)
        if control is None and self.failures.on(outcome.unit) == [trial.id]:
            return
        control = control or trial
        is_baseline = control.config == self.baseline
        request = Request(control.config, fresh=outcome.status is Status.BUILD_FAILED)
        for _ in range(1 if is_baseline else CONTROL_TRIES):
            control, answers = self.runner.measure_on([outcome.unit], request)
            outcome = answers[0] if answers else outcome
            if outcome.status is Status.OK:
                self.recorder.record(control, outcome, "watch", built=request.fresh)
                return
            if answers and not is_baseline:  # A unit that has gone says nothing of the control.
                control = self.recorder.record(control, outcome, "watch")
        self.device_failed(control, outcome)

    def device_failed(self, control: Trial, outcome: Outcome) -> None:
        """Reopens what has failed on the unit, and retires it. Raises if it was the last unit."""
        self.journal.save(control)
        for failed in self.journal.by_ids(self.failures.take(outcome.unit)):
            if failed.config != self.baseline:
                self.leaderboard.requeue(failed)
        who = "the baseline" if control.config == self.baseline else "a configuration"
        what = f"{who} that passed before ({control.config}) is now {outcome.status}"
        what += f": {outcome.reason}"
        retired = self.devices.retire(outcome.unit, what)
        best = self.leaderboard.verdict.best
        is_suspect = control.config == self.baseline and outcome.status is Status.WRONG
        if not retired and best and (is_suspect or best.config == control.config):
            self.leaderboard.withdraw_verdict()  # It returns once that has passed again.
        self.journal.commit()
        if retired:
            self.reporter.warn_at_end(f"{outcome.unit} failed and was retired: {what}")
            return
        hints = {
            Status.TIMEOUT: "If it is only slow, raise [search] timeout.",
            Status.BUILD_FAILED: "The compiler has stopped working: look for a full disk, or for "
            "a file or tool that has gone.",
            Status.WRONG: "If the right answer itself has changed, start afresh with another --db. "
            + self.messages.varying_result,
        }
        raise DeviceError(
            f"{what}\nThe device or the machine is at fault, unless that configuration is itself "
            "unreliable. No candidate is blamed; run again to resume. "
            f"{hints.get(outcome.status, '')}".rstrip()
        )
