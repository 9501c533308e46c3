"""What the runs so far have shown about the program's first runs."""

from collections import deque
from statistics import median_low

from autotune.model import Config, Sample, Status, Trial
from autotune.store.queries import Queries

SHORT_RUN_S = 10.0
"""Runs of up to this length are noisy, and cheap to repeat."""
LEAST_SHARE_IF_SHORT, LEAST_SHARE, LEAST_S = 0.1, 0.03, 0.01
"""A first run is slow only if it exceeds a later one by this share, and by this time.

So a run that takes no longer than that time is not suspected of having compiled.
"""
ALWAYS_MATTERS_S = 1.0
"""This much extra wall time can cause a cut-off, even if the printed time is far longer."""
NOISE_FACTOR = 3
CREDIT, MOST_CREDIT = 4, 16
"""After a slow first run, more are expected until this many have proved ordinary."""
CUT_OFF_WEIGHT = 0.25
"""A run that is cut off says little about first runs, so it counts as this much of one."""


class Evidence:
    def __init__(self, stored: Queries | None) -> None:
        """It starts from the stored trials and their warm-ups, so that a resume forgets nothing."""
        self.extra_wall_s = 0.0
        """The most by which a first run has exceeded a later one."""
        self.extra_time_s = 0.0
        """The same for the time that counts, which the program may print itself."""
        self.is_recurring = False
        """Whether any first run but the very first of the study has been slow."""
        self.idle_fills = 0
        """How many runs in a row left new files, and were no slower for it."""
        self.suspects: set[int] = set()
        """The trials whose only run left new files, or was the first with some value."""
        self.longest_wait_s = 0.0
        """The longest that a run has gone on past its cut-off, only to be stopped."""
        self.has_finished_challenger = False
        """Whether any trial but the first has shown how long a whole run of it takes."""
        self._first_id: int | None = None
        self._credit = 0.0
        self._values: set[tuple[str, str]] = set()
        self._gains: dict[str, deque[float]] = {}
        """The shares by which first runs were faster than later ones, which only noise explains."""
        for trial in stored.finished_trials() if stored else ():
            self.screened(trial)
        for trial, warmup in stored.search_warmups() if stored else ():
            if trial.status is Status.OK:
                self.found_slow(trial, warmup, screening_of(trial))

    @property
    def expects_more(self) -> bool:
        return self._credit > 0

    def is_novel(self, config: Config) -> bool:
        """Whether it has a value that no run has had the time to compile."""
        return not _values(config) <= self._values

    def trusts(self, filled: bool) -> bool:
        """Whether a run that is too slow to be repeated in full has probably compiled too."""
        return filled and not self.idle_fills

    def screened(self, trial: Trial, *, filled: bool = False) -> None:
        self._first_id = self._first_id or trial.id
        waited_s = trial.summary.get("waited_s", 0.0)
        is_long_enough = trial.summary.get("wall_s", 0.0) > LEAST_S
        if trial.runs == 1 and (filled or (is_long_enough and self.is_novel(trial.config))):
            self.suspects.add(trial.id)
        if trial.runs or waited_s:
            self._values |= _values(trial.config)
        self.longest_wait_s = max(self.longest_wait_s, waited_s)
        is_open = trial.status is Status.CUT_OFF and self.trusts(filled)
        self.has_finished_challenger |= (
            trial.runs > 0 and trial.id != self._first_id and not is_open
        )

    def is_slow(self, first: Sample, later: Sample) -> bool:
        """Judges a first run by a later one. The pair also shows how noisy the runs are."""
        least = LEAST_SHARE_IF_SHORT if later.wall_s <= SHORT_RUN_S else LEAST_SHARE
        pairs = {"wall": (first.wall_s, later.wall_s), "time": (first.time_s, later.time_s)}
        least_s = max(LEAST_S, min(least * later.time_s, ALWAYS_MATTERS_S))
        is_slow = False
        for clock, (first_s, later_s) in pairs.items():
            gains = self._gains.setdefault(clock, deque([0.0], maxlen=20))
            share = max(least, NOISE_FACTOR * median_low(gains))
            is_slow |= first_s - later_s > max(least_s, share * later_s)
            if 0 < first_s < later_s:
                gains.append(later_s / first_s - 1)
        return is_slow

    def found_slow(self, trial: Trial, first: Sample, later: Sample) -> None:
        self.extra_wall_s = max(self.extra_wall_s, first.wall_s - later.wall_s)
        self.extra_time_s = max(self.extra_time_s, first.time_s - later.time_s)
        self.is_recurring |= self._first_id not in (None, trial.id)
        self.idle_fills = 0
        self._credit = min(self._credit + CREDIT, MOST_CREDIT)

    def found_ordinary(self, *, filled: bool = False) -> None:
        self.idle_fills += filled
        self._credit = max(self._credit - 1, 0.0)

    def found_cut_off(self) -> None:
        self._credit = max(self._credit - CUT_OFF_WEIGHT, 0.0)


def screening_of(trial: Trial) -> Sample:
    return Sample(trial.summary["time_s"], trial.summary)


def _values(config: Config) -> set[tuple[str, str]]:
    return {(name, repr(value)) for name, value in config.items()}
