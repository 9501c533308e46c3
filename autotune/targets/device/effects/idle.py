"""Points out the parameters that a kernel ignores, overrides or tests in vain.

Comparing binaries would cost a build for each value, and would not tell the cause. So the source
is preprocessed here instead, and whatever is in doubt counts as an effect.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from autotune.formats.c_types import macro
from autotune.model import Config, Value
from autotune.study.conditions import Conditions
from autotune.targets.audit import MAX_VALUES, idle_where_active, spread, switched, where_active
from autotune.targets.backend import Assignment
from autotune.targets.device.building.preprocessor.lines import split_lines
from autotune.targets.device.effects.causes import Evidence
from autotune.targets.device.effects.doubles import computed_with, double_macros, marked, remedy
from autotune.targets.device.effects.views import View, Viewer
from autotune.targets.device.table import KernelTable

CONTEXTS = 512
BUDGET_S = 2.0
"""The processor time for the parameters that seem idle. One that matters shows it far sooner."""


def idle_warnings(assignment: Assignment, table: KernelTable, working: Config) -> list[str]:
    viewer, parameters = Viewer(assignment, table), assignment.parameters
    if not viewer.effect(working).launches:
        return []
    conditions = Conditions(parameters, assignment.inputs[0])
    idle = idle_where_active(conditions, working, viewer.effect, CONTEXTS, budget_s=BUDGET_S)

    def warning(name: str, values: Sequence[Value]) -> str | None:
        # A plan may take long, so a parameter that has an effect is seen at its ends only.
        own = _telling(values, assignment) if name in idle else [values[0], values[-1]]
        if (start := where_active(conditions, working, name)) is None:
            return None
        configs = list(dict.fromkeys([start, *(conditions.changed(start, name, v) for v in own)]))
        evidence = Evidence(name, configs, viewer, assignment, table)
        if name not in idle or _may_matter_rarely(name, configs, viewer, assignment):
            return evidence.partial_flaw()
        cause = evidence.cause()
        return cause and f"{name} has no effect on the kernel or its launches. {cause}"

    found = (warning(name, values) for name, values in parameters.items() if len(values) > 1)
    undefined = (_used_undefined(name, conditions, working, viewer) for name in conditions.when)
    doubles = _double_warnings(viewer, conditions, working, parameters)
    return list(filter(None, [*doubles, *found, *undefined]))


def _double_warnings(
    viewer: Viewer,
    conditions: Conditions,
    working: Config,
    parameters: Mapping[str, Sequence[Value]],
) -> list[str]:
    """Doubles can be many times slower than floats, and every trial would pay that unnoticed."""
    configs = [working]
    for name, values in parameters.items():
        fraction = next((value for value in values if isinstance(value, float)), None)
        if fraction is not None and (start := where_active(conditions, working, name)):
            configs.append(conditions.changed(start, name, fraction))
    found: dict[str, str] = {}
    for launch in (launch for config in configs for launch in viewer.effect(config).launches):
        compilation, marks = marked(launch.compilation)
        if marks and (view := viewer.view(replace(launch, compilation=compilation))):
            code = [token for declaration in view.needed for token in declaration.tokens]
            declared = frozenset(name for own in view.needed for name in own.names)
            used = set(computed_with(code, declared))
            for name, value in double_macros(launch.compilation).items():
                if marks[name] in used:
                    found.setdefault(name, value)
    return [
        f"{remedy(*macro)}. As it is, the kernel computes in double precision where it uses it, "
        "which is many times slower on most GPUs."
        for macro in found.items()
    ]


def _used_undefined(name: str, among: Conditions, working: Config, viewer: Viewer) -> str | None:
    """Every build without the macro would fail, and the search would go on without that branch."""
    config = next((one for one in switched(among, working, name) if name not in one), None)
    views = map(viewer.view, viewer.effect(config).launches if config else ())
    if not any(view and name in view.trace.code for view in views):
        return None
    return (
        f"{name} is inactive with {config}, so it is not defined there, but the kernel still uses "
        f"it. Put that code under `#ifdef {name}`, or give it a default under `#ifndef {name}`."
    )


def _telling(values: Sequence[Value], assignment: Assignment) -> list[Value]:
    """A few values, with those at and beside the numbers that the source may test them against."""
    if len(values) <= MAX_VALUES:
        return list(values)
    lines = (line for text in assignment.sources.values() for line in split_lines(text))
    written = {word for line in lines if line.directive for word in line.words}
    hits = [at for at, value in enumerate(values) if macro(value) in written][:MAX_VALUES]
    return [*spread(values), *(value for at in hits for value in values[max(at - 1, 0) : at + 2])]


def _may_matter_rarely(
    name: str, configs: list[Config], viewer: Viewer, assignment: Assignment
) -> bool:
    """A sample can miss the value or the branch that counts, so this keeps all branches open."""
    if len({viewer.effect(config) for config in configs}) > 1:
        return True
    varying = {
        other: [macro(value) for value in (*values, configs[0].get(other, values[0]))]
        for other, values in assignment.parameters.items()
        if other != name and len(values) > 1
    }
    for launches in zip(*(viewer.effect(config).launches for config in configs), strict=False):
        compilations = dict.fromkeys(launch.compilation for launch in launches)
        if varying and len(compilations) > 1:
            traces = (viewer.trace(compilation, varying) for compilation in compilations)
            views = [View(trace, launches[0].kernel) for trace in traces if trace]
            if any(view.declared and view.code != views[0].code for view in views):
                return True
    return viewer.is_out_of_time
