"""Gets a configuration's first timing in a worker, by the plan that came with the request."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from autotune.model import Config, Outcome, Request, Sample, WarmUp


@dataclass(frozen=True)
class FirstRun:
    sample: Sample
    is_timing: bool = True
    """False if it must be made again, whatever the plan says."""
    filled: bool = False
    """Whether it left new files where a cache could be."""


class Warming:
    def __init__(self) -> None:
        self._warm: set[tuple[Config, int]] = set()
        self._warmups: list[Sample] = []
        self._repeated: Sample | None = None
        self._filled = False

    def first_timing(
        self,
        request: Request,
        first_run: Callable[[Request], FirstRun],
        later_run: Callable[[Request], Sample],
    ) -> Sample:
        """Raises `Rejection`. The timed run always has the request's own cut-off."""
        plan = WarmUp() if (request.config, request.input) in self._warm else request.warm_up
        patient = replace(
            request, cut_off_s=request.cut_off_s and request.cut_off_s + plan.patience_s
        )
        first = first_run(patient)
        self._warm.add((request.config, request.input))
        self._filled = first.filled
        if plan.runs:
            self._warmups = [first.sample, *(later_run(patient) for _ in range(plan.runs - 1))]
        elif first.is_timing and not _is_suspect(first, plan, request.cut_off_s):
            return first.sample
        else:
            self._repeated = replace(first.sample, warmup=not first.is_timing)
        return later_run(request)

    def forget(self) -> None:
        """Call this when whatever earlier runs have warmed up is gone."""
        self._warm.clear()

    def annotate(self, outcome: Outcome) -> Outcome:
        """Adds the runs that came before the timing."""
        warmups = [replace(sample, warmup=True) for sample in self._warmups if outcome.samples]
        samples, filled = (*warmups, *outcome.samples), outcome.filled or self._filled
        outcome = replace(outcome, samples=samples, first_run=self._repeated, filled=filled)
        self._warmups, self._repeated, self._filled = [], None, False
        return outcome


def _is_suspect(first: FirstRun, plan: WarmUp, cut_off_s: float | None) -> bool:
    wall_s, (low_s, high_s) = first.sample.wall_s, plan.repeat_between_s
    is_late = cut_off_s is not None and wall_s > cut_off_s
    return (
        (low_s < wall_s <= high_s and (plan.is_expected or first.sample.may_hide_compiling))
        or (is_late and plan.repeat_if_late)
        or (first.filled and wall_s <= plan.repeat_if_filled_s)
    )
