"""What a study now allows and its last run did not. The stored result still stands."""

import ast
from dataclasses import dataclass
from typing import TYPE_CHECKING

from autotune.errors import StudyError
from autotune.model import spell
from autotune.study import constraint
from autotune.study.case import Case
from autotune.study.conditional_rules import where_active
from autotune.study.expression import Expression
from autotune.study.fingerprint import listing
from autotune.study.load import Study
from autotune.study.schema import Spec

if TYPE_CHECKING:
    from autotune.report.findings import Findings

SAMPLE = 2000
"""A rewritten constraint is tested on this many of today's configurations."""


@dataclass(frozen=True)
class Widening:
    warning: str
    sets_trials: bool
    """Whether the same edit has given the study another number of trials."""


def widening_of(study: Study, findings: "Findings") -> Widening | None:
    today, verb = study.spec, "lost"
    added, lifted = _added_values(today, findings), _constraints_only_in(findings.spec, today)
    if lifted and _constraints_only_in(today, findings.spec):
        lifted, verb = _broken_today(lifted, study, findings), "loosened"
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


def _broken_today(rules: list[Expression], study: Study, findings: "Findings") -> list[Expression]:
    """The former constraints that some configuration of today's space breaks."""
    import numpy as np  # `status` starts sooner without it.

    search = findings.search
    problem = {name: value for name, value in search.problem.items() if name in study.spec.problem}
    listed = search.parameters if study.spec.target_table.brings_parameters else None

    def is_broken(rule: Expression) -> bool:
        former = constraint.from_expression("former", rule, list(case.parameters), case.constants)
        return not all(map(where_active(former, rule, case.conditions).holds, configs))

    try:
        case = Case(study, search.device, problem, listed)
        points = case.space.sample(np.random.default_rng(0), SAMPLE)
        configs = [case.conditions.completed(case.space.config(point)) for point in points]
        return list(filter(is_broken, rules))
    except StudyError:  # A former constraint may name a parameter that is gone.
        return []
