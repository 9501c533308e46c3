"""What a study now allows and its last run did not. The stored result still stands."""

import ast
import itertools
import math
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from autotune.errors import StudyError
from autotune.model import Value, spell
from autotune.report.listing import Listing
from autotune.study.expression import Expression
from autotune.study.fingerprint import listing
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


def widening_of(today: Spec, findings: "Findings", *alike: "Findings") -> Widening | None:
    """`alike` are the results for other problems that were searched in the same space."""
    verb = "lost"
    added, lifted = _added_values(today, findings), _constraints_only_in(findings.spec, today)
    if lifted and _constraints_only_in(today, findings.spec):
        broken = (_broken_today(lifted, today, one) for one in (findings, *alike))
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


def _broken_today(rules: list[Expression], today: Spec, findings: "Findings") -> list[Expression]:
    """The former constraints that some configuration of today's space is found to break."""
    is_recorded = today.target_table.brings_parameters
    parameters = findings.search.parameters if is_recorded else today.parameters

    def is_broken(rule: Expression) -> bool:
        spec = today.model_copy(update={"constraints": {"former": rule}})
        return not all(Listing(spec, parameters, findings.constants).keep_constraints(valid))

    try:
        listed = Listing(today, parameters, findings.constants)
        rows = (dict(zip(parameters, row, strict=True)) for row in _combinations(parameters))
        valid = listed.those_listed(list(map(listed.conditions.active, rows)))
        return list(filter(is_broken, rules))
    except StudyError:  # A former constraint may name a parameter that is gone.
        return []


def _combinations(parameters: Mapping[str, Sequence[Value]]) -> Iterable[Sequence[Value]]:
    """Building the space itself could take seconds, which is too long for `status`."""
    if math.prod(map(len, parameters.values())) <= SAMPLE:
        return itertools.product(*parameters.values())
    rng = random.Random(0)
    return zip(*(rng.choices(values, k=SAMPLE) for values in parameters.values()), strict=True)
