"""What a study now allows and its last run did not. The stored result still stands."""

import ast
import itertools
import math
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from autotune.errors import StudyError
from autotune.model import Config, Value, spell
from autotune.store.records import Search
from autotune.study import constraint
from autotune.study.case import Case
from autotune.study.conditional_rules import where_active
from autotune.study.expression import Expression
from autotune.study.fingerprint import listing
from autotune.study.load import Study
from autotune.study.schema import Spec

if TYPE_CHECKING:
    from autotune.report.findings import Findings

SAMPLE = 5000
"""A rewritten constraint is tested on at most this many combinations of today's values."""


@dataclass(frozen=True)
class Widening:
    warning: str
    sets_trials: bool
    """Whether the same edit has given the study another number of trials."""


def widening_of(study: Study, findings: "Findings", *alike: "Findings") -> Widening | None:
    """`alike` are the results for other problems that were searched in the same space."""
    today, verb = study.spec, "lost"
    added, lifted = _added_values(today, findings), _constraints_only_in(findings.spec, today)
    if lifted and _constraints_only_in(today, findings.spec):
        broken = (_broken_today(lifted, study, one.search) for one in (findings, *alike))
        lifted, verb = next(filter(None, broken), []), "loosened or replaced"
    changes = [f"gained {listing(added)}"] * bool(added)
    rules = [f"`{rule.text}`" for rule in lifted]
    changes += [f"{verb} the constraint {listing(rules)}"] * bool(lifted)
    if not changes:
        return None
    warning = (
        f"Since its last run, the study has {' and has '.join(changes)}. This result is about the "
        "space as it was before."
    )
    return Widening(warning, today.search.trials != findings.spec.search.trials)


def _added_values(today: Spec, findings: "Findings") -> list[str]:
    added = []
    for name, values in () if today.target_table.brings_parameters else today.parameters.items():
        before = findings.search.parameters.get(name, ())
        if list(values) != list(before):
            known = set(map(spell, before))
            added += [f"{name}={text}" for text in map(spell, values) if text not in known]
    return added


def _constraints_only_in(spec: Spec, other: Spec) -> list[Expression]:
    known = {ast.dump(rule.tree) for rule in other.constraints.values()}
    return [rule for rule in spec.constraints.values() if ast.dump(rule.tree) not in known]


def _broken_today(rules: list[Expression], study: Study, search: Search) -> list[Expression]:
    """The former constraints that some configuration of today's space is found to break."""
    problem = {name: value for name, value in search.problem.items() if name in study.spec.problem}
    listed = search.parameters if study.spec.target_table.brings_parameters else None
    try:
        case = Case(study, search.device, problem, listed)
        names, conditions = list(case.parameters), case.conditions
        configs = [
            conditions.completed(conditions.active(dict(zip(names, row, strict=True))))
            for row in _combinations(case.parameters)
        ]
        for today in case.constraints:
            configs = _keeping(today, configs)
        former = (constraint.from_expression("", rule, names, case.constants) for rule in rules)
        return [
            rule
            for rule, one in zip(rules, former, strict=True)
            if _keeping(where_active(one, rule, conditions), configs) != configs
        ]
    except StudyError:  # A former constraint may name a parameter that is gone.
        return []


def _combinations(parameters: Mapping[str, Sequence[Value]]) -> Iterable[Sequence[Value]]:
    """Building the space itself could take seconds, which is too long for `status`."""
    if math.prod(map(len, parameters.values())) <= SAMPLE:
        return itertools.product(*parameters.values())
    rng = random.Random(0)
    return zip(*(rng.choices(values, k=SAMPLE) for values in parameters.values()), strict=True)


def _keeping(rule: constraint.Constraint, configs: list[Config]) -> list[Config]:
    columns = {name: [config[name] for config in configs] for name in rule.parameters}
    return list(itertools.compress(configs, rule.test(columns, len(configs))))
