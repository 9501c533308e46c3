"""Which trials could be on the front, going by their screening."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from autotune.model import Status, Trial
from autotune.store.queries import Queries
from autotune.strategies.front import Logs, non_dominated, scaled
from autotune.study.case import Case
from autotune.tuning.leaderboard import Leaderboard


@dataclass(frozen=True)
class Candidates:
    case: Case
    stored: Queries
    leaderboard: Leaderboard

    def waiting(
        self,
        most: int,
        entrants: Collection[int] = (),
        confirmed: Mapping[int, Sequence[float]] | None = None,
        reach: Sequence[float] = (0.0,),
    ) -> list[Trial]:
        """The trials outside a race that the front so far does not rule out, best first.

        `confirmed` holds the log costs of that front by trial, and `reach` says how far noise may
        have raised a screened log cost. Without a front so far, this is the search's own front.
        """
        ids, logs = self._screened()
        open = np.array([id not in entrants for id in ids], dtype=bool)
        for id, fresh in (confirmed or {}).items():
            # The machine may be faster now than in the search, so the higher figure is taken.
            bound = np.maximum(fresh, logs[ids.index(id)]) if id in ids else np.array(fresh)
            open &= (logs - reach < bound - np.log1p(self.case.goal.margin)).any(axis=1)
        chosen: list[int] = []
        while open.any() and len(chosen) < most and (confirmed or not chosen):
            rows = np.flatnonzero(open)
            layer = rows[_spread_out(logs[rows], most - len(chosen))]
            chosen += [ids[row] for row in layer]
            open[layer] = False
        return self.stored.by_ids(chosen)

    def _screened(self) -> tuple[list[int], Logs]:
        costs = {
            trial.id: own
            for trial in self.stored.finished_trials()
            if trial.status is Status.OK
            and (own := self.leaderboard.observe(trial).costs)
            and self.case.admits(trial.config)
        }
        return list(costs), np.log(list(costs.values())).reshape(-1, len(self.case.goal.objectives))


def _spread_out(logs: Logs, most: int) -> list[int]:
    """Rows of the front: the best by each objective, and then the farthest from those before."""
    front = non_dominated(logs)
    places = scaled(logs, front)[front]
    order: list[int] = list(dict.fromkeys(places.argmin(axis=0).tolist()))
    while len(order) < min(most, len(front)):
        distances = np.abs(places[:, None] - places[order]).sum(axis=2).min(axis=1)
        order.append(int(distances.argmax()))
    return [front[row] for row in order[:most]]
