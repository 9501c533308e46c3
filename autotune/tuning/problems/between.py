"""Checks the kept configurations on sizes between the tuned ones, where a dispatcher sends them."""

from collections.abc import Sequence

from autotune.dispatch import FAILED, Row, routes
from autotune.errors import RunError, StudyError
from autotune.model import Config, Status
from autotune.study.between import distance, lies_among
from autotune.tuning.problems.choice import Choice
from autotune.tuning.problems.members import Member, Members
from autotune.tuning.problems.queue import Job, ProblemsQueue

CONTROLS = 3


class BetweenChecks:
    def __init__(self, members: Members, queue: ProblemsQueue) -> None:
        self._members, self._queue = members, queue
        self._gaps = [list(sizes) for sizes in members.cases.between]
        self.checked: dict[Member, None] = {}
        self.refused: dict[Config, str] = {}
        """Why nothing could be checked on each of these sizes."""

    def run(self, choice: Choice) -> bool:
        """Returns whether anything had to be run."""
        members, jobs = self._members, self._lacking(choice)
        baseline = members.setup.case.baseline
        controls = [(member, baseline) for member, _ in jobs if baseline]
        self._queue.build_alone([*jobs, *controls])
        for done, (member, config) in enumerate(jobs):
            members.progress("checking sizes between", done, len(jobs))
            if member.problem not in self.refused:
                self._check(member, config, choice)
        return bool(jobs)

    def failures(self, kept: Sequence[Config]) -> list[Row]:
        """The sizes on which some of these do not fit, or take too long."""
        rows = []
        for member in self.checked:
            board = member.engine.leaderboard
            trials = [trial for config in kept if (trial := board.find(config)) and trial.status]
            if any(trial.status is not Status.OK for trial in trials):
                rows.append(
                    Row(member.problem, {t.config: board.cost(t) or FAILED for t in trials}, 0)
                )
        return rows

    def unserved(self, choice: Choice) -> list[Config]:
        """The sizes between on which the constraints allow none of the kept configurations."""
        served, kept = [member.problem for member in choice.serving], choice.selection.configs
        cases = (case for gap in self._gaps for case in gap if not any(map(case.admits, kept)))
        return [size for case in cases if lies_among(size := Config(case.problem), served)]

    def _lacking(self, choice: Choice) -> list[Job]:
        served = [member.problem for member in choice.serving]
        cases = (gap[0] for gap in self._gaps if gap)
        sizes = [self._members.between(c) for c in cases if lies_among(Config(c.problem), served)]
        dispatcher = choice.dispatcher()
        names = {member.problem: member for member in sizes}
        found = routes(dispatcher, names)
        jobs = [(names[p], r.config) for r in found if (p := Config(r.problem)) in names]
        # One that serves no size between is still checked on the nearest that it may run on.
        routed = {config for _, config in jobs}
        for own, config in choice.serving.items():
            if config not in routed and (size := self._nearest(own.problem, config, served)):
                jobs.append((size, config))
                routed.add(config)
        # Where one has failed, the dispatcher needs another.
        for member in dict.fromkeys([*sizes, *(member for member, _ in jobs)]):
            if (
                member.engine.leaderboard.counts.total()
                > member.engine.leaderboard.counts[Status.OK]
            ):
                jobs += ((member, config) for config in choice.near(member.problem))
        self.checked |= dict.fromkeys(member for member, _ in jobs)
        return [(m, c) for m, c in dict.fromkeys(jobs) if m.allows(c) and not _has_run(m, c)]

    def _nearest(self, problem: Config, config: Config, served: Sequence[Config]) -> Member | None:
        """A constraint may keep a configuration from every odd size, and allow it a round one."""
        for turn in (0, 1):
            cases = [gap[turn] for gap in self._gaps if gap[turn:]]
            if able := [
                c for c in cases if lies_among(Config(c.problem), served) and c.admits(config)
            ]:
                return self._members.between(min(able, key=lambda c: distance(problem, c.problem)))
        return None

    def _check(self, member: Member, config: Config, choice: Choice) -> None:
        engine, baseline = member.engine, member.case.baseline
        reference = baseline if member.case.spec.target_table.trusts_baseline else None
        try:
            for own in filter(None, [reference, config]):
                if _has_run(member, own):
                    continue
                trial, _ = engine.validator.screen(own, alone=True)
                if trial.status is not Status.OK:
                    controls = [] if own != config else self._controls(member, config, choice)
                    if not member.passes_any(controls):
                        raise RunError(f"{own} is {trial.status} there: {trial.reason}")
        except (RunError, StudyError) as error:
            if not member.passes_any([]):
                self._refuse(member, str(error).splitlines()[0])
            else:
                raise

    def _controls(self, member: Member, failed: Config, choice: Choice) -> Sequence[Config]:
        """If any of these passes, the size is a fair one, and the failure counts."""
        nearest = min(choice.members, key=lambda other: distance(member.problem, other.problem))
        ranked = [trial.config for trial in nearest.engine.leaderboard.ranked]
        known = [*filter(None, [member.case.baseline]), *ranked[:2], *reversed(ranked)]
        return [c for c in dict.fromkeys(known) if c != failed and member.allows(c)][:CONTROLS]

    def _refuse(self, member: Member, why: str) -> None:
        self.refused[member.problem] = why
        del self.checked[member]
        self._gaps = [[case for case in gap if case is not member.case] for gap in self._gaps]


def _has_run(member: Member, config: Config) -> bool:
    trial = member.engine.leaderboard.find(config)
    return bool(trial and trial.status)
