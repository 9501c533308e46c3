"""Finds the valid combinations under constraints that random points seldom keep.

`building` makes a `diagram` that holds them all, if it can. It drops ranges of values by their
`bounds`, and merges partial combinations into `states`. A diagram that would be too large holds a
random part of them, and if that part is small, a walk from the known combinations adds to it.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from autotune.errors import StudyError
from autotune.model import Value
from autotune.study.constraint import Constraint
from autotune.study.positions import Positions
from autotune.study.solving.building import Builder, narrowed
from autotune.study.solving.rules import Domain, Domains, keeps, split
from autotune.study.tables import Combinations, Mask, Points, Table, nothing_keeps
from autotune.study.walking import Walk

# These are edges in all layers together. The second is used if the first finds too little.
SAMPLES = (600_000, 4_000_000)
ENOUGH = 20_000
MAX_STEPS = 40
MAX_IDLE_STEPS = 10
TESTS_PER_STEP = 100_000


def solve(
    tables: Sequence[Table],
    constraints: Sequence[Constraint],
    names: Sequence[str],
    positions: Sequence[Positions],
    baseline: Mapping[str, Value],
) -> tuple[Combinations, int | None]:
    """The combinations of the tables' columns and, if some may be missing, an estimate of all."""
    rules = [rule for constraint in constraints for rule in split(constraint)]
    offered = {
        names[column]: Domain.of(indices, positions[column].objects)
        for table in tables
        for column, indices in zip(table.columns, table.rows.T, strict=True)
    }
    culprits = [constraint.name for constraint in constraints]
    if (domains := narrowed(rules, offered)) is None:
        raise nothing_keeps(culprits)
    for sample in SAMPLES:
        builder = Builder(rules, domains, sample // max(len(domains), 4))
        diagram = builder.build(names)
        if builder.share == 1:
            if diagram is None:
                raise nothing_keeps(culprits)
            return diagram, None
        estimate = round(diagram.size / builder.share) if diagram else 0
        if diagram and diagram.size >= ENOUGH:
            return diagram, estimate
    columns = diagram.columns if diagram else tuple(map(names.index, domains))
    domains = {names[column]: domains[names[column]] for column in columns}
    found = np.empty((0, len(columns)), dtype=np.int32)
    if diagram:
        found = diagram.take(np.arange(diagram.size))
    found = _walked(rules, domains, found, baseline)
    if not len(found):
        raise StudyError(
            f"none of millions of configurations that were tried keeps {', '.join(culprits)}; "
            "if one does, give it as the baseline, and if not, loosen that",
            "constraints",
        )
    return Table(columns, found), max(estimate, len(found))


def _walked(
    rules: Sequence[Constraint], domains: Domains, found: Points, baseline: Mapping[str, Value]
) -> Points:
    """Adds to the combinations that were found. The walk itself goes over the domains' places."""

    def admits(points: Points) -> Mask:
        valid = np.ones(len(points), dtype=bool)
        for rule in filter(lambda rule: rule.parameters, rules):
            valid[valid] = keeps(rule, domains, dict(zip(domains, points[valid].T, strict=True)))
        return valid

    pairs = zip(domains.values(), found.T, strict=True)
    known = np.column_stack([domain.places(indices) for domain, indices in pairs])
    guesses = _guesses(domains, baseline)
    known = np.concatenate([known, guesses[admits(guesses)]])
    walk = Walk([len(domain) for domain in domains.values()], admits, np.random.default_rng(0))
    idle = 0
    for _ in range(MAX_STEPS):
        starts = known if len(known) > len(guesses) else np.concatenate([known, guesses])
        more = np.unique(np.concatenate([known, walk.step(starts, starts, TESTS_PER_STEP)]), axis=0)
        known, idle = more, idle + 1 if len(more) == len(known) > 0 else 0
        if len(known) >= ENOUGH or idle == MAX_IDLE_STEPS:
            break
    pairs = zip(domains.values(), known.T, strict=True)
    return np.column_stack([domain.indices[places] for domain, places in pairs])


def _guesses(domains: Domains, baseline: Mapping[str, Value]) -> Points:
    """Points that are often valid or nearly so: the baseline, and those with all values alike."""
    last = np.array([len(domain) - 1 for domain in domains.values()])
    doublings = 2 ** np.arange(int(last.max()).bit_length() + 1)
    guesses = [np.minimum(place, last) for place in (*(doublings - 1), *doublings)]
    if baseline:
        near = [
            Positions(domain.values.tolist()).nearest(baseline.get(name, domain.values[0]))
            for name, domain in domains.items()
        ]
        guesses += [np.array([place or 0 for place in near])] * len(guesses)
    return np.array(guesses, dtype=np.int32)
