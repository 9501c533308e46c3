"""Turns runs into samples. A run that was watched, or that filled a cache, is not a timing."""

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from autotune.model import FAULTS, Config, Outcome, Request, Sample, Status
from autotune.targets.backend import Rejection
from autotune.targets.command.builds import Builds
from autotune.targets.command.runs import Runs
from autotune.targets.command.watching import WatchSchedule
from autotune.targets.command.workspace import Workspace
from autotune.targets.reads import Accesses
from autotune.targets.warming import FirstRun, Warming

LONG_S = 60.0
"""A run that takes longer is never made again only to learn more about it."""


class Sampler:
    def __init__(self, workspace: Workspace, builds: Builds, runs: Runs) -> None:
        self._workspace = workspace
        self._folders = workspace.folders
        self._builds = builds
        self._runs = runs
        self._schedule = WatchSchedule(workspace.assignment)
        self._warming = Warming()
        self._built: Config | None = None
        self._products: Path | None = None
        self._is_first = False
        self._around_first_s = 0.0
        """What the last first run took beside the program's own time."""
        self._kept = self._folders.kept_footprint()
        self._writers: set[Config] = set()
        """The configurations that have changed the kept files."""
        self._has_filled = False
        """Whether the last run added to the kept files."""
        self._after_filling = False
        """Whether the next run repeats one that did."""
        self._always_fills = False
        self._filling_s: float | None = None
        """The longest that a run which added to them has taken."""

    def load(self, request: Request) -> None:
        self._is_first = True
        self._build(request)
        if self._builds.were_mixed_up(Accesses()):
            self._build(request)

    def sample(self, request: Request, config: Config) -> Sample:
        """Any configuration but the request's own is run as a control, and is not cut off."""
        if config != request.config:
            request = replace(request, config=config, cut_off_s=None)
        if config != self._built:
            self._build(request)
        is_first, self._is_first = self._is_first, False
        return self._first(request) if is_first else self._run(request)

    def drop_kept(self) -> None:
        self._folders.drop_kept()
        self._kept = self._folders.kept_footprint()
        self._writers.clear()
        if self._workspace.table.keep:
            self._warming.forget()

    def annotate(self, outcome: Outcome) -> Outcome:
        """The engine plans with the elapsed time, so it holds the overhead of one run only."""
        outcome = self._warming.annotate(outcome)
        overhead_s = self._around_first_s if outcome.first_run else 0.0
        return replace(outcome, elapsed_s=outcome.elapsed_s - overhead_s)

    def _build(self, request: Request) -> None:
        self._products = self._builds.products(request.config, request.input, request.fresh)
        self._built = request.config

    def _first(self, request: Request) -> Sample:
        if request.cold:
            self.drop_kept()
        is_check = request.input >= self._workspace.assignment.problems
        if is_check or (request.cold and self._workspace.table.keep):
            first = self._first_run(request)
            self._after_filling = False
            is_timing = is_check and first.is_timing and not request.cold
            return replace(first.sample, warmup=not is_timing)
        return self._warming.first_timing(request, self._first_run, self._run_again)

    def _first_run(self, request: Request) -> FirstRun:
        workspace, started = self._workspace, time.perf_counter()
        # On a small disk, only a watch sees a program fill it and free the space again.
        watched = self._schedule.is_due(request) or workspace.disk.is_tight
        known_files = len(workspace.used.left_outside)
        try:
            sample = self._run(self._with_time_to_fill(request), watched)
        except Rejection as rejection:
            filled = len(workspace.used.left_outside) > known_files
            rejection.outcome = replace(rejection.outcome, filled=filled)
            raise
        delay_s = self._runs.last.delay_s
        self._around_first_s = time.perf_counter() - started - sample.wall_s + delay_s
        if watched:
            self._schedule.watched(request, delay_s)
        self._schedule.passed(request.input, sample)
        is_cold = self._has_filled and not self._always_fills and workspace.table.warmup != 0
        filled = is_cold or len(workspace.used.left_outside) > known_files
        if not is_cold and self._schedule.is_timing(sample, delay_s):
            return FirstRun(sample, True, filled)
        sample = self._without_delay(sample, delay_s)
        if sample.wall_s > LONG_S:
            return FirstRun(sample, True, filled)
        self._after_filling = is_cold
        return FirstRun(sample, False, filled)

    def _run_again(self, request: Request) -> Sample:
        """If the baseline disagrees with its own first run, the output probably holds a time."""
        assignment = self._workspace.assignment
        after_filling, self._after_filling = self._after_filling, False
        try:
            sample = self._run(request)
        except Rejection as rejection:
            outcome, advice = rejection.outcome, assignment.target.messages.varying_result
            is_trusted = self._workspace.table.trusts_baseline
            if (
                is_trusted
                and request.config == assignment.baseline
                and outcome.status is Status.WRONG
            ):
                reason = f"{outcome.reason}, in its second run. {advice}"
                rejection.outcome = replace(outcome, reason=reason)
            raise
        self._always_fills |= after_filling and self._has_filled  # It is a log, not a cache.
        return sample

    def _with_time_to_fill(self, request: Request) -> Request:
        """The leader was timed with its cache filled, and this run may have to fill its own."""
        table = self._workspace.table
        if not (table.keep and request.cut_off_s) or table.warmup == 0:
            return request
        if self._filling_s is None and not self._kept.entries:
            return replace(request, cut_off_s=None)
        return replace(request, cut_off_s=request.cut_off_s + (self._filling_s or 0.0))

    def _without_delay(self, sample: Sample, delay_s: float) -> Sample:
        wall_s = max(sample.wall_s - delay_s, sample.wall_s / 2)  # The delay is an estimate.
        time_s = sample.time_s if self._workspace.table.time else wall_s
        return Sample(time_s, {**sample.measurements, "wall_s": wall_s})

    def _run(self, request: Request, watched: bool = False) -> Sample:
        """A failure is the configuration's own unless another's build or cache has caused it."""
        others = self._writers - {request.config, self._workspace.assignment.baseline}
        try:
            return self._with_own_build(request, watched)
        except Rejection as rejection:
            is_fault = rejection.outcome.status in FAULTS
            is_short = self._runs.last.measurements["wall_s"] <= LONG_S
            if others and is_fault and is_short and (sample := self._acquit(request)):
                return sample
            raise

    def _with_own_build(self, request: Request, watched: bool) -> Sample:
        """Runs again if it turns out that the run may have used another configuration's build."""
        try:
            sample = self._note_kept(request, watched)
        except Rejection:
            if not self._builds.were_mixed_up(self._runs.last.files):
                raise
        else:
            if not self._builds.were_mixed_up(self._runs.last.files):
                return sample
        self.drop_kept()
        self._build(request)
        return self._note_kept(request, watched)

    def _note_kept(self, request: Request, watched: bool = False) -> Sample:
        sample = self._runs.run(request, self._products, watched=watched)
        before, self._kept = self._kept, self._folders.kept_footprint()
        if self._kept != before:
            self._writers.add(request.config)
        self._has_filled = self._kept.holds_more_than(before)
        if self._has_filled and not self._always_fills:
            self._filling_s = max(self._filling_s or 0.0, sample.measurements["wall_s"])
        return sample

    def _acquit(self, request: Request) -> Sample | None:
        """It must fail again with the others' files, then pass without them and with its own.

        A configuration that passes with the same files the second time is unreliable.
        """
        with suppress(Rejection):
            self._runs.run(request, self._products)
            return None
        self.drop_kept()
        try:
            self._note_kept(replace(request, cut_off_s=None))
            sample = self._note_kept(request)
        except Rejection:
            return None
        self._workspace.warn(
            "Some configurations fail with the files that others have kept, and pass without them. "
            "They are not blamed, but the program's cache does not tell configurations apart, so "
            "the timings may mislead. Remove it from command.keep."
        )
        return sample
