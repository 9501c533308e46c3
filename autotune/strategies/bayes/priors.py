"""Measurements from elsewhere, as one more input of the model.

A source's opinion of a point is its score there, measured or forecast. It has a say only while
its opinions agree with the study's own results, and the model then learns how far to follow it.
"""

from collections.abc import Sequence

import numpy as np

from autotune.model import Observation
from autotune.strategies.bayes.axes import Axis, Floats
from autotune.strategies.bayes.keys import find, keys_of
from autotune.strategies.bayes.observations import Observations
from autotune.strategies.bayes.process import GaussianProcess
from autotune.strategies.history import as_result
from autotune.study.space import Points, Space

MAX_SOURCES = 4
MAX_MODELLED = 120
FAVOURITES = 100
# An opinion is rounded to one of these scores, so that it has an axis like any parameter.
LEVELS = np.linspace(-4, 4, 81)
OPINION_TREND = 0.3
OPINION_SPAN = 0.3
OPINION_WEIGHT = 0.1
# In standard errors of the correlation between opinions and results.
MIN_AGREEMENT = 1.2
MIN_TOP = 7


def opinion_axis(sources: int) -> Axis:
    weights = np.array([OPINION_WEIGHT / sources])
    return Axis(LEVELS[None] * OPINION_SPAN, weights, LEVELS * OPINION_TREND / sources)


class Prior:
    def __init__(self, space: Space, axes: Sequence[Axis], observed: Observations) -> None:
        best = observed.best(len(observed))
        self.favourites = best[space.admits(best)][:FAVOURITES]
        """Its best valid points, best first."""
        # Of several results at one point, the one that was measured right there counts.
        observed = observed[np.argsort(~observed.exact, kind="stable")]
        self._keys, first = np.unique(keys_of(observed.points), return_index=True)
        self._scores = observed.scores[first]
        modelled = observed[first].thinned(MAX_MODELLED).points
        self._modelled = modelled, self._scores[find(keys_of(modelled), self._keys)[1]]
        self._process = GaussianProcess(axes)
        self._process.fit(*self._modelled)

    def agrees_with(self, observed: Observations) -> bool:
        """Whether it clearly agrees over all results, and at all about the best of them."""
        sample = observed.timed.thinned(MAX_MODELLED)
        opinions, scores = self.opinion(sample.points), sample.scores
        top = np.argsort(-scores)[: max(len(scores) // 3, MIN_TOP)]
        overall, at_top = _agreement(opinions, scores), _agreement(opinions[top], scores[top])
        return overall > MIN_AGREEMENT and at_top > 0

    def opinion(self, points: Points) -> Points:
        """For each point, an index into `LEVELS`."""
        measured, places = find(keys_of(points), self._keys)
        scores: Floats = self._scores[places]
        if not measured.all():
            scores[~measured] = self._process.forecast(*self._modelled, points[~measured]).mean
        return np.searchsorted(LEVELS[:-1], scores).astype(np.int32)


def _agreement(opinions: Points, scores: Floats) -> float:
    if not opinions.std() or not scores.std():
        return 0.0
    return float(np.corrcoef(opinions, scores)[0, 1] * np.sqrt(len(scores)))


def usable_priors(
    space: Space, axes: Sequence[Axis], sources: Sequence[Sequence[Observation]]
) -> list[Prior]:
    """The largest sources that have a timed result in or near the space."""
    if space.raw_size == 1:
        return []
    placed = [
        Observations.of([as_result(space, observation) for observation in source], len(axes))
        for source in sources
    ]
    usable = sorted((found for found in placed if len(found.best(1))), key=len, reverse=True)
    return [Prior(space, axes, observed) for observed in usable[:MAX_SOURCES]]
