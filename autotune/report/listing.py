"""Which configurations the study lists, as it was last run. It may have listed others before."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import TypeVar

from autotune.model import Config, Value
from autotune.study.conditional_rules import where_active
from autotune.study.conditions import Conditions
from autotune.study.constraint import from_expression
from autotune.study.schema import Spec

Values = TypeVar("Values", bound=Mapping[str, Value])


class Listing:
    def __init__(
        self, spec: Spec, parameters: Mapping[str, Sequence[Value]], constants: Mapping[str, Value]
    ) -> None:
        """A recording brings its own `parameters`, which have no conditions."""
        self.conditions = Conditions(spec.parameters if spec.conditions else parameters, constants)
        names = list(parameters)
        self.constraints = [
            where_active(from_expression(name, rule, names, constants), rule, self.conditions)
            for name, rule in spec.constraints.items()
        ]
        self._listed = {(n, type(v), v) for n, values in parameters.items() for v in values}
        self._count = len(names)
        self.stand_in: Config | None = None
        """An unlisted baseline counts as listed if its trial stands for a listed duplicate."""

    def among(self, configs: Sequence[Config]) -> set[Config]:
        return set(self.those_listed(configs))

    def those_listed(self, configs: Sequence[Values]) -> list[Values]:
        """This takes plain dicts too, which are far quicker to make for 100,000 trials."""
        listed = [one for one in configs if self.has_values_of(one) and self._is_whole(one)]
        stand_ins = [one for one in configs if self.stand_in == one] if self.stand_in else []
        return [*compress(listed, self.keep_constraints(listed)), *stand_ins]

    def has_values_of(self, config: Mapping[str, Value]) -> bool:
        return self._listed.issuperset((name, type(v), v) for name, v in config.items())

    def _is_whole(self, config: Mapping[str, Value]) -> bool:
        return self.conditions.fits(config) if self.conditions.when else len(config) == self._count

    def keep_constraints(self, configs: Sequence[Mapping[str, Value]]) -> list[bool]:
        if not self.constraints:
            return [True] * len(configs)
        whole = list(map(self.conditions.completed, configs)) if self.conditions.when else configs
        truths = [
            rule.test({name: [one[name] for one in whole] for name in rule.parameters}, len(whole))
            for rule in self.constraints
        ]
        return list(map(all, zip(*truths, strict=True)))
