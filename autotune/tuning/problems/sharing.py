"""Lets each problem's engine measure as if the workers were its own."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from autotune.model import Config, Outcome, Request, Status
from autotune.workers.evaluator import Evaluator, Finished


@dataclass
class SharedWorkers:
    evaluator: Evaluator
    on_finished: Callable[[Finished], None] = lambda finished: None
    """Takes a queued trial, of whichever problem, that ends while something else is measured."""
    proven: bool = False
    expected: dict[int, bytes] = field(default_factory=dict)
    """The reference's results by the workers' number for the input."""
    passed_checks: dict[tuple[Config, int, bool, bool], Outcome] = field(default_factory=dict)


@dataclass
class ProblemEvaluator:
    """Problems often have the same `[[checks]]`, which a configuration then runs only once."""

    shared: SharedWorkers
    inputs: Sequence[int]
    """The workers' number for each of this problem's inputs."""
    _has_passed: bool = field(default=False, init=False)

    def for_workers(self, request: Request) -> Request:
        input, shared = self.inputs[request.input], self.shared
        self._has_passed = request.proven
        if request.expected is not None:
            shared.expected.setdefault(input, request.expected)
        return replace(
            request,
            input=input,
            proven=request.proven or shared.proven,
            opens_problem=not request.proven and request.settle,
            expected=request.expected or shared.expected.get(input),
        )

    def measure(self, request: Request, units: Sequence[str] = ()) -> Iterator[Outcome | Finished]:
        shared, sent = self.shared, self.for_workers(request)
        key = request.config, sent.input, request.alone, request.cold
        results = [shared.passed_checks[key]] if key in shared.passed_checks else None
        for result in (request.input and results) or shared.evaluator.measure(sent, units):
            if isinstance(result, Finished):
                shared.on_finished(result)
                continue
            shared.proven |= result.status is Status.OK
            if result.expected is not None:
                shared.expected[sent.input] = result.expected
            if request.input and result.status is Status.OK:
                shared.passed_checks[key] = result
            is_news = request.expected is None
            yield replace(result, expected=shared.expected.get(sent.input)) if is_news else result

    def rotate(self) -> None:
        self.shared.evaluator.rotate()

    def units(self) -> Sequence[str]:
        return self.shared.evaluator.units()

    def retire(self, unit: str, why: str) -> bool:
        """Where nothing has passed yet, a failure is more likely the problem's than the unit's."""
        return self._has_passed and self.shared.evaluator.retire(unit, why)
