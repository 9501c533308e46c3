"""The search over all problems keeps one queue filled, until the proposals or the budget end."""

import math
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import replace

from autotune.errors import AutotuneError
from autotune.model import FAULTS, Config, Observation
from autotune.strategies.joint.base import Cell, JointStrategy, Room
from autotune.tuning.budget import OutOfTimeError
from autotune.tuning.identity import Identity
from autotune.tuning.problems.members import Member, Members
from autotune.tuning.problems.queue import Job, ProblemsQueue
from autotune.tuning.search.allowance import UNKNOWN_TRIALS

MAX_USELESS_ANSWERS = 1000


class ProblemsSearch:
    def __init__(
        self,
        members: Members,
        queue: ProblemsQueue,
        strategy: JointStrategy,
        reserve_s: Callable[[], float],
    ) -> None:
        """The strategy numbers the problems as `members.active` does."""
        self._members, self._queue, self._strategy = members, queue, strategy
        self._reserve_s = reserve_s
        self._active = members.active
        self._numbers = {member: number for number, member in enumerate(self._active)}
        self._identity = Identity(members.setup.case, members.setup.target)
        self._names: dict[Hashable, Config] = {}
        """The configuration that stands for all that do the same on every input."""
        self._repeats: dict[Job, list[Config]] = {}
        for member in self._active:
            member.engine.leaderboard.take_changes()  # The stored trials hold these.
        stored = [(t, m) for m in self._active for t in m.engine.journal.finished_trials()]
        for trial, member in sorted(stored, key=lambda pair: pair[0].id):
            if member.allows(trial.config):
                self._names.setdefault(self._identity.of(trial.config), trial.config)
            strategy.tell(self._numbers[member], member.engine.leaderboard.observe(trial))

    def run(self) -> None:
        members = self._members
        sizes = [member.case.space.count.valid for member in self._active]
        total = members.budget.trials and sum(min(members.budget.trials, n) for n in sizes)
        with suppress(OutOfTimeError):
            self._try_suspects()
            while self._has_time():
                done = members.trials
                self._submit(max((total or done + UNKNOWN_TRIALS) - done, 0))
                if not self._queue:
                    break
                members.progress("searching", done, total and max(total, done))
                self._take_in()
        if self._queue:
            self._queue.settle()

    def _has_time(self) -> bool:
        budget = self._members.budget
        return not budget.is_timed or budget.left_s > self._reserve_s()

    def _try_suspects(self) -> None:
        """What ran when the tuner died is measured by itself, so that the right one is blamed."""
        for member in self._active:
            for config in filter(member.allows, member.engine.journal.suspects()):
                member.engine.validator.screen(config)
            self._tell(member)

    def _take_in(self) -> None:
        for member, config, trial in self._queue.advance():
            engine = member.engine
            if trial:
                engine.drift.notice(trial)
                engine.drift.read_if_due()
            if trial and trial.status in FAULTS:
                for barred in self._members.update_faults():
                    for other in self._active:
                        self._tell_barred(other, barred)
            self._tell(member)
            self._tell_barred(member, config)
            self._queue.check_leader(member)

    def _tell(self, member: Member) -> None:
        for observation in member.engine.leaderboard.take_changes():
            self._strategy.tell(self._numbers[member], observation)
            for name in self._repeats.get((member, observation.config), ()):
                repeat = replace(observation, config=name, duplicate=True)
                self._strategy.tell(self._numbers[member], repeat)

    def _tell_barred(self, member: Member, config: Config) -> None:
        if fault := self._members.barred.get(config.key):
            for name in (config, *self._repeats.get((member, config), ())):
                self._strategy.tell(self._numbers[member], Observation(name, fault.status, None))

    def _submit(self, remaining: int) -> None:
        queue, barred = self._queue, self._members.barred
        again = [
            (member, config)
            for member in self._active
            for config in member.engine.leaderboard.requeued
            if not queue.holds(member, config) and config.key not in barred
        ]
        if again and queue.room() > 0:
            queue.submit(again, remaining)
        for _ in range(MAX_USELESS_ANSWERS):
            if (room := queue.room()) <= 0 or not self._has_time():
                return
            cells = self._strategy.ask(room, self._rooms())
            jobs = list(dict.fromkeys(filter(None, map(self._job, cells))))
            if jobs:
                queue.submit(jobs, max(remaining - len(jobs), 0))
            if not cells or jobs:
                return

    def _rooms(self) -> dict[int, Room]:
        allowed, rooms = self._members.budget.trials or math.inf, {}
        for number, member in enumerate(self._active):
            engine, board = member.engine, member.engine.leaderboard
            if (left := allowed - board.counts.total() - self._queue.waiting[member]) > 0:
                run_s = engine.runner.run_s(board.top) * engine.capabilities.trial_runs
                rooms[number] = Room(left, max(run_s + engine.setup.build_s, 1e-3))
        return rooms

    def _job(self, cell: Cell) -> Job | None:
        """Returns None if the strategy can be answered without a measurement."""
        member, proposed = self._active[cell.problem], cell.config
        case, board = member.case, member.engine.leaderboard
        if proposed not in case.space:
            raise AutotuneError(f"the strategy proposed {proposed}, which is not valid")
        own = case.conditions.active({n: proposed[n] for n in case.space.names if n in proposed})
        config = self._names.setdefault(self._identity.of(own), own)
        if not member.allows(config) and config.key not in self._members.barred:
            config = own
        if config != proposed:
            self._repeats.setdefault((member, config), []).append(proposed)
        trial = board.find(config)
        if config.key in self._members.barred:
            self._tell_barred(member, config)
        elif trial and trial.status:
            known = replace(board.observe(trial), config=proposed, duplicate=config != proposed)
            self._strategy.tell(cell.problem, known)
        elif not self._queue.holds(member, config):
            return member, config
        return None
