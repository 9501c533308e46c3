"""A whole run: the baseline, the search and the race, in whatever state the last run left them."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module

from autotune.model import Config, Status, Verdict
from autotune.store.records import Race
from autotune.study.doubts import doubts
from autotune.tuning import finalists, vetting
from autotune.tuning.budget import OutOfTimeError
from autotune.tuning.lab import Lab
from autotune.tuning.race import Racing
from autotune.tuning.resume import recover
from autotune.tuning.search import Search
from autotune.tuning.telemetry import OtherLoad
from autotune.tuning.verdict import conclude, why_none
from autotune.tuning.watch import Watch

_UNCONFIRMED = "The time ran out before confirmation. Run again to go on from here."


class Tuner:
    def __init__(self, lab: Lab, seed: int) -> None:
        self._lab = lab
        self._seed = seed
        self.watch = Watch(lab)

    def tune(self, make_search: Callable[[], Search], *, confirm: bool) -> None:
        lab = self._lab
        if confirm:
            _preload_statistics()
        for doubt in doubts(lab.case):
            lab.warn(doubt)
        recover(lab)
        try:
            with lab.stopwatch.phase("baseline"):
                lab.report("measuring the baseline" if lab.case.baseline else "starting", 0, None)
                if not lab.ledger.counts.total():  # the builders can be starting meanwhile
                    valid = lab.case.space.count.valid
                    lab.evaluator.submit([], min(valid, lab.budget.trials or valid) - 1)
                vetting.establish_baseline(lab)
            if confirm and (race := self._interrupted_race()):
                self._confirm(race)
            search = make_search()
            while not self._search_and_confirm(search, confirm):
                pass
            if reason := getattr(search.strategy, "stop_reason", None):
                lab.observer.note(reason)
        except OutOfTimeError:
            lab.evaluator.settle([])
            if confirm and lab.journal.verdict.kind == "unconfirmed":
                lab.warnings.append(_UNCONFIRMED)
            elif lab.journal.verdict.kind == "none":
                lab.warnings.append("The time ran out before any configuration had passed.")
        self._store_warnings()

    def compare(self, configs: Sequence[Config]) -> Verdict:
        """Races the user's own list. Its verdict replaces the study's only if it overrules it."""
        lab, ledger = self._lab, self._lab.ledger
        _preload_statistics()
        ledger.keeps_verdict = True
        recover(lab)
        verdict = None
        try:
            vetting.establish_baseline(lab)
            entrants = [ledger.baseline] if ledger.baseline else []
            for config in dict.fromkeys(c for c in configs if c != lab.case.baseline):
                trial = lab.journal.find(config)
                if not trial or (trial.status is not Status.WRONG and ledger.is_unmeasured(trial)):
                    trial, _ = vetting.screen(lab, config)
                entrants.append(vetting.vet(lab, trial))
            ids = [trial.id for trial in entrants if trial.status is Status.OK]
            race = lab.journal.last_race(compared=True)
            if not race or race.finished or (race.terms, race.entrants) != (lab.case.terms, ids):
                race = lab.journal.add_race(
                    lab.case.terms, ids, ledger.counts.total(), compared=True
                )
            racing, verdict = self._race(race)
            if racing.out_of_time and not verdict:
                raise OutOfTimeError
        except OutOfTimeError:
            lab.warnings.append(_UNCONFIRMED)
        for config in configs:
            if (trial := lab.journal.find(config)) and trial.status and not ledger.cost(trial):
                why = trial.reason or lab.case.goal.broken_limit(config, trial.summary)
                lab.warnings.append(f"{config} ({trial.status}) cannot win: {why}")
        stored = lab.journal.verdict
        verdict = verdict or Verdict(terms=lab.case.terms, compared=True)
        verdict = replace(verdict, warnings=(*lab.warnings, *verdict.warnings))
        if verdict.best and (
            not stored.best or stored.best.config in (*configs, lab.case.baseline)
        ):
            lab.journal.set_verdict(verdict)
        lab.journal.commit()
        return verdict

    def _search_and_confirm(self, search: Search, confirm: bool) -> bool:
        """False if a leader has proved wrong, so that there is more to measure or to race."""
        lab, ledger = self._lab, self._lab.ledger
        spent_s = lab.spent_s
        search.run()
        with lab.stopwatch.phase("building finalists"):
            near = [t.config for t in finalists.contenders(lab) if not t.quiet]
            lab.evaluator.settle(near if confirm and lab.spent_s > spent_s else [])
        waiting = set(ledger.requeued)
        if lab.spent_s > spent_s:
            self.watch.close_search()
        with lab.stopwatch.phase("confirming"):
            if not confirm:
                self._verify_leader()
                return ledger.requeued.keys() <= waiting
            finalists.rescreen(lab)
            race = self._same_race()
            entrants = [] if race else finalists.choose(lab)
        if not ledger.requeued.keys() <= waiting:
            return False
        if ledger.leader is None:
            return True
        ids = [trial.id for trial in entrants]
        race = race or self._same_race(ids)
        return self._confirm(
            race or lab.journal.add_race(lab.case.terms, ids, ledger.counts.total(), compared=False)
        )

    def _verify_leader(self) -> None:
        """Without a race, the leader still has to pass as it would be exported."""
        lab = self._lab
        vetting.vet_leader(lab)
        while lab.case.spec.opencl and (leader := lab.ledger.leader):
            leader = vetting.vet(lab, leader, alone=True)
            if leader.status is Status.OK:
                max_s = lab.budget.left_s - 2 * lab.run_s(leader)
                if vetting.repeat(lab, leader, max_s, alone=True).status is Status.OK:
                    return
            vetting.vet_leader(lab)

    def _same_race(self, entrants: Sequence[int] | None = None) -> Race | None:
        """The last race, if it would be run again: nothing was tried since, or nothing better."""
        lab, ledger = self._lab, self._lab.ledger
        race = lab.journal.last_race(compared=False)
        if not race or race.terms != lab.case.terms or not ledger.leader:
            return None
        raced = lab.journal.by_ids(race.entrants)
        same = (
            set(entrants) <= set(race.entrants)
            if entrants
            else race.trials == ledger.counts.total()
        )
        fit = all(trial.status and lab.case.admits(trial.config) for trial in raced)
        return race if same and fit and ledger.leader.id in race.entrants else None

    def _interrupted_race(self) -> Race | None:
        """A race that ran out of time is finished first, unless more trials have been asked for."""
        race, allowed = self._same_race(), self._lab.budget.trials
        return race if race and not race.finished and (allowed or 0) <= race.trials else None

    def _confirm(self, race: Race) -> bool:
        journal = self._lab.journal
        if race.finished and journal.verdict.race == race.id:
            return True
        racing, verdict = self._race(race)
        if verdict and not racing.overtaken():
            journal.set_verdict(verdict)
            journal.commit()
        if racing.out_of_time:
            raise OutOfTimeError
        return racing.finished

    def _race(self, race: Race) -> tuple[Racing, Verdict | None]:
        lab = self._lab
        with lab.stopwatch.phase("confirming"):
            load, racing = OtherLoad(), Racing(lab, race, self._seed)
            try:
                racing.run()
            except OutOfTimeError:
                racing.out_of_time = True
            return racing, conclude(lab, racing, load.cores() if lab.local else 0.0)

    def _store_warnings(self) -> None:
        lab, verdict = self._lab, self._lab.journal.verdict
        if verdict.best is None:
            lab.warnings += why_none(lab)
        warnings = dict.fromkeys((*lab.warnings, *verdict.warnings))
        lab.journal.set_verdict(replace(verdict, warnings=tuple(warnings)))
        lab.journal.commit()


def _preload_statistics() -> None:
    """scipy takes up to a second to import, which the search has to spare and the race has not."""
    timer = threading.Timer(0.5, import_module, ["scipy.special"])
    timer.daemon = True
    timer.start()
