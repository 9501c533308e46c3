"""Which configurations do exactly the same, and how many different ones a space holds."""

import hashlib
from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from autotune.errors import StudyError
from autotune.model import Config
from autotune.store.faults import Fault, shared_faults
from autotune.store.records import config_of
from autotune.study.case import Case
from autotune.targets.base import Target

if TYPE_CHECKING:
    from autotune.study.space import Count

MAX_LISTED = 20_000
"""A larger space is not listed to find its duplicates. They are found as they are proposed."""
SAMPLED = 1000
"""A space is taken to have no duplicates worth listing it for if this many random ones differ."""


class Identity:
    """Gives equal keys to configurations that are one trial.

    They do the same on every input, and agree on each parameter that the objective, a limit or a
    metric uses.
    """

    def __init__(self, case: Case, target: Target[Any], *, merges: bool = True) -> None:
        """Unless it `merges`, every configuration is a trial of its own."""
        self._case = case
        inputs = ({**input.values, **case.device.scope} for input in case.inputs if merges)
        found = (target.invocation(case.study.folder, constants) for constants in inputs)
        self._invocations = [invocation for invocation in found if invocation]
        spec = case.spec
        formulas = [*spec.search.formulas, *spec.limits.values(), *spec.metrics.values()]
        self._judged = [n for n in case.parameters if any(n in f.names for f in formulas)]
        self.of = lru_cache(maxsize=4096)(self._of)

    @property
    def merges(self) -> bool:
        """Whether the target can have duplicates at all."""
        return bool(self._invocations)

    @cached_property
    def listed(self) -> dict[Hashable, Config] | None:
        """A valid configuration for each key in the space, or None if it was not listed."""
        count = self._case.space.count
        found: dict[Hashable, Config] = {}
        if not self.merges or not count.exact or count.valid > MAX_LISTED:
            return None
        for number, config in enumerate(self.shuffled(), 1):
            if number == SAMPLED + 1 and len(found) == SAMPLED:
                return None
            found.setdefault(self._of(config), config)
        return found

    @property
    def count(self) -> "Count":
        """The distinct configurations if the space was listed, and otherwise all the valid ones."""
        from autotune.study.space import Count

        return self._case.space.count if self.listed is None else Count(len(self.listed), True)

    def fault_of(self, config: Config, faults: Mapping[str, Fault]) -> Fault | None:
        """The configuration's own fault, or that of any other that does the same."""
        if config.key in faults or not self.merges:
            return faults.get(config.key)
        same = [key for key in faults if self._of(config_of(key)) == self.of(config)]
        return shared_faults(faults, [[config.key, *same]]).get(config.key)

    def shuffled(self) -> Iterator[Config]:
        """Every valid configuration once, in an order that is random but always the same."""
        from autotune.strategies.base import Brief
        from autotune.strategies.random import Random

        strategy = Random(Brief(self._case.space))
        while batch := strategy.ask(64):
            yield from batch

    def _of(self, config: Config) -> Hashable:
        """A digest, because an invocation holds whole files."""
        if not self.merges:
            return config.key
        try:
            done = [invocation(config) for invocation in self._invocations]
        except StudyError:  # Measuring it will show the mistake, such as a zero divisor.
            return config.key
        judged = [config.get(name) for name in self._judged]
        return hashlib.sha256(repr((done, judged)).encode()).digest()[:16]
