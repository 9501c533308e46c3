"""What a target declares about itself. The engine reads these, and never asks which it has."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Capabilities:
    """The defaults suit a target whose runs are expensive and independent of each other."""

    screening_runs: int = 1
    """The most runs that the search gives one configuration."""
    round_runs: int = 1
    """The fewest runs of a finalist in one round of the race."""
    tail_runs: int = 10
    """How many runs it takes to see a slow one, where the objective or a limit is about those."""
    winner_runs: int = 1
    """How many checked runs a winner must pass, since a race condition shows in few of them."""
    cheap_winner_runs: int = 300
    """How many it gets if they are cheap. These 300 rule out a failure rate of 1%."""
    keeps_state: bool = False
    """Whether a run can use what earlier ones left, so that a winner must also start without it."""
    first_timeout_s: float = 3600.0
    """The limit for one run, until some run has shown what is normal."""
    race_overhead_s: float = 0.0
    """What a race costs beside its runs, in new processes and builds."""
    warms_up: bool = False
    """Whether the first runs of a configuration are slow, and must not count as timings."""
    warmup_runs: int | None = 0
    """The untimed runs before a configuration's first timing. None lets the engine find out."""
    cut_off_factor: float | None = None
    """A run is stopped at this multiple of the leader's wall time. None if it cannot be stopped."""
    shares_builds: bool = False
    """Whether the search may build several configurations as one. A winner is built alone."""
    shares_process: bool = False
    """Whether runs share a worker's memory, so that another worker may see other timings."""
    cheap_control_runs: bool = False
    """Whether each failed validation is worth a run that shows if the device is at fault."""
    noisy: bool = True
    """Whether timings suffer from whatever else the host is doing."""
    live: bool = True
    """False if timings are played back, so that they neither take time nor endanger anything."""

    @property
    def usual_runs(self) -> int:
        """The runs of an average trial or drift reading, for estimates of time."""
        return min(self.screening_runs, 4)

    @property
    def trial_runs(self) -> int:
        """The same for a new configuration, with its warm-ups."""
        return self.usual_runs + (self.warmup_runs or 0)


@dataclass(frozen=True)
class Building:
    """How configurations are built ahead of their measurement. By default they are not."""

    builders: int = 0
    """How many workers build, unless `--jobs` says otherwise."""
    batch: int = 1
    """How many configurations a builder is given at once."""
    overlaps: bool = False
    """Whether building can go on during a measurement without disturbing it."""
    typical_s: float = 0.0
    """A guess at the time of one build."""
    timeout_s: float = 3600.0

    def per_trial_s(self, builders: int) -> float:
        return self.typical_s / max(builders, 1) if self.overlaps else self.typical_s


@dataclass(frozen=True)
class Messages:
    """Advice that the engine adds to its own errors."""

    wrong_baseline: str = "Mend it or choose another [baseline], and run again."
    """For a baseline whose result is wrong."""
    varying_result: str = ""
    """For a configuration that passed once and is now wrong."""
