"""Brings the choice of configurations to a point where nothing more can be said against it.

Each step runs what the present choice lacks. Whatever it finds may change the choice, which is
then made again, until no step has anything to do.
"""

from dataclasses import dataclass

from autotune.dispatch import worth_measuring
from autotune.model import PASSED_MERGED, Config, Finalist, Status, Trial, Verdict
from autotune.tuning.problems.between import BetweenChecks
from autotune.tuning.problems.choice import Choice
from autotune.tuning.problems.members import Member, Members
from autotune.tuning.problems.queue import Job, ProblemsQueue
from autotune.tuning.problems.races import Races

PROMISING_CELLS = 2
"""For each problem, this many more trials may go to cells that could change the choice."""
RIVAL_WAVES = 2


@dataclass
class Confirmation:
    members: Members
    queue: ProblemsQueue
    races: Races
    between: BetweenChecks

    def run(self, *, race: bool, explore: bool) -> Choice:
        """Without `explore`, it runs only what the choice needs. Raises `OutOfTimeError`."""
        spare = PROMISING_CELLS * len(self.members.active) * explore
        waves = RIVAL_WAVES * explore
        while True:
            choice = Choice.of(self.members, self.races, lambda member, trial: True)
            if promising := self._promising(choice, spare):
                spare -= len(promising)
                self.queue.measure(promising, "comparing")
            elif unmeasured := choice.unmeasured():
                self.queue.measure(unmeasured, "comparing")
            elif self._validate(choice) or self.between.run(choice):
                continue
            elif race and self._race(choice.entrants(with_rivals=waves > 0)):
                waves -= 1
            elif self._pass_as_winners(choice := self._or_baseline(choice), race):
                return choice

    def unconfirmed(self) -> Choice:
        """The best of what has passed every check, built as its user would build it."""
        return Choice.of(self.members, self.races, _is_validated)

    def _promising(self, choice: Choice, spare: int) -> list[Job]:
        """A problem that nothing serves yet gets its trials whatever is left to spare."""
        members = choice.members

        def allowed(row: int, config: Config) -> bool:
            trial = members[row].engine.leaderboard.find(config)
            is_new = not (trial and trial.status) or trial.status is Status.CUT_OFF
            return is_new and members[row].allows(config)

        count = min(spare, len(members) // 2 + 1) if spare > 0 else 0
        count = count or len(choice.selection.uncovered)
        cells = worth_measuring(choice.rows, choice.max_configs, count, allowed) if count else []
        return [(members[cell.row], cell.config) for cell in cells]

    def _validate(self, choice: Choice) -> bool:
        due = [
            (member, trial)
            for member, config in choice.serving.items()
            if (trial := member.passed(config)) and not _is_validated(member, trial)
        ]
        self.queue.build_alone([(m, trial.config) for m, trial in due], with_checks=True)
        with self.members.stopwatch.phase("checking"):
            for done, (member, trial) in enumerate(due):
                self.members.progress("checking", done, len(due))
                if current := member.passed(trial.config):
                    current = member.engine.validator.validate(current, alone=True)
                if current and current.status is not Status.OK:
                    self.members.update_faults()
        return bool(due)

    def _race(self, entrants: dict[Member, list[Config]]) -> bool:
        if not (due := {m: own for m, own in entrants.items() if self.races.is_due(m, own)}):
            return False
        self.queue.build_alone((member, config) for member, own in due.items() for config in own)
        self.queue.settle()
        with self.members.stopwatch.phase("confirming"):
            self.races.run(due)
        return True

    def _or_baseline(self, choice: Choice) -> Choice:
        """The user keeps what they have, unless the choice as a whole is shown to be better."""
        baseline, gain = self.members.setup.case.baseline, self.races.gain(choice.serving)
        if baseline is None or gain is None or not choice.max_configs:
            return choice
        is_better = (
            gain[0] > 1 and (gain[0] * gain[1]) ** 0.5 > 1 + choice.members[0].case.goal.margin
        )
        kept = choice.only(baseline)
        return kept if not is_better and kept.serving.keys() == choice.serving.keys() else choice

    def _pass_as_winners(self, choice: Choice, race: bool) -> bool:
        for done, (member, config) in enumerate(choice.serving.items()):
            self.members.progress("checking the winners", done, len(choice.serving))
            verdict = Verdict("winner" if race else "unconfirmed", Finalist(config, 0.0))
            if not member.engine.winner.passes(verdict):
                return False
        return not self.members.update_faults()


def _is_validated(member: Member, trial: Trial) -> bool:
    return member.engine.leaderboard.is_checked(trial) and PASSED_MERGED not in trial.checks
