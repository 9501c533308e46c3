"""The failures that the machine may be to blame for, because nothing has passed since."""

from collections import defaultdict

from autotune.model import Outcome, Status


class RecentFailures:
    """Failed builds are kept apart from the units, because they say nothing about a device."""

    def __init__(self) -> None:
        self._on_unit: dict[str, list[int]] = defaultdict(list)
        self._builds: list[int] = []

    def add(self, trial_id: int, outcome: Outcome, built: bool) -> None:
        """Takes any outcome. `built` says that the configuration was built just now."""
        if outcome.status is Status.OK:
            self._on_unit.pop(outcome.unit, None)
            if built:
                self._builds.clear()
        elif outcome.status is Status.BUILD_FAILED:
            self._builds.append(trial_id)
        elif outcome.status is not Status.CUT_OFF:
            self._on_unit[outcome.unit].append(trial_id)

    def on(self, unit: str) -> list[int]:
        return list(self._on_unit.get(unit, ()))

    @property
    def builds(self) -> int:
        return len(self._builds)

    @property
    def longest_streak(self) -> int:
        return max(map(len, [self._builds, *self._on_unit.values()]))

    def take(self, unit: str) -> list[int]:
        """Returns and forgets the unit's failures, and the failed builds."""
        builds, self._builds = self._builds, []
        return [*self._on_unit.pop(unit, ()), *builds]
