"""A study fixed to one device and one problem: what a database keeps one live result for."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from autotune.errors import StudyError, located, suggestion
from autotune.model import Config, Device, Value
from autotune.study import constraint, fingerprint
from autotune.study.conditional_rules import constant_conditions, refuse_gaps, where_active
from autotune.study.conditions import Conditions
from autotune.study.fields import for_device
from autotune.study.goal import Goal
from autotune.study.kinds import check_comparisons
from autotune.study.load import Study
from autotune.study.names import check_names
from autotune.study.tracked import TrackedFile
from autotune.study.values import conform, read_value, value

if TYPE_CHECKING:
    from autotune.study.space import Space


@dataclass(frozen=True)
class Input:
    """The timed problem, or one of the `[[checks]]`."""

    values: Mapping[str, Value]
    label: str
    parts: Mapping[str, str]

    @cached_property
    def key(self) -> str:
        return fingerprint.digest([self.values, self.parts])


def read_settings(given: Mapping[str, Value], problem: Mapping[str, Value]) -> dict[str, Value]:
    """`--set` values, which may still be text, as values of the problem's own kinds."""
    settings = {}
    for name, raw in given.items():
        with located(key=f"--set {name}"):
            if name not in problem:
                raise StudyError(f"[problem] has no `{name}`; {suggestion(name, problem)}")
            like = [problem[name]]
            settings[name] = read_value(raw, like) if isinstance(raw, str) else value(raw)
    return settings


