"""Builds a diagram one parameter at a time, dropping whatever can no longer be valid."""

import ast
from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np

from autotune.study.constraint import Constraint
from autotune.study.solving.bounds import Bounds
from autotune.study.solving.diagram import Diagram, Layer
from autotune.study.solving.rules import Domain, Domains, Places, keeps
from autotune.study.solving.states import merge
from autotune.study.tables import Mask

# A range of values that may hold a valid one is split in so many, down to single values.
BRANCHES = 8
MAX_TESTS = 5_000_000
MAX_EDGES = 1_200_000
SLICE = 65_536
NARROWING_PASSES = 3


def narrowed(rules: Sequence[Constraint], domains: Domains) -> Domains | None:
    """Drops the values that break a rule whatever the others are. None if that leaves nothing."""
    domains = dict(domains)
    for rule in rules:
        if not rule.parameters and not rule.holds({}):
            return None
        if rule.tree and not Bounds(domains, {}).truth(rule.tree).true.all():
            return None
    for _ in range(NARROWING_PASSES):
        before = sum(map(len, domains.values()))
        for name, domain in domains.items():
            places = np.arange(len(domain))
            own = [rule for rule in rules if name in rule.parameters]
            possible = _possible(own, domains, {name: (places, places)}, len(domain))
            if not possible.any():
                return None
            domains[name] = domain if possible.all() else domain[possible]
        if sum(map(len, domains.values())) == before:
            break
    return domains


def _possible(
    rules: Sequence[Constraint],
    domains: Domains,
    ranges: Mapping[str, tuple[Places, Places]],
    rows: int,
) -> Mask:
    possible, bounds = np.ones(rows, dtype=bool), Bounds(domains, ranges)
    for rule in rules:
        if rule.tree:
            possible &= bounds.truth(rule.tree).true
    return possible


def _order(rules: Sequence[Constraint]) -> list[str]:
    """Finishes one rule before the next. The `a` of `a == b * c` follows from the others."""
    order: list[str] = []
    while waiting := [rule for rule in rules if set(rule.parameters).difference(order)]:
        rule = min(waiting, key=lambda rule: len(set(rule.parameters).difference(order)))
        alone = []
        if isinstance(rule.tree, ast.Compare):
            sides = [rule.tree.left, *rule.tree.comparators]
            alone = [side.id for side in sides if isinstance(side, ast.Name)]
        order += sorted((n for n in rule.parameters if n not in order), key=alone.__contains__)
    return order


class Builder:
    """If a layer grows too large, the rest is built from random samples of about `sample` edges."""

    def __init__(self, rules: Sequence[Constraint], domains: Domains, sample: int) -> None:
        self._rules, self._domains, self._sample = rules, domains, sample
        self._rng = np.random.default_rng(0)
        self.share = Fraction(1)
        """The chance that a valid combination is in the diagram."""

    def build(self, names: Sequence[str]) -> Diagram | None:
        """`names` are those of the space's columns. It gives None if it finds no combination."""
        layers = []
        examples: dict[str, Places] = {}  # One partial combination for each state.
        states = 1
        for name in dict.fromkeys([*_order(self._rules), *self._domains]):
            domain = self._domains[name]
            sources, places = self._edges(name, domain, examples, states)
            if not len(sources):
                return None
            known = {other: column[sources] for other, column in examples.items()} | {name: places}
            undecided = [rule for rule in self._rules if not known.keys() >= set(rule.parameters)]
            rows, targets = merge(undecided, self._domains, known, len(sources))
            examples, states = {other: column[rows] for other, column in known.items()}, len(rows)
            indices = domain.indices[places]
            layers.append(Layer(names.index(name), sources, indices, targets.astype(np.int32)))
        return Diagram(layers)

    def _edges(
        self, name: str, domain: Domain, examples: Mapping[str, Places], states: int
    ) -> tuple[Places, Places]:
        """Each state, with each of the parameter's places that it may go on with."""
        rules = [rule for rule in self._rules if name in rule.parameters]
        used = {other for rule in rules for other in rule.parameters} & examples.keys()
        examples = {other: examples[other] for other in used}
        # A row holds a state, and the first place of a range that is `width` long.
        rows: Places = np.column_stack([np.arange(states), np.zeros(states)]).astype(np.int32)
        width = max(len(domain), 2)
        while width > 1 and len(rows):
            step = 1
            while step * BRANCHES < width:
                step *= BRANCHES
            offsets = np.array([(0, start) for start in range(0, width, step)], dtype=np.int32)
            rows, width = self._thinned(rows, MAX_TESTS, len(offsets)), step
            kept = []
            for part in np.array_split(rows, len(rows) * len(offsets) // SLICE + 1):
                split = (part[:, None] + offsets).reshape(-1, 2)
                split = split[split[:, 1] < len(domain)]
                kept.append(split[self._viable(rules, name, split, width, examples)])
            rows = np.concatenate(kept)
        sources, places = self._thinned(rows, MAX_EDGES, 1).T.copy()
        return sources, places

    def _viable(
        self,
        rules: Sequence[Constraint],
        name: str,
        rows: Places,
        width: int,
        examples: Mapping[str, Places],
    ) -> Mask:
        sources, first = rows.T.astype(np.intp)
        known = {other: column[sources] for other, column in examples.items()} | {name: first}
        ranges = {other: (column, column) for other, column in known.items()}
        if width > 1:
            ranges[name] = first, np.minimum(first + width, len(self._domains[name])) - 1
        viable = _possible(rules, self._domains, ranges, len(rows))
        for rule in rules:
            if width == 1 and known.keys() >= set(rule.parameters):
                chosen = {other: known[other][viable] for other in rule.parameters}
                viable[viable] = keeps(rule, self._domains, chosen)
        return viable

    def _thinned(self, rows: Places, limit: int, growth: int) -> Places:
        """All of the rows or a sample, where each is about to become `growth` rows."""
        if len(rows) * growth <= max(self._sample, limit if self.share == 1 else 0):
            return rows
        count = self._sample // growth
        self.share *= Fraction(count, len(rows))
        return rows[np.sort(self._rng.choice(len(rows), count, replace=False))]
