"""What the rest of a study means where a parameter is inactive, and what is refused there."""

import ast
import random
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import product
from math import prod

from autotune.errors import StudyError, located
from autotune.model import Value
from autotune.study.conditions import Conditions
from autotune.study.constraint import Constraint
from autotune.study.evaluation import Columns
from autotune.study.expression import Expression, UndefinedError
from autotune.study.inactive import Scope, always_read, unless_inactive, value_if_any
from autotune.study.schema import Spec
from autotune.study.template import Flag

MAX_TRIED = 512
"""The checks try all combinations of the parameters concerned, or a sample of this many."""


def where_active(rule: Constraint, written: Expression | None, among: Conditions) -> Constraint:
    """A constraint holds unless it is false whatever its inactive parameters might be.

    `written` is None for a function, which is not called if it names an inactive parameter.
    """
    if among.when.keys().isdisjoint(rule.parameters):
        return rule

    @lru_cache(maxsize=2**16, typed=True)
    def holds_without(**values: Value) -> bool:
        try:
            with located(key=f"constraints.{rule.name}"):
                found = value_if_any(written, {**among.constants, **values}) if written else None
        except UndefinedError:
            return False
        return found is None or bool(found)

    def test(columns: Columns, rows: int) -> list[bool]:
        inactive = among.inactive_in(columns, rule.parameters, rows)
        whole = [row for row in range(rows) if not inactive[row]]
        subset = {name: [columns[name][row] for row in whole] for name in rule.parameters}
        answers = iter(rule.test(subset, len(whole)) if whole else ())
        return [
            holds_without(**{n: columns[n][row] for n in rule.parameters if n not in off})
            if off
            else bool(next(answers))
            for row, off in enumerate(inactive)
        ]

    tree = _guarded(written, among) if written else None
    return Constraint(rule.name, among.deciding(rule.parameters), test, tree, among.constants)


def _guarded(rule: Expression, among: Conditions) -> ast.expr | None:
    """The rule as `not condition or rule`, from which a tight one is solved, if that is exact."""
    tests = [among.when[name] for name in among.deciding(rule.names) if name in among.when]
    may_skip = any((one.names & among.when.keys()) - always_read(one) for one in (rule, *tests))
    nodes = (node for test in tests for node in ast.walk(test.tree))
    if may_skip or any(isinstance(node, ast.BinOp | ast.Call) for node in nodes):
        return None
    tests.sort(key=list(among.when.values()).index)
    return ast.BoolOp(ast.Or(), [*(ast.UnaryOp(ast.Not(), t.tree) for t in tests), rule.tree])


def refuse_gaps(spec: Spec, conditions: Conditions, constraints: Sequence[Constraint]) -> None:
    """Refuses a study that needs an inactive parameter for what cannot be left out."""
    if conditions.inactive({}) == conditions.parameters.keys():
        raise StudyError("no condition holds here, so there is nothing to tune", "parameters")
    table = spec.target_table
    needs: list[tuple[str, frozenset[str], Callable[[Scope], object]]] = [
        (f"{table.key}.{usage.key}", usage.content.names, usage.content)
        for usage in table.essentials(spec)
        if not isinstance(usage.content, Flag)
    ]
    for goal in spec.search.formulas:
        metrics = {name: spec.metrics[name] for name in spec.metrics_behind(goal)}
        needs += [(f"metrics.{name}", metric.names, metric) for name, metric in metrics.items()]
        needs.append(("search.objective", goal.names, goal))
    for key, names, fill in needs:
        if names.isdisjoint(conditions.when):
            continue
        tied = names.union(*(c.parameters for c in constraints if names & set(c.parameters)))
        for values in _combinations(conditions, conditions.deciding(tied)):
            rules = (rule for rule in constraints if values.keys() >= set(rule.parameters))
            if all(rule.holds(values) for rule in rules):
                _try(key, names, fill, conditions, values)


def _try(
    key: str,
    names: frozenset[str],
    fill: Callable[[Scope], object],
    conditions: Conditions,
    values: dict[str, Value],
) -> None:
    """Measurements and placeholders are not known yet, so they count as 1."""
    if not (absent := names & conditions.inactive(values)):
        return
    scope = {**dict.fromkeys(names, 1), **conditions.constants, **values}
    try:
        if unless_inactive(fill, {n: v for n, v in scope.items() if n not in absent}) is not None:
            return
    except StudyError:  # Any other mistake is reported where it shows with real values.
        return
    name = min(absent)
    config = conditions.active({other: values[other] for other in conditions.deciding([name])})
    raise StudyError(
        f"`{fill}` needs {name}, which is inactive {f'with {config}' if config else 'here'}, and "
        f"this cannot be left out as a flag is. Say what stands for {name} there, as in "
        f"`{name} if {conditions.when[name]} else {conditions.parameters[name][0]!r}`",
        key,
    )


def constant_conditions(conditions: Conditions) -> Iterator[str]:
    """Warns of a condition on parameters alone that comes out the same for all of their values."""
    for name, when in conditions.when.items():
        others = [other for other in conditions.deciding([name]) if other != name]
        used = when.names.union(*(conditions.when[n].names for n in others if n in conditions.when))
        size = prod(len(conditions.parameters[other]) for other in others)
        if used <= set(others) and 1 < size <= MAX_TRIED:
            seen = {name in conditions.inactive(one) for one in _combinations(conditions, others)}
            if len(seen) == 1:
                yield (
                    f"The condition of {name}, `{when}`, {'never' if True in seen else 'always'} "
                    "holds. Correct it or the values; any text but an empty one counts as true."
                )


def _combinations(conditions: Conditions, names: Sequence[str]) -> Iterator[dict[str, Value]]:
    lists, rng = [conditions.parameters[name] for name in names], random.Random(0)
    sample = ([rng.choice(values) for values in lists] for _ in range(MAX_TRIED))
    rows = product(*lists) if prod(map(len, lists)) <= MAX_TRIED else sample
    return (dict(zip(names, row, strict=True)) for row in rows)
