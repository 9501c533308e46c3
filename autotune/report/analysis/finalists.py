"""The finalists of the verdict, each with the runs that it was judged on."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from autotune.formats.dataset import Dataset, Record
from autotune.model import Config, Finalist, Value, Verdict
from autotune.store.queries import Queries
from autotune.study.goal import SMALLEST

Place = Literal["best", "tied", "undecided", "behind"]


@dataclass(frozen=True)
class Entrant:
    record: Record | None
    """Its trial, as the search measured it."""
    finalist: Finalist
    place: Place
    is_baseline: bool
    times_s: Sequence[float]
    differences: Config
    """Where it differs from the best."""

    @property
    def number(self) -> int | None:
        return self.record.number if self.record else None


def entrants_of(
    verdict: Verdict,
    undecided: Sequence[Config],
    baseline: Mapping[str, Value] | None,
    dataset: Dataset,
    stored: Queries,
) -> list[Entrant]:
    times: dict[int, list[float]] = defaultdict(list)
    for result in stored.round_results(verdict.race) if verdict.race else ():
        times[result.trial_id] += [sample.time_s for sample in result.samples if not sample.warmup]
    entrants, best = [], verdict.best.config if verdict.best else Config({})
    places: dict[Config, Place] = dict.fromkeys(verdict.tied, "tied")
    places |= dict.fromkeys(undecided, "undecided")
    places[best] = "best"
    for finalist in verdict.finalists:
        trial = stored.find(finalist.config)
        record = dataset.records.get(trial.id) if trial else None
        entrants.append(
            Entrant(
                record,
                finalist,
                places.get(finalist.config, "behind"),
                finalist.config == baseline,
                times[trial.id] if trial else [],
                Config({n: v for n, v in finalist.config.items() if repr(v) != repr(best.get(n))}),
            )
        )
    return entrants


def run_noise(entrants: Sequence[Entrant]) -> float:
    """The usual standard deviation of one run's log time, from quartiles so that outliers pass."""
    logs = [np.log(np.maximum(one.times_s, SMALLEST)) for one in entrants if len(one.times_s) > 2]
    spreads = [np.ptp(np.quantile(own, [0.25, 0.75])) / 1.349 for own in logs]
    return float(np.median(spreads)) if spreads else 0.0
