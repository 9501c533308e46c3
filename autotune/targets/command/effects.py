"""Points out the parameters that change nothing of what is built or run."""

import random
import time
from collections.abc import Callable, Hashable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import cast

from autotune.errors import StudyError
from autotune.model import Config, Request
from autotune.study.conditions import Conditions
from autotune.study.tracked import content_digest
from autotune.targets.audit import idle_parameters, idle_where_active, where_active
from autotune.targets.backend import Rejection
from autotune.targets.command import macros
from autotune.targets.command.argv import Commands
from autotune.targets.command.builds import Builds
from autotune.targets.command.workspace import Workspace

WORD_CONTEXTS = 512
"""Filling in words is cheap, and a flag's `when` may hold in only a few configurations."""
RANDOM_CONTEXTS = 3
BUILDING_S = 30.0
"""The builds that confirm a suspicion may take this long, or the share below if that is less."""
SHARE_OF_BUDGET = 0.05


class _UnsureError(Exception):
    """The builds that would tell would take too long."""


def idle_warnings(workspace: Workspace, builds: Builds, request: Request) -> Iterator[str]:
    """The request's configuration must just have been built."""
    assignment, commands = workspace.assignment, workspace.commands[0]
    conditions = Conditions(assignment.parameters, assignment.inputs[0])

    def idle(hidden: frozenset[str] = frozenset()) -> list[str]:
        effect = partial(_words, commands, hidden)
        return idle_where_active(conditions, request.config, effect, WORD_CONTEXTS)

    for name in (wordless := idle()):
        yield (
            f"{name} has no effect: the build, the program's words and its environment are the "
            "same for all of its values. Correct the placeholder or the `when` that uses it."
        )
    if not (products := builds.last_products):
        return
    # Further builds would overwrite any products that lie outside the build's own folder.
    can_rebuild = bool(_files(products)) and not builds.last.files.written
    folders = [*workspace.files[0].values(), products]
    sources = [*map(Path, builds.last.files.read), *(f for top in folders for f in _files(top))]
    varied = _varied_macros(commands, conditions, request.config)
    flaws = macros.flaws({macro for found in varied.values() for macro in found}, sources)
    deadline = time.perf_counter() + min(BUILDING_S, SHARE_OF_BUDGET * request.left_s)
    built = cache(partial(_built, builds, deadline))
    for name, found in varied.items():
        if name in wordless or not found or not found.keys() <= flaws.keys():
            continue
        if name not in idle(frozenset(found)):  # It does more than set these macros.
            continue
        macro, flaw = min(found), flaws[min(found)]
        # A switch that is always defined and only ever tested needs no build to prove it idle.
        is_plain = len(found) == 1 and flaw.is_tested and found[macro] <= macros.TRUTH_VALUES
        if is_plain or (can_rebuild and _builds_alike(conditions, built, name, request.config)):
            yield f"{name} has no effect on what is built. {flaw.explain(macro, name)}"


def _words(commands: Commands, hidden: frozenset[str], config: Config) -> Hashable:
    """All that a configuration is given, but for the build's definitions of the `hidden` macros."""
    try:
        _, *rest = cast("tuple[Hashable, ...]", commands.invocation(config))
        return macros.without(commands.build(config), hidden), *rest
    except StudyError:  # A constraint probably rules this configuration out.
        return None


def _varied_macros(
    commands: Commands, conditions: Conditions, working: Config
) -> dict[str, dict[str, set[str | None]]]:
    """For each parameter, the macros that it changes, with their values. None is undefined."""
    varied: dict[str, dict[str, set[str | None]]] = {}
    for name, values in conditions.parameters.items():
        start = where_active(conditions, working, name) or working
        try:
            configs = [conditions.changed(start, name, v) for v in (*values[:16], values[-1])]
            defined = [macros.definitions(commands.build(config)) for config in configs]
        except StudyError:
            continue
        seen = {macro: {one.get(macro) for one in defined} for macro in set().union(*defined)}
        varied[name] = {macro: texts for macro, texts in seen.items() if len(texts) > 1}
    return varied


def _builds_alike(
    conditions: Conditions, built: Callable[[Config], Hashable], name: str, working: Config
) -> bool:
    """Another parameter may bring in the source that uses the macro, so those are varied too."""
    parameters = conditions.parameters
    own, rng = {name: parameters[name]}, random.Random(0)
    contexts = [dict(conditions.completed(where_active(conditions, working, name) or working))]
    contexts += [{n: values[end] for n, values in parameters.items()} for end in (-1, 0)]
    contexts += [{n: rng.choice(v) for n, v in parameters.items()} for _ in range(RANDOM_CONTEXTS)]

    def effect(config: Config) -> Hashable:
        return built(conditions.active(config))

    try:
        return all(idle_parameters(own, Config(context), effect, 1) for context in contexts)
    except _UnsureError:
        return False


def _built(builds: Builds, deadline: float, config: Config) -> Hashable:
    if time.perf_counter() + builds.last.measurements["wall_s"] > deadline:
        raise _UnsureError
    try:
        with builds.draft(config, 0) as folder:
            return tuple((file, content_digest(file)) for file in _files(folder))
    except (Rejection, StudyError):
        return None  # It differs from any build that works.


def _files(top: Path) -> list[Path]:
    return [path for path in (top, *sorted(top.rglob("*"))) if path.is_file()]
