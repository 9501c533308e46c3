"""What an expression can be while its parameters are only known to lie in ranges."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from autotune.study.evaluation import Evaluation
from autotune.study.solving import intervals
from autotune.study.solving.intervals import EXACT, Interval, UnboundedError
from autotune.study.solving.rules import FAULTS, Domains, Places, names_in
from autotune.study.tables import Mask

_ARITHMETIC: dict[type | str, Callable[..., Interval]] = {
    ast.Add: intervals.add,
    ast.Sub: intervals.subtract,
    ast.Mult: intervals.multiply,
    ast.Div: intervals.divide,
    ast.FloorDiv: intervals.floor_divide,
    ast.Mod: intervals.remainder,
    ast.Pow: intervals.power,
    ast.LShift: intervals.shift_left,
    ast.RShift: intervals.shift_right,
    ast.USub: intervals.negative,
    "abs": intervals.absolute,
    "min": partial(intervals.extreme, np.minimum),
    "max": partial(intervals.extreme, np.maximum),
    "ceil": partial(intervals.rounded, np.ceil),
    "floor": partial(intervals.rounded, np.floor),
    "log2": intervals.logarithm,
}


@dataclass(frozen=True)
class Truth:
    """For each row, whether it may be true and whether it may be false."""

    true: Mask
    false: Mask
    fallible: bool = False

    def __invert__(self) -> "Truth":
        return Truth(self.false, self.true, self.fallible)

    def __and__(self, other: "Truth") -> "Truth":
        fallible = self.fallible or other.fallible
        return Truth(self.true & other.true, self.false | other.false, fallible)

    def __or__(self, other: "Truth") -> "Truth":
        return ~(~self & ~other)


_EITHER = Truth(np.ones(1, dtype=bool), np.ones(1, dtype=bool), fallible=True)


@dataclass(frozen=True)
class Bounds:
    """`ranges` holds the first and last place in each row. Other parameters may have any value."""

    domains: Domains
    ranges: Mapping[str, tuple[Places, Places]]

    def truth(self, node: ast.expr) -> Truth:
        try:
            return self._truth(node)
        except UnboundedError:
            return _EITHER

    def interval(self, node: ast.expr) -> Interval:
        try:
            return self._interval(node)
        except OverflowError:  # A float has met a whole number beyond its range.
            raise UnboundedError from None

    def _interval(self, node: ast.expr) -> Interval:
        match node:
            case ast.Constant(value=value):
                return intervals.between(*[intervals.numbers([value])] * 2)
            case ast.Name(id=name) if (values := self.domains[name].numbers) is not None:
                first, last = self._range(name)
                low = values[first]
                high = low if last is first else values[last]
                interval = intervals.between(low, high, self.domains[name].factor)
                return replace(interval, fallible=self.domains[name].mixed)
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                return _ARITHMETIC[type(op)](self.interval(left), self.interval(right))
            case ast.UnaryOp(op, operand) if type(op) in _ARITHMETIC:
                return _ARITHMETIC[type(op)](self.interval(operand))
            case ast.Call(ast.Name(id=name), arguments):
                return _ARITHMETIC[name](*map(self.interval, arguments))
            case ast.IfExp(test, body, orelse):
                return _either(self.truth(test), self.interval(body), self.interval(orelse))
            case _ if _is_boolean(node):
                truth = self.truth(node)
                low, high = (~truth.false).astype(np.int64), truth.true.astype(np.int64)
                return Interval(low, high, fallible=truth.fallible)
        raise UnboundedError

    def _range(self, name: str) -> tuple[Places, Places]:
        return self.ranges.get(name) or (np.array([0]), np.array([len(self.domains[name]) - 1]))

    def _truth(self, node: ast.expr) -> Truth:
        match node:
            case ast.BoolOp(op, parts):
                join = Truth.__and__ if isinstance(op, ast.And) else Truth.__or__
                return reduce(join, map(self.truth, parts))
            case ast.UnaryOp(ast.Not(), operand):
                return ~self.truth(operand)
            case ast.IfExp(test, body, orelse):
                chosen = self.truth(test)
                return chosen & self.truth(body) | ~chosen & self.truth(orelse)
            case _ if len(names := names_in(node)) == 1:
                return self._looked_up(node, names[0])
            case ast.Compare(left, [ast.In() | ast.NotIn() as op], [ast.List(a) | ast.Tuple(a)]):
                equal = (_compare(self.interval(left), ast.Eq(), self.interval(one)) for one in a)
                among = reduce(Truth.__or__, equal) if a else _EITHER
                return among if isinstance(op, ast.In) else ~among
            case ast.Compare(left, [op], [right]):
                return _compare(self.interval(left), op, self.interval(right))
        return _compare(self.interval(node), ast.NotEq(), self.interval(ast.Constant(0)))

    def _looked_up(self, node: ast.expr, name: str) -> Truth:
        """A test of one parameter is evaluated for each value, which also serves for text."""
        domain = self.domains[name]
        if node not in domain.truths:
            evaluation = Evaluation(FAULTS)
            results = evaluation.of(node, {name: domain.values.tolist()}, range(len(domain)))
            domain.truths[node] = np.cumsum([0, *map(bool, results)]), bool(evaluation.failed)
        (true_before, fallible), (first, last) = domain.truths[node], self._range(name)
        true = true_before[last + 1] - true_before[first]
        return Truth(true > 0, true <= last - first, fallible)


def _is_boolean(node: ast.expr) -> bool:
    if isinstance(node, ast.BoolOp):
        return all(map(_is_boolean, node.values))
    is_negation = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
    return is_negation or isinstance(node, ast.Compare)


def _either(test: Truth, x: Interval, y: Interval) -> Interval:
    """`x if test else y`."""
    low, high = intervals.extreme(np.minimum, x, y).low, intervals.extreme(np.maximum, x, y).high
    low = np.where(test.true & test.false, low, np.where(test.true, x.low, y.low))
    high = np.where(test.true & test.false, high, np.where(test.true, x.high, y.high))
    return Interval(low, high, fallible=test.fallible or x.fallible or y.fallible)


def _compare(x: Interval, op: ast.cmpop, y: Interval) -> Truth:
    if x.whole != y.whole and max(x.magnitude, y.magnitude) >= EXACT:
        raise UnboundedError
    fallible = x.fallible or y.fallible
    match op:
        case ast.Lt():
            return Truth(x.low < y.high, x.high >= y.low, fallible)
        case ast.Gt():
            return _compare(y, ast.Lt(), x)
        case ast.LtE():
            return ~_compare(y, ast.Lt(), x)
        case ast.GtE():
            return ~_compare(x, ast.Lt(), y)
        case ast.NotEq():
            return ~_compare(x, ast.Eq(), y)
        case ast.Eq():
            equal = (x.low <= y.high) & (y.low <= x.high)
            for one, other in [(x, y), (y, x)] if x.whole and y.whole else []:
                if other.factor.max() > 1:  # Some multiple of it must lie in the interval.
                    equal = equal & (one.high % other.factor <= one.high - one.low)
            return Truth(equal, (x.low != y.high) | (x.high != y.low), fallible)
    raise UnboundedError
