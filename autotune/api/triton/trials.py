"""The trials of one key: compiling, the vote on the results, and timed, checked launches."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial

import triton

from autotune.api.triton.launch_record import LaunchRecord
from autotune.api.triton.outcome import Measured
from autotune.api.triton.settings import Settings
from autotune.errors import DeviceError
from autotune.model import Config, Status
from autotune.targets.backend import Rejection
from autotune.targets.triton.compiling import Compiler
from autotune.targets.triton.launcher import Launcher
from autotune.targets.triton.reference import reference_results
from autotune.targets.triton.tolerance import Tolerance
from autotune.targets.triton.vote import Tally, Vote

PROBES = 3
"""This many configurations show which arguments are outputs, since one alone may write nothing."""


class Trials:
    def __init__(
        self,
        configs: Mapping[Config, triton.Config],
        launcher: Launcher,
        compiler: Compiler,
        record: LaunchRecord,
        settings: Settings,
        tolerance: Tolerance,
    ) -> None:
        self._configs = configs
        self._launcher = launcher
        self._compiler = compiler
        self._record = record
        self._settings = settings
        self._tolerance = tolerance
        self._vote: Vote | None = None
        self.has_own_benchmark = launcher.has_own_benchmark
        self.measured: dict[Config, Measured] = {}
        self.tally = Tally({}, {}, (), is_blank=False)

    @property
    def passing(self) -> list[Config]:
        passed = (config for config, own in self.measured.items() if own.status is Status.OK)
        return [config for config in passed if config not in self.tally.dissenters]

    def compile(self, configs: Sequence[Config]) -> None:
        """Returns at once."""
        for config in configs:
            self._compiler.submit(config, partial(self._launcher.compile, self._configs[config]))
        self._launcher.copies.restore(everything=True)

    def check(self, configs: Sequence[Config]) -> None:
        """Launches each as soon as it is compiled, and then counts all the votes so far."""
        # The host is too busy for timing while it compiles, and a first launch loads the code.
        may_time = not self._compiler.is_busy and not self.has_own_benchmark
        self.measured |= {config: Measured() for config in configs}
        self._vote = vote = self._vote or self._open_vote(configs)
        if vote is None:
            return
        for config in configs:
            self._compiler.wait_for(config)
            if (own := self.measured[config]).status is Status.OK:
                with self._trial(config), self._launch(config, timed=False) as time_s:
                    vote.cast(config)
                    own.checked_runs += 1
                    own.screening += [time_s] if time_s and may_time else []
        while unexplained := vote.unexplained():
            for config in unexplained:
                with self._trial(config), self._launch(config, timed=False):
                    vote.explain(config)
        self.tally = vote.count()

    def time(self, config: Config) -> float | None:
        """The seconds of one more checked launch, or None if that has rejected it."""
        assert self._vote
        is_own = self.has_own_benchmark
        with self._trial(config):
            with self._launch(config, timed=not is_own) as time_s:
                if objection := self._vote.objection():
                    raise Rejection(Status.WRONG, f"after an earlier launch passed, {objection}")
            self.measured[config].checked_runs += 1
            if is_own:
                time_s = self._launcher.own_benchmark(self._configs[config])
            return max(time_s or 0.0, 1e-9)
        return None

    def _open_vote(self, configs: Sequence[Config]) -> Vote | None:
        """Returns None if none of these can be launched."""
        probes = 0
        for config in configs:
            if probes < PROBES:
                self._compiler.wait_for(config)
                with self._trial(config):
                    self._launcher.find_outputs(self._configs[config])
                    probes += 1
        if not probes:
            return None
        copies, reference = self._launcher.copies, self._settings.reference
        results = reference_results(reference, copies, self._tolerance) if reference else {}
        return Vote(copies, self._tolerance, results, self._settings.scratch)

    def _launch(self, config: Config, *, timed: bool) -> AbstractContextManager[float | None]:
        return self._launcher.launched(self._configs[config], timed=timed)

    @contextmanager
    def _trial(self, config: Config) -> Iterator[None]:
        """A rejection ends the block and becomes the configuration's status."""
        try:
            with self._record.launching(config):
                yield
        except Rejection as rejection:
            outcome, own = rejection.outcome, self.measured[config]
            own.status, own.reason, own.log = outcome.status, outcome.reason, outcome.log
            if self._vote:
                self._vote.withdraw(config)
            if rejection.taints:
                self._record.crashed(config, str(outcome.reason))
                raise DeviceError(
                    f"{config} caused a fault on the device ({outcome.reason}), which this process "
                    "can no longer use. Start it again, and that configuration will be skipped."
                ) from rejection.__cause__
