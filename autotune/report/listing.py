"""Which configurations the study lists, as it was last run. It may have listed others before."""

from collections.abc import Mapping, Sequence
from itertools import compress

from autotune.model import Config, Value
from autotune.study.conditional_rules import where_active
from autotune.study.conditions import Conditions
from autotune.study.constraint import from_expression
from autotune.study.schema import Spec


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
        self._listed = {name: set(values) for name, values in parameters.items()}

    def among(self, configs: Sequence[Config]) -> set[Config]:
        listed = [one for one in configs if self.conditions.fits(one) and self.has_values_of(one)]
        return set(compress(listed, self.keep_constraints(listed)))

    def has_values_of(self, config: Config) -> bool:
        return all(config[name] in self._listed.get(name, ()) for name in config)

    def keep_constraints(self, configs: Sequence[Config]) -> list[bool]:
        if not self.constraints:
            return [True] * len(configs)
        whole = list(map(self.conditions.completed, configs))
        truths = [
            rule.test({name: [one[name] for one in whole] for name in rule.parameters}, len(whole))
            for rule in self.constraints
        ]
        return list(map(all, zip(*truths, strict=True)))
