"""Sets up a study whose target answers from a recording, and so needs no worker."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from autotune.api.options import Options
from autotune.model import Config, Outcome, Request, Value
from autotune.study.load import Study
from autotune.targets.base import Playback, Target
from autotune.tuning.setup import Setup
from autotune.workers.build_queue import PlainQueue
from autotune.workers.single_device import SingleDevice
from autotune.workers.units import InProcessUnit


def played_back(study: Study, target: Target[Any], options: Options) -> Setup | None:
    """Returns None for a target that measures."""
    spec, seed = study.spec, options.seed_for(study.spec.search)
    recorded = spec.target_table.recorded_problems(study.folder)

    @cache
    def playback(row: Config) -> Any:
        own = spec.model_copy(update={"problem": {**spec.problem, **row}})
        return target.play_back(own, study.folder, seed)

    if (first := playback(recorded[0] if recorded else Config({}))) is None:
        return None
    from autotune.study.case import Case
    from autotune.study.cases import cases_of

    def of(problem: Mapping[str, Value]) -> Playback:
        found: Playback = playback(Config({n: problem[n] for n in recorded[0]} if recorded else {}))
        return found

    def make(problem: Mapping[str, Value]) -> Case:
        return Case(study, first.device, problem, first.parameters, of(problem).configs)

    def measure(request: Request) -> Outcome:
        return of(case.inputs[request.input].values).measure(request)

    case, cases = cases_of(study, first.device, options.problem or {}, make)
    evaluator = SingleDevice(InProcessUnit(measure), PlainQueue())
    return Setup(
        case, target, evaluator, target.building(case.device).typical_s, False, cases=cases
    )
