"""Stores a choice of configurations: as a portfolio, and as each problem's own verdict."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Literal

from autotune.dispatch import FAILED, Row
from autotune.model import Config, Finalist, Verdict
from autotune.store.portfolios import Entry, Portfolio
from autotune.study.cases import judged_by
from autotune.study.fingerprint import listing
from autotune.tuning.leaderboard import without_slowdown
from autotune.tuning.problems.between import BetweenChecks
from autotune.tuning.problems.choice import Choice
from autotune.tuning.problems.members import Member, Members
from autotune.tuning.problems.races import Races


@dataclass(frozen=True)
class Portfolios:
    members: Members
    races: Races
    between: BetweenChecks

    def empty(self) -> Portfolio:
        """It lists the problems and their searches, and serves none."""
        members, cases = self.members, self.members.cases
        tried = {member.problem: member for member in members.all}
        entries = []
        for problem, weight in cases.weights.items():
            member = tried.get(problem)
            failure = member.failure if member else cases.refused[problem]
            search = member.engine.journal.fingerprint if member else None
            why = str(failure).splitlines()[0] if failure else None
            terms = judged_by(member.case) if member else ""
            entries.append(Entry(problem, weight, search, None, why, terms))
        return Portfolio(members.setup.case.device.name, members.terms, tuple(entries))

    def of(self, choice: Choice, *, confirmed: bool) -> Portfolio:
        empty, kept, serving = self.empty(), choice.selection.configs, choice.serving
        found = {m.problem: self._verdict(m, serving.get(m), confirmed) for m in choice.members}
        for member in choice.members:
            member.engine.leaderboard.announce(found[member.problem])
        entries = [replace(e, served=found.get(e.problem, Verdict()).best) for e in empty.entries]
        entries += (
            Entry(m.problem, 0.0, m.engine.journal.fingerprint) for m in self.between.checked
        )
        left_out = [Row(e.problem, dict.fromkeys(kept, FAILED)) for e in entries if e.failure]
        failures = [*left_out, *self.between.failures(kept)]
        kind: Literal["winner", "baseline", "unconfirmed"] = "winner"
        if kept == (self.members.setup.case.baseline,):
            kind = "baseline"
        return replace(
            empty,
            entries=tuple(entries),
            kind="none" if not kept else kind if confirmed else "unconfirmed",
            configs=kept,
            speedup_interval=self.races.gain(serving) if confirmed and kind == "winner" else None,
            shares=tuple((s.count, s.share) for s in choice.selection.steps if not s.uncovered),
            warnings=self._warnings(choice, list(found.values())),
            rule=choice.dispatcher(failures).to_json() if kept else None,
            trials=self.members.trials,
        )

    def _verdict(self, member: Member, config: Config | None, confirmed: bool) -> Verdict:
        engine, case = member.engine, member.case
        if config is None or not (trial := member.passed(config)):
            return Verdict(terms=case.terms, warnings=tuple(engine.verdicts.why_none()))
        if confirmed and (best := self.races.figures(member, config)):
            kind: Literal["baseline", "winner"] = (
                "baseline" if config == case.baseline else "winner"
            )
            return engine.winner.annotate(Verdict(kind, best, finalists=(best,), terms=case.terms))
        before, speedup = engine.leaderboard.baseline, None
        if before and not engine.leaderboard.is_unmeasured(before):
            costs = [case.goal.cost(one.config, without_slowdown(one)) for one in (before, trial)]
            speedup = costs[0] / costs[1]
        best = Finalist(
            config, trial.summary["time_s"], speedup=speedup, measurements=trial.summary
        )
        return Verdict("unconfirmed", best, terms=case.terms)

    def _warnings(self, choice: Choice, verdicts: list[Verdict]) -> tuple[str, ...]:
        """What holds for only some of the problems names them."""
        members, label = self.members, self.members.cases.label
        where: dict[str, list[str]] = defaultdict(list)
        for member, verdict in zip(choice.members, verdicts, strict=True):
            own = [*member.engine.reporter.warnings, *verdict.last_run_warnings, *verdict.warnings]
            for warning in own:
                where[warning].append(label(member.problem))
        warnings = [choice.selection.shortfall, *members.setup.case.warnings]
        for warning, labels in where.items():
            is_general = len(labels) == len(verdicts) or labels == [
                label(choice.members[0].problem)
            ]
            warnings.append(warning if is_general else f"With {listing(labels)}: {warning}")
        if self.between.refused and not self.between.checked:
            problem, why = next(iter(self.between.refused.items()))
            warnings.append(
                "Nothing could be checked on sizes between the problems, such as "
                f"{label(problem)} ({why}). Use a dispatcher only for sizes that the target takes."
            )
        for size in self.between.unserved(choice)[:1]:
            warnings.append(
                f"The constraints allow no kept configuration on sizes such as {label(size)}, so a "
                "dispatcher has no answer there. If such sizes occur, add one to [[problems]]."
            )
        return tuple(dict.fromkeys(filter(None, warnings)))
