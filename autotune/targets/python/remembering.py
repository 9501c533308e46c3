"""Finds a function that returns an answer which it has remembered, and not computed.

One that goes by the arguments' identity, address or shape, or by a count of its calls, gives the
answer of one input to another. Its first call is on a decoy, so that it remembers a wrong answer,
and it gets another decoy after its timed calls.

One that goes by the contents is always right, but is slower on values that it has not seen. If its
arguments are scalars, it may have seen them all, and shows by returning the same object again.
"""

import math
import pickle
import sys
from dataclasses import dataclass, field
from statistics import median

from autotune.model import Status
from autotune.targets.backend import Rejection
from autotune.targets.python import decoys
from autotune.targets.python.arguments import Values
from autotune.targets.python.auditing import is_blank
from autotune.targets.python.calling import Call, Variant
from autotune.targets.python.problem import Problem
from autotune.targets.python.snapshots import Snapshot, changed_paths, snapshot
from autotune.targets.python.trees import SCALARS, walk

SLOWER = 1.5
"""A lookup that gains less than this is slower than the computation that it stands for."""
PREDICTED, PREDICTED_S = 4.0, 0.002
"""A processor learns the branches of a short call, which can speed its repeats up this much."""
NOISE_S = 20e-6
LOOKUP_S = 50e-6
"""Other scalars may need another plan, so there only a repeat that does no work at all counts."""
SLOW_S = 0.1
ATTEMPTS, SLOW_ATTEMPTS = 24, 5
"""On a busy machine, every other short call may be interrupted."""
FEWEST_ATTEMPTS = 3
"""This many must do if the arguments are so small that the decoys run out."""
REPEATS = 3
_ADVICE = "If the argument that it remembers never changes, list that in `constant`"


