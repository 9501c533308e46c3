"""What a study now allows and its last run did not. The stored result still stands."""

import ast
from dataclasses import dataclass
from typing import TYPE_CHECKING

from autotune.model import spell
from autotune.study.fingerprint import listing
from autotune.study.schema import Spec

if TYPE_CHECKING:
    from autotune.report.findings import Findings


@dataclass(frozen=True)
class Widening:
    warning: str
    sets_trials: bool
    """Whether the same edit has given the study another number of trials."""


def widening_of(today: Spec, findings: "Findings") -> Widening | None:
    added, lifted = _added_values(today, findings), _lifted_constraints(today, findings.spec)
    changes = [f"gained {listing(added)}"] * bool(added)
    changes += [f"lost the constraint {listing(lifted)}"] * bool(lifted)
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


def _lifted_constraints(today: Spec, before: Spec) -> list[str]:
    """If one has been added or rewritten, the space may as well have shrunk, and none counts."""
    now = {ast.dump(rule.tree) for rule in today.constraints.values()}
    then = {ast.dump(rule.tree): rule.text for rule in before.constraints.values()}
    return [f"`{then[tree]}`" for tree in then if tree not in now] if now <= then.keys() else []
