"""One queue for the trials of all problems, so that building runs ahead of measuring."""

from collections import Counter
from collections.abc import Iterable, Sequence

from autotune.model import FAILED_MERGED, Config, Status, Trial
from autotune.tuning.budget import OutOfTimeError
from autotune.tuning.problems.members import Member, Members
from autotune.tuning.search.loop import WAIT_S
from autotune.tuning.search.screening import Screening
from autotune.workers.evaluator import Finished, Ready

Job = tuple[Member, Config]


class ProblemsQueue:
    def __init__(self, members: Members) -> None:
        self._members = members
        self._queue = members.setup.evaluator
        self._trials: dict[Ready, Member] = {}
        self._checks: dict[Ready, Member] = {}
        self._in_full = False
        self.waiting: Counter[Member] = Counter()
        """How many trials of each problem are queued or running."""
        self._ended: list[tuple[Member, Config, Trial | None]] = []
        members.workers.on_finished = self._finish

    def __bool__(self) -> bool:
        return bool(self._trials or self._checks)

    def room(self) -> int:
        return self._queue.room()

    def holds(self, member: Member, config: Config) -> bool:
        return Ready(config, member.evaluator.inputs[0]) in self._trials

    def submit(self, jobs: Sequence[Job], remaining: int) -> None:
        together = []
        for member, config in jobs:
            entry = Ready(config, member.evaluator.inputs[0])
            self._trials[entry] = member
            self.waiting[member] += 1
            trial = member.engine.leaderboard.find(config)
            if trial and FAILED_MERGED in trial.checks:
                self._queue.submit_alone(config, entry.input)
            else:
                together.append(entry)
        self._submit(together, remaining)

    def check_leader(self, member: Member) -> None:
        """A new leader is checked soon, or the search would explore around a wrong one."""
        if top := member.engine.leaderboard.top:
            for check, input in zip(member.case.inputs, member.evaluator.inputs, strict=True):
                is_check = input >= self._members.setup.case.timed_inputs
                entry = Ready(top.config, input)
                if is_check and check.key not in top.checks and entry not in self._checks:
                    self._checks[entry] = member
                    self._submit([entry], 0)

    def advance(self) -> list[tuple[Member, Config, Trial | None]]:
        """Goes on for a moment, and returns what has ended. What was dropped has no trial."""
        stopwatch = self._members.stopwatch
        with stopwatch.phase("waiting for builds"):
            while isinstance(event := self._queue.poll(WAIT_S), Ready) and self._start(event):
                pass
        if event and (member := self._checks.pop(Ready(event.config, event.input), None)):
            self._check(member, event.config, member.evaluator.inputs.index(event.input))
        elif isinstance(event, Finished):
            self._finish(event)
        ended, self._ended = self._ended, []
        return ended

    def measure(self, jobs: Sequence[Job], phase: str) -> None:
        """Measures these in full, without cutting any off. Raises `OutOfTimeError`."""
        self._in_full, waiting, done = True, list(jobs), 0
        while waiting or self:
            self._members.progress(phase, done, len(jobs))
            room = max(self.room(), 0)
            self.submit(waiting[:room], max(len(waiting) - room, 0))
            del waiting[:room]
            done += len(self.advance())
            if self._members.budget.left_s <= 0:
                raise OutOfTimeError
        self._members.update_faults()

    def build_alone(self, jobs: Iterable[Job], *, with_checks: bool = False) -> None:
        """Has the builders make side by side what the measuring worker would make in turn."""
        inputs = slice(None if with_checks else 1)
        entries = {Ready(c, input): None for m, c in jobs for input in m.evaluator.inputs[inputs]}
        with self._members.stopwatch.phase("building finalists"):
            for entry in entries:
                self._queue.submit_alone(entry.config, entry.input)
            self._submit([], 0)
            left = len(entries)
            while left:
                left -= self._queue.poll(WAIT_S) is not None
                if self._members.budget.left_s <= 0:
                    raise OutOfTimeError

    def settle(self) -> None:
        """Drops the queue, and returns when nothing is building or running."""
        for finished in self._queue.settle([]):
            self._finish(finished)
        self._trials.clear()
        self._checks.clear()
        self.waiting.clear()

    def _submit(self, entries: Sequence[Ready], remaining: int) -> None:
        self._queue.submit([e.config for e in entries], remaining, [e.input for e in entries])

    def _start(self, entry: Ready) -> bool:
        """Returns False unless the entry is a trial that has now started."""
        if (member := self._trials.get(entry)) is None:
            return False
        engine, config = member.engine, entry.config
        trial = engine.leaderboard.find(config)
        has_failed = trial and trial.status not in (None, Status.OK, Status.CUT_OFF)
        if has_failed or config.key in self._members.barred:
            engine.runner.drop_queued(config)
            self._end(entry, None)
            return False
        leader = None if self._in_full else engine.leaderboard.top
        screening = Screening(member.case, engine.capabilities)
        if trial and trial.status is Status.CUT_OFF:
            engine.leaderboard.requeue(trial)
        request = screening.against(leader, config, engine.slowdowns.largest)
        self._queue.start(member.evaluator.for_workers(engine.runner.begin_queued(request)))
        return True

    def _finish(self, finished: Finished) -> None:
        entry = Ready(finished.config, finished.input)
        if member := self._trials.get(entry):
            runner = member.engine.runner
            measured_s = finished.outcome.elapsed_s * runner.live
            self._members.stopwatch.move(measured_s, "waiting for builds", "measuring")
            runner.finish_queued(finished)
            self._end(entry, runner.take_screened()[entry.config])

    def _end(self, entry: Ready, trial: Trial | None) -> None:
        member = self._trials.pop(entry)
        self.waiting[member] -= 1
        self._ended.append((member, entry.config, trial))

    def _check(self, member: Member, config: Config, input: int) -> None:
        trial = member.passed(config)
        if trial and member.case.inputs[input].key not in trial.checks:
            with self._members.stopwatch.phase("checking"):
                trial = member.engine.validator.check(trial, input, alone=False)
            self._ended.append((member, config, trial))
