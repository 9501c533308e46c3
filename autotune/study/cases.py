"""A study's problems on one device. One worker serves them all, so their inputs share one list."""

import copy
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from autotune.errors import StudyError
from autotune.model import Config, Device, Value
from autotune.study import fingerprint
from autotune.study.between import sizes_between
from autotune.study.case import Case, Input, read_settings
from autotune.study.fields import for_device
from autotune.study.load import Study
from autotune.study.problems import merged, varying


def weighted_problems(
    study: Study, device_type: str, settings: Mapping[str, Value]
) -> dict[Config, float]:
    """`--set` picks the problems that have its values. If none has, it sets them in all."""
    written = for_device(study.spec.problem, device_type)
    chosen = read_settings(settings, written)
    all = merged((written | for_device(p.values, device_type), p.weight) for p in study.problems)
    fitting = {p: weight for p, weight in all.items() if chosen.items() <= p.items()}
    return fitting or merged(({**p, **chosen}, weight) for p, weight in all.items())


def has_several(study: Study, settings: Mapping[str, Value] | None) -> bool:
    """With `--set` values that leave one problem, a study is an ordinary one."""
    if not (study.problems and settings):
        return bool(study.problems)
    return any(len(weighted_problems(study, kind, settings)) > 1 for kind in ("gpu", "cpu"))


def cases_of(
    study: Study,
    device: Device,
    settings: Mapping[str, Value],
    make: Callable[[Mapping[str, Value]], Case] | None = None,
) -> tuple[Case, "Cases | None"]:
    """The case that the workers serve and, if it stands for several problems, those."""
    make = make or partial(Case, study, device)
    if not study.problems:
        return make(settings), None
    weights = weighted_problems(study, device.type, settings)
    if not has_several(study, settings):
        return make(next(iter(weights))), None
    if len(study.spec.search.objective) > 1:
        raise StudyError(
            "a front is found for one problem at a time; choose the problem with --set, or give "
            "one objective and turn the others into [limits]",
            "search.objective",
        )
    cases = Cases(study, weights, make)
    return cases.joint, cases


def terms_of(study: Study, weights: Mapping[Config, float]) -> str:
    """A digest of what the choice of configurations depends on, beside each problem's terms."""
    return fingerprint.digest(
        [sorted((p.key, weight) for p, weight in weights.items()), study.spec.search.max_configs]
    )


def judged_by(case: Case) -> str:
    """A dispatcher holds the constraints, so they count here beside the problem's own terms."""
    rules = sorted(rule.text for rule in case.spec.constraints.values())
    return fingerprint.digest(
        [case.terms, rules, {n: w.text for n, w in case.spec.conditions.items()}]
    )


class Cases:
    def __init__(
        self, study: Study, weights: Mapping[Config, float], make: Callable[[Config], Case]
    ) -> None:
        self.weights = weights
        self.names = varying(list(weights)) or list(next(iter(weights)))
        """The values that tell the problems apart."""
        self._make = make
        self._spaces: dict[Config, Case] = {}
        self.refused: dict[Config, StudyError] = {}
        """Why each of these problems cannot even be tried."""
        self.timed = self._cases(list(weights), self.refused)
        if not self.timed:
            raise next(iter(self.refused.values()))
        recorded = study.spec.target_table.recorded_problems(study.folder)
        own = recorded and [Config({**self.timed[0].problem, **row}) for row in recorded]
        gaps = (self._cases(sizes, {}) for sizes in sizes_between(weights, own))
        self.between = list(filter(None, gaps))
        """For each gap between the problems, the sizes to try until the target can run one."""
        timed = [case.inputs[0] for gap in (self.timed, *self.between) for case in gap]
        checks = [check for case in self.timed for check in case.inputs[1:]]
        self.joint = copy.copy(self.timed[0])
        """The first problem, with every input that the workers must know."""
        self.joint.inputs = list({input.key: input for input in (*timed, *checks)}.values())
        self.joint.timed_inputs = len({input.key for input in timed})
        self._numbers = {input.key: number for number, input in enumerate(self.joint.inputs)}

    def number(self, input: Input) -> int:
        return self._numbers[input.key]

    def label(self, problem: Mapping[str, Value]) -> str:
        return str(Config({name: problem[name] for name in self.names}))

    def _cases(self, problems: Sequence[Config], refused: dict[Config, StudyError]) -> list[Case]:
        cases = []
        for problem in problems:
            try:
                case = self._make(problem)
                self._share_space(case)
                _ = case.baseline, case.space.count
                cases.append(case)
            except StudyError as error:
                refused[problem] = error
        return cases

    def _share_space(self, case: Case) -> None:
        """A large space takes a while to count, and most problems have the same one."""
        spec = case.spec
        rules = [*spec.constraints.values(), *spec.conditions.values()]
        used = Config({n: v for n, v in case.problem.items() if any(n in r.names for r in rules)})
        if not spec.target_table.brings_parameters:
            case.space = self._spaces.setdefault(used, case).space
