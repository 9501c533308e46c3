"""Tunes one key from top to bottom: the search, the screening and the race."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module

from autotune.api.triton.outcome import Measured, Tuning
from autotune.api.triton.trials import Trials
from autotune.model import Config, Finalist, Observation, Status, Verdict
from autotune.targets.triton.compiling import compile_threads
from autotune.targets.triton.configs import parameters_of
from autotune.tuning.progress import Stopwatch

NEAR = 1.3
"""A configuration within this factor of the best is timed up to `SCREENING_RUNS` times."""
SCREENING_RUNS = 3
SCREENING_S = 0.02
SMALLEST_BATCH = 8
MAX_NAMED = 5
_LATER = ("autotune.api.triton.race", "scipy.special", "autotune.api.triton.storing")
"""These are slow to import, so that is done while the kernels compile."""


class Search:
    def __init__(
        self,
        trials: Trials,
        configs: Sequence[Config],
        barred: Mapping[Config, Measured],
        lost: Mapping[Config, Measured],
    ) -> None:
        """`barred` have failed on another key, and `lost` have ended a process on this one."""
        self._trials = trials
        self._lost = lost
        trials.measured |= {**barred, **lost}
        self._configs = [config for config in configs if config not in trials.measured]
        self._tuning = Tuning(trials.measured)
        self._stopwatch = Stopwatch(time.time())

    def run(
        self, budget: int, favourites: Sequence[Config], priors: Sequence[Sequence[Observation]]
    ) -> Tuning:
        """`favourites` and `priors` are what other keys have shown, and only guide the model."""
        if len(self._configs) <= budget:
            self._try(self._configs)
        else:
            with self._stopwatch.phase("choosing"):
                self._follow_model(budget, favourites, priors)
        verdict = self._conclude()
        for config, reason in self._trials.tally.dissenters.items():
            own = self._trials.measured[config]
            if own.status is Status.OK:
                own.status, own.reason = Status.WRONG, reason
        self._tuning.verdict = replace(verdict, warnings=(*verdict.warnings, *self._warnings()))
        self._tuning.phases_s = self._stopwatch.read()
        return self._tuning

    def _follow_model(
        self, budget: int, favourites: Sequence[Config], priors: Sequence[Sequence[Observation]]
    ) -> None:
        from autotune.strategies import STRATEGIES, Brief
        from autotune.study.space import Space

        self._tuning.strategy = "auto"
        space = Space(parameters_of(self._configs), listed=self._configs)
        model = STRATEGIES["auto"](Brief(space, trials=budget, priors=priors))
        told: dict[Config, Observation] = {}
        size = max(compile_threads(), SMALLEST_BATCH)
        opening = [self._configs[0], *(one for one in favourites if one in self._configs)]
        batch: Sequence[Config] = list(dict.fromkeys(opening))[: min(size, budget)]
        while batch:
            self._try(batch)
            # Later votes can overturn a majority, so earlier results may have to be corrected.
            for config in [*told, *batch]:
                if told.get(config) != (observation := self._observe(config)):
                    model.tell(observation)
                    told[config] = observation
            batch = model.ask(min(size, budget - len(told))) if len(told) < budget else []

    def _try(self, batch: Sequence[Config]) -> None:
        trials = self._trials
        with self._stopwatch.phase("compiling and checking"):
            trials.compile(batch)
            for module in _LATER:
                import_module(module)
            trials.check(batch)
        for config in trials.passing:
            if not trials.measured[config].screening:
                self._screen(config)

    def _screen(self, config: Config) -> None:
        with self._stopwatch.phase("measuring"):
            if time_s := self._trials.time(config):
                self._trials.measured[config].screening.append(time_s)

    def _observe(self, config: Config) -> Observation:
        own = self._trials.measured[config]
        if own.status is Status.OK and config in self._trials.tally.dissenters:
            return Observation(config, Status.WRONG, None)
        return Observation(config, own.status, own.time_s if own.status is Status.OK else None)

    def _conclude(self) -> Verdict:
        from autotune.api.triton.race import race

        trials = self._trials
        self._tuning.is_blank = bool(trials.passing) and trials.tally.is_blank
        if trials.tally.disputed or self._tuning.is_blank:
            return self._first_configuration()
        for runs in range(1, SCREENING_RUNS):
            best_s = min((trials.measured[one].time_s for one in trials.passing), default=0.0)
            for config in trials.passing:
                own = trials.measured[config]
                is_cheap = sum(own.screening) < SCREENING_S and not trials.has_own_benchmark
                if len(own.screening) == runs and own.time_s <= NEAR * best_s and is_cheap:
                    self._screen(config)
        with self._stopwatch.phase("confirming"):
            return race(trials, spent_s=sum(self._stopwatch.read().values()))

    def _first_configuration(self) -> Verdict:
        """Without a result to check against, speed must not decide."""
        if not (passing := self._trials.passing):
            return Verdict()
        first = next(config for config in self._configs if config in passing)
        for config in passing:
            if config != first:
                own = self._trials.measured[config]
                own.status, own.reason = Status.CUT_OFF, "it could not be checked"
        return Verdict("unconfirmed", Finalist(first, self._trials.measured[first].time_s))

    def _warnings(self) -> list[str]:
        tally, warnings = self._trials.tally, []
        for name, example in tally.disputed.items():
            warnings.append(
                f"No majority of the configurations agrees on `{name}`: {example}. The first "
                "configuration is used. `@autotune.triton` takes `reference=` to say what is "
                f'right, `rtol=` and `atol=` if this is rounding, and `scratch=["{name}"]` if it '
                "need not agree."
            )
        for name in tally.workspaces:
            warnings.append(
                f"Each configuration lays `{name}` out in its own way, so only the other outputs "
                f'were checked. If that is meant, `@autotune.triton` takes `scratch=["{name}"]`.'
            )
        tried = {c: own for c, own in self._trials.measured.items() if c in self._configs}
        wrong = {config: own for config, own in tried.items() if own.status is Status.WRONG}
        warnings += _named("These configurations are wrong, and were rejected:", wrong)
        return warnings + _named("These ended an earlier process, and were skipped:", self._lost)


def _named(heading: str, trials: Mapping[Config, Measured]) -> list[str]:
    """A warning that lists these with their reasons, or none if there are none."""
    lines = [f"{config}: {own.reason}" for config, own in trials.items()]
    if len(lines) > MAX_NAMED:
        lines[MAX_NAMED:] = [f"and {len(lines) - MAX_NAMED} more"]
    return ["\n  ".join([heading, *lines])] if lines else []
