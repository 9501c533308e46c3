"""Points out the parameters that a kernel ignores, overrides or tests in vain.

Comparing binaries would cost a build for each value, and would not tell the cause. So the source
is preprocessed here instead, and whatever is in doubt counts as an effect.
"""

from collections.abc import Sequence

from autotune.formats.c_types import macro
from autotune.model import Config, Value
from autotune.targets.audit import MAX_VALUES, idle_parameters, spread
from autotune.targets.backend import Assignment
from autotune.targets.device.causes import Evidence
from autotune.targets.device.preprocessor.lines import split_lines
from autotune.targets.device.table import KernelTable
from autotune.targets.device.views import View, Viewer

CONTEXTS = 512
BUDGET_S = 0.5
"""The processor time for a parameter that seems idle. One that matters shows it far sooner."""


def idle_warnings(assignment: Assignment, table: KernelTable, working: Config) -> list[str]:
    viewer = Viewer(assignment, table)
    parameters = assignment.parameters
    idle = idle_parameters(parameters, working, viewer.effect, CONTEXTS, budget_s=BUDGET_S)
    warnings = []
    for name, values in parameters.items():
        configs = [Config({**working, name: value}) for value in _telling(values, assignment)]
        evidence = Evidence(name, configs, viewer, assignment, table)
        if name in idle and not _may_matter_rarely(name, configs, viewer, assignment):
            # A parameter that only derives others is as it should be, unless the kernel wants it.
            cause = evidence.sure_mistake() if name in assignment.tied else evidence.cause()
            if cause:
                warnings.append(f"{name} has no effect on the kernel or its launches. {cause}")
        elif len(values) > 1 and (flaw := evidence.partial_flaw()):
            warnings.append(flaw)
    return warnings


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
        other: [macro(value) for value in (*values, configs[0][other])]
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
    return False
