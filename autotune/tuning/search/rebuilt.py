"""Validates the leader on a build of its own while the search goes on.

A merged build cannot crown, so this gives a run that is interrupted a recent leader to export.
"""

import time
from dataclasses import dataclass, field

from autotune.model import PASSED_MERGED, Config
from autotune.tuning.leaderboard import Leaderboard
from autotune.tuning.validation import Validator
from autotune.workers.evaluator import Finished, TrialQueue

SPACING_S = 1.0
"""Early in a search the leader changes too often to build each one again."""


@dataclass
class RebuiltLeaders:
    queue: TrialQueue
    leaderboard: Leaderboard
    validator: Validator
    _awaited: Config | None = field(default=None, init=False)
    _due_at: float = field(default=0.0, init=False)

    def submit_if_due(self) -> None:
        if self._awaited or time.monotonic() < self._due_at:
            return
        leader = self.leaderboard.leader
        is_unproven = leader and PASSED_MERGED in leader.checks
        if leader and is_unproven and leader.config not in self.leaderboard.requeued:
            self._awaited, self._due_at = leader.config, time.monotonic() + SPACING_S
            self.queue.submit_alone(leader.config)

    def validate_if_awaited(self, built: Config) -> bool:
        """Returns False if the configuration is an ordinary one of the search."""
        if built != self._awaited:
            return False
        self._awaited = None
        if (trial := self.leaderboard.find(built)) and self.leaderboard.cost(trial):
            with self.validator.stopwatch.phase("checking"):
                self.validator.validate(trial, alone=True)
        return True

    def notice(self, finished: Finished) -> None:
        """The awaited configuration ends in this way if it does not build by itself."""
        if finished.config == self._awaited:
            self._awaited = None

    def forget(self) -> None:
        """Call this when the queue is dropped."""
        self._awaited = None
