"""Says what a race has left open, what stopped it, and how to go on."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean, median

from autotune.model import Trial
from autotune.tuning.confirm.judge import Standing
from autotune.tuning.confirm.patience import Stop
from autotune.tuning.confirm.race import Racer
from autotune.tuning.confirm.rounds import Rounds
from autotune.tuning.leaderboard import KEPT, Leaderboard

Continuation = Callable[[int | None, str], str]
"""Words the call that goes on with a race, given a number of trials to hold and a duration."""

HOPELESS = 30
"""If settling would take this many times the replicates so far, the noise is what stops a race."""
NEWCOMER_REPLICATES = 8


@dataclass(frozen=True)
class Caveats:
    leaderboard: Leaderboard
    racer: Racer
    continuation: Continuation
    valid: int
    """The size of the space."""

    def of(
        self, rounds: Rounds, standing: Standing, left_out: Sequence[Trial], stop: Stop
    ) -> list[str]:
        caveats = []
        if standing.open:
            caveats.append(self._undecided(rounds, standing, stop))
        if standing.best == rounds.baseline and standing.best in standing.open:
            ahead = math.expm1(standing.open[standing.best].gap.center)
            if ahead >= 0.0005:
                config = rounds.entrants[standing.leader].config
                lead = (
                    f"{ahead:.1%} better than" if ahead < 1 else f"{1 + ahead:.1f} times as good as"
                )
                caveats.append(f"{config} looked {lead} the baseline round by round, unproven.")
        if left_out:
            caveats.append(self._left_out(left_out))
        if caveats and stop is not Stop.FULL:
            caveats[0] += f" {self._how_to_go_on(rounds, standing, left_out)}"
        baseline = self.leaderboard.baseline
        if baseline and (why := self.leaderboard.why_out(baseline)):
            caveats.append(f"The baseline cannot win: it {why.removeprefix('it ')}.")
        return caveats

    def _undecided(self, rounds: Rounds, standing: Standing, stop: Stop) -> str:
        looks = [look for look in standing.open.values() if look.gap.is_known]
        reach = math.expm1(min(fmean([look.radius for look in looks] or [math.inf]), 20))
        growth = [look.replicates_to_settle() / look.gap.replicates for look in looks]
        if stop is Stop.DEADLINE:
            cause = "The time ran out."
        elif stop is Stop.ALLOWANCE and median(growth or [0]) < HOPELESS:
            cause = "It had used the time that a race gets without a deadline."
        else:
            noise = math.expm1(median([look.gap.noise for look in looks] or [0.0]) / math.sqrt(2))
            cause = f"Noise of {noise:.1%} stopped it, since anything finer would take far longer."
        shown = (
            f"They can show a difference of about {reach:.1%} or more, and cannot order finalists "
            "that are closer."
            if reach < 1
            else "They are too few to show even a twofold difference."
        )
        return f"Confirmation ended after {rounds.count} rounds. {shown} {cause}"

    def _left_out(self, left_out: Sequence[Trial]) -> str:
        count = "many" if len(left_out) >= KEPT else len(left_out) - 1
        others = f" and {count} more" if count else ""
        return (
            f"There was no time to race {left_out[0].config}{others}, which the search could not "
            "tell from the best."
        )

    def _how_to_go_on(self, rounds: Rounds, standing: Standing, left_out: Sequence[Trial]) -> str:
        looks = standing.open.values()
        more = [min(look.replicates_to_settle(), 1e6) - look.gap.replicates for look in looks]
        running = [rounds.entrants[id] for id in (standing.leader, *standing.open)]
        need_s = median(more or [0]) * self.racer.replicate_s(running, recorded=True)
        if left_out:
            newcomers = [running[0], *left_out]
            need_s += NEWCOMER_REPLICATES * self.racer.replicate_s(newcomers, recorded=True)
        tried = self.leaderboard.counts.total()
        call = self.continuation(tried if tried < self.valid else None, _duration(1.5 * need_s))
        return f"To go on, {call}."


def _duration(seconds: float) -> str:
    """Rounds up to a length that a user might give, from a minute to two days."""
    if seconds <= 3000:
        minutes = next(step for step in (1, 2, 5, 10, 20, 30, 50) if 60 * step >= seconds)
        return f"{minutes}m"
    return f"{min(math.ceil(seconds / 3600), 48)}h"