@dataclass
class MemoryTest:
    """For one configuration in one worker."""

    problem: Problem
    variant: Variant
    reference: Variant
    timed_s: float = field(default=math.inf, init=False)
    """The shortest call of the last request."""
    _decoy_s: float = field(default=math.inf, init=False)
    _usual: float = field(default=1.0, init=False)
    """How much slower than the real input a decoy has been, without memory as the cause."""
    _first_answer: Snapshot = field(default_factory=dict, init=False)
    _seen: list[Values] = field(default_factory=list, init=False)

    def begin(self) -> None:
        if call := self._try_decoy():
            self._first_answer = self._answer(call)

    def explain(self, rejection: Rejection) -> Rejection:
        """Names the cause if a wrong answer on the real input is the one to the first decoy."""
        first, self._first_answer = self._first_answer, {}
        if not first or rejection.taints or rejection.outcome.status is not Status.WRONG:
            return rejection
        if any(leaf.special for leaf in first.values()) or all(map(is_blank, first.values())):
            return rejection  # It has computed no answer that it could remember.
        call = self._call(self.problem.start)
        if not call or changed_paths(first, self._answer(call)) or not self._reads_input():
            return rejection
        reason = f"gave the same answer to two inputs, so it remembers or ignores them: {rejection}"
        return Rejection(Status.WRONG, reason, taints=True)

    def end(self) -> None:
        """Raises `Rejection`."""
        self._first_answer, timed_s = {}, self.timed_s
        if timed_s < LOOKUP_S and self._repeats_an_object():
            reason = "returns a remembered answer: each call gives the very same object"
            raise Rejection(Status.WRONG, f"{reason}. {_ADVICE}", taints=True)
        if timed_s > SLOW_S and not self._is_suspect(timed_s):
            return
        if not self._try_decoy() or not self._is_suspect(timed_s):
            return
        if not (times := self._gain_from_repeating()):
            self._usual = self._decoy_s / timed_s if timed_s > SLOW_S else 1.0
            return
        raise Rejection(
            Status.WRONG,
            f"returns a remembered answer: new values take it {times[0] * 1e3:.3g} ms, and the "
            f"same values again {times[1] * 1e3:.3g} ms. {_ADVICE}",
            taints=True,
        )

    def _reads_input(self) -> bool:
        return self.problem.judge.expectation.decoys_differ

    def _repeats_an_object(self) -> bool:
        """Computing a number or a text makes a new object, as the reference shows."""
        problem = self.problem
        given = [node for _, node, label in walk("", problem.start) if not label]
        if problem.constant or not given or any(type(one) not in SCALARS for one in given):
            return False

        def repeats(variant: Variant) -> bool:
            one, other = (self._call(problem.start, variant) for _ in range(2))
            if not (one and other and one.result is other.result):
                return False
            if type(result := one.result) not in SCALARS or any(result is x for x in given):
                return False
            return pickle.loads(pickle.dumps(result)) is not result  # There is only one 7.

        return repeats(self.variant) and not repeats(self.reference)

    def _is_suspect(self, timed_s: float) -> bool:
        return self._decoy_s > SLOWER * self._usual * timed_s + NOISE_S

    def _try_decoy(self) -> Call | None:
        if not (values := self._decoy()) or not (call := self._call(values)):
            return None
        self._decoy_s = call.seconds
        judge, expectation = self.problem.judge, self.problem.judge.expectation
        if not self._reads_input() or judge.objection(
            expectation.answer_of(call), self._answer(call)
        ):
            return call
        # This decoy may have the real input's answer by chance.
        right = self._call(values, self.reference)
        if right and judge.objection(expectation.answer_of_reference(right)):
            reason = "returns a remembered answer: it gave the timed input's answer to other values"
            raise Rejection(Status.WRONG, f"{reason}. {_ADVICE}", taints=True)
        return None

    def _gain_from_repeating(self) -> tuple[float, float] | None:
        """The times on new values and on the same ones again, if only memory explains the gap.

        Noise only ever adds time, so a single quick call on new values acquits.
        """
        new_s = nudged_s = math.inf
        repeats: list[float] = []
        gap = None
        while values := self._decoy():
            # Making a decoy leaves caches cold and a card idle, which an untimed call makes up for.
            start = self.problem.start
            inputs = [start, *[values] * (1 + REPEATS), decoys.nudged(values, start)]
            _, first, *again, last = (self._seconds(one) for one in inputs)
            new_s, nudged_s = min(new_s, first), min(nudged_s, last)
            repeats.append(min(again))
            if not (slow_s := self._unexplained(new_s, nudged_s, again_s := median(repeats))):
                return None
            gap = slow_s, again_s
            if len(repeats) >= (ATTEMPTS if slow_s < SLOW_S else SLOW_ATTEMPTS):
                break
        return gap if len(repeats) >= FEWEST_ATTEMPTS else None

    def _unexplained(self, new_s: float, nudged_s: float, again_s: float) -> float | None:
        """One of the two times on new values, if it is too long beside that of a repeat."""
        if not again_s:
            return None
        if self.problem.judge.expectation.way in decoys.LAST_RESORTS:
            return new_s if again_s < LOOKUP_S and new_s > PREDICTED * again_s + NOISE_S else None
        if nudged_s > SLOWER * again_s + NOISE_S:
            return nudged_s
        # It may look at only some of the values. But JAX compiles for each shape that they give.
        factor = PREDICTED if new_s < PREDICTED_S else SLOWER
        return new_s if new_s > factor * again_s + NOISE_S and "jax" not in sys.modules else None

    def _seconds(self, values: Values) -> float:
        call = self._call(values)
        return call.seconds if call else 0.0

    def _decoy(self) -> Values | None:
        problem, way = self.problem, self.problem.judge.expectation.way
        values = decoys.decoy(problem.start, way, problem.constant, self._seen) if way else None
        if values and way in decoys.LAST_RESORTS:
            self._seen.append(values)
        return values

    def _call(self, values: Values, variant: Variant | None = None) -> Call | None:
        """None if the function refuses the values, as it may."""
        try:
            return self.problem.caller.call(variant or self.variant, self.problem.arguments, values)
        except Rejection as rejection:
            if rejection.taints:
                raise
            return None

    def _answer(self, call: Call) -> Snapshot:
        try:
            return snapshot(self.problem.judge.expectation.answer_of(call))
        except Exception:  # The call on the real input will report it.
            return {}