class Case:
    """A recording passes its own `parameters`, and the configurations that it has `listed`."""

    def __init__(
        self,
        study: Study,
        device: Device,
        settings: Mapping[str, Value],
        parameters: Mapping[str, Sequence[Value]] | None = None,
        listed: Sequence[Config] | None = None,
    ) -> None:
        spec = self.spec = study.spec
        self.study = study
        self.device = device
        self.parameters = parameters or spec.parameters
        self._listed = listed
        check_names(spec, self.parameters, device.scope)
        written = self._for_device(spec.problem)
        self.problem = written | read_settings(settings, written)
        self.constants = self.problem | device.scope
        domains = {**self.parameters, **{name: [one] for name, one in self.constants.items()}}
        self._mismatches = check_comparisons(spec, domains)
        self.goal = Goal(spec, self.constants)
        self.sources = spec.target_table.read_sources(study.folder)
        overrides = [{}, *map(self._for_device, spec.checks)]
        self.inputs = [self._input(override) for override in overrides]
        machine = fingerprint.machine_parts(device, spec.target_table)
        self.timed_inputs = 1
        """How many of the first inputs are timed. Only `Cases.joint` has more than one."""
        self.parts = {**self.inputs[0].parts, **machine}
        self.fingerprint = fingerprint.digest([self.problem, self.parts])
        self.conditions = Conditions(self.parameters, self.constants)
        self.representative: Callable[[Config], Config] = lambda config: config
        """The configuration whose trial stands for this one; see `with_representatives`."""
        rules = [
            *(
                constraint.from_expression(name, rule, list(self.parameters), self.constants)
                for name, rule in spec.constraints.items()
            ),
            *(
                constraint.from_function(name, rule, list(self.parameters), self.problem)
                for name, rule in study.rules.items()
            ),
        ]
        self.constraints = [
            where_active(rule, spec.constraints.get(rule.name), self.conditions) for rule in rules
        ]
        if self.conditions.when:
            refuse_gaps(spec, self.conditions, self.constraints)

    def with_representatives(self, representative: Callable[[Config], Config]) -> "Case":
        """The same case, in which only one of the configurations that do the same can win."""
        case = copy.copy(self)
        case.representative = representative
        return case

    @cached_property
    def space(self) -> "Space":
        # These load numpy, which `status` does not need.
        from autotune.study.conditional_space import ConditionalSpace
        from autotune.study.space import Space

        if self.conditions.when:
            return ConditionalSpace(self.conditions, self.constraints, self.baseline)
        # A recording's baseline is checked against this space, so the written one is passed.
        baseline = self._for_device(self.spec.baseline or {})
        return Space(self.parameters, self.constraints, self._listed, baseline)

    @cached_property
    def baseline(self) -> Config | None:
        if self.spec.baseline is None:
            return None
        with located(key="baseline"):
            return self.configure(self._for_device(self.spec.baseline))

    @property
    def defaults(self) -> dict[str, Value]:
        """What a parameter that a user leaves out is: the baseline's value, or its only one."""
        fixed = {name: values[0] for name, values in self.parameters.items() if len(values) == 1}
        written = self._for_device(self.spec.baseline or {})
        return {**fixed, **written, **(self.baseline or {})}

    @cached_property
    def terms(self) -> str:
        """A digest of what a verdict is judged by, apart from the timings themselves."""
        objective, *further = self.goal.objectives
        formulas = {*self.spec.search.formulas, *self.spec.limits.values()}
        named = {name for formula in formulas for name in formula.names}
        metrics = self.spec.metrics.values() if named & self.spec.metrics.keys() else ()
        return fingerprint.digest(
            [
                [objective.expression.text, objective.maximize, self.goal.margin],
                sorted(formula.text for formula in (*self.spec.limits.values(), *metrics)),
                self.baseline and self.baseline.key,
                sorted(check.key for check in self.inputs[1:]),
                *([one.expression.text, one.maximize] for one in further),
            ]
        )

    @property
    def warnings(self) -> list[str]:
        """What is allowed in the study, but is more often an oversight."""
        own = [*self._mismatches, *constant_conditions(self.conditions)]
        return [*own, *self.spec.target_table.warnings(self.spec, self.sources)]

    def tracks(self, file: TrackedFile) -> bool:
        """Whether a change to this file would outdate the study's trials."""
        used = not file.input or any(file.input == check.key for check in self.inputs)
        excluded = file.matches(self.spec.search.untracked, self.study.folder)
        excluded |= file.locate(self.study.folder) in self.study.own_files
        return file.digest is not None and used and not excluded

    def changed_among(self, files: Iterable[TrackedFile]) -> list[TrackedFile]:
        """Returns the tracked files whose content has changed, as they are now."""
        pairs = ((file, file.today(self.study.folder)) for file in files if self.tracks(file))
        return [now for before, now in pairs if now.digest != before.digest]

    def edited_since_read(self) -> list[str]:
        """The sources and named files that have changed since this was made."""
        try:
            sources = self.spec.target_table.read_sources(self.study.folder)
            pairs = [(input.parts, self._parts(input.values, sources)) for input in self.inputs]
        except StudyError as error:
            return [f"a file that is now unusable ({error.message})"]
        return list(dict.fromkeys(name for pair in pairs for name in fingerprint.changed(*pair)))

    def configure(self, values: Mapping[str, Value]) -> Config:
        """A valid configuration from a user's values, which need not be among the listed ones."""
        conformed, active = {}, self.conditions.active(values)
        if lacking := self.conditions.lacking(values):
            name = lacking[0]
            why = f", because `{when}` holds" if (when := self.conditions.when.get(name)) else ""
            raise StudyError(f"give a value for {name} too{why}")
        for name in filter(active.__contains__, self.parameters):
            try:
                conformed[name] = conform(values[name], self.parameters[name])
            except StudyError as error:
                raise StudyError(f"{name} = {error.message}") from None
        config = Config(conformed)
        for rule in self.constraints:
            if not rule.holds(self.conditions.completed(config)):
                text = self.spec.constraints.get(rule.name, "a function")
                raise StudyError(
                    f"{config} breaks the constraint {rule.name} ({text}); change one of them"
                )
        if self._listed is not None and config not in self.space:
            raise StudyError(f"the recording does not hold {config}")
        return config

    def admits(self, config: Config) -> bool:
        """Whether the study, as it now stands, would let this configuration win."""
        if config == self.baseline:
            return True
        return self.holds(config) and self.representative(config) == config

    def holds(self, config: Config) -> bool:
        """Whether the space holds this very configuration, with no inactive parameter in it."""
        return config in self.space and (not self.conditions.when or self.conditions.fits(config))

    def allows(self, config: Config, *, listed: bool) -> bool:
        """Like `admits`, but builds no space. Unless `listed`, values may be off the lists."""
        if config == self.baseline:
            return True
        if not self.conditions.fits(config) or self.representative(config) != config:
            return False
        in_lists = all(value in self.parameters[name] for name, value in config.items())
        whole = self.conditions.completed(config)
        return (in_lists or not listed) and all(rule.holds(whole) for rule in self.constraints)

    def _for_device(self, table: Mapping[str, Value | dict[str, Value]]) -> dict[str, Value]:
        return for_device(table, self.device.type)

    def _input(self, override: Mapping[str, Value]) -> Input:
        parts = self._parts(override, self.sources)
        return Input(self.problem | dict(override), str(Config(override)), parts)

    def _parts(self, values: Mapping[str, Value], sources: Mapping[str, str]) -> dict[str, str]:
        table, study, constants = self.spec.target_table, self.study, {**self.constants, **values}
        return fingerprint.study_parts(
            table, study.written_table, study.folder, constants, sources, study.database
        )
