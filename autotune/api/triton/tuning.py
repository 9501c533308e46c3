"""Puts together what the tuning of one key needs."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial

import torch
import triton
import triton.language as tl

from autotune.api.triton.launch_record import LaunchRecord
from autotune.api.triton.outcome import Measured, Tuning
from autotune.api.triton.search import Search
from autotune.api.triton.settings import Settings
from autotune.api.triton.stored import Neighbour, Subject, read_neighbours
from autotune.api.triton.trials import Trials
from autotune.model import Config, Observation, Status
from autotune.targets.triton.benchmarker import run_inside
from autotune.targets.triton.call import Call
from autotune.targets.triton.compiling import Compiler
from autotune.targets.triton.copies import tensors_in
from autotune.targets.triton.launcher import Launcher
from autotune.targets.triton.source import Source
from autotune.targets.triton.tolerance import Tolerance, rounding_step

PRIORS = 3


def tune(
    call: Call,
    configs: Mapping[Config, triton.Config],
    subject: Subject,
    source: Source,
    settings: Settings,
    record: LaunchRecord,
    faults: Mapping[Config, Measured],
) -> Tuning:
    """`faults` are those of the kernel's other keys."""
    ended = record.lost
    lost = {config: ended[config.key] for config in configs if config.key in ended}
    neighbours = (
        read_neighbours(settings.database, subject) if len(configs) > settings.trials else []
    )
    out = {*faults, *lost}
    priors = [
        [Observation(c, Status.OK, time_s) for c, time_s in one.times.items() if c not in out]
        for one in neighbours[:PRIORS]
    ]
    step = rounding_step(source, _dtypes(call, configs))
    has_floats = any(one.tensor.is_floating_point() for one in tensors_in(call.named))
    tolerance = Tolerance(step, settings.rtol, settings.atol, has_floats)

    def search_without(barred: Mapping[Config, Measured]) -> Tuning:
        with torch.no_grad(), closing(Compiler(call.tuner.fn)) as compiler:
            launcher = Launcher(call)
            trials = Trials(configs, launcher, compiler, record, settings, tolerance)
            search = Search(trials, list(configs), barred, lost)
            run = partial(search.run, settings.trials, favourites(neighbours, subject), priors)
            return run_inside(launcher.wrapper, run) if launcher.wrapper else run()

    tuning = search_without(faults)
    # If only those that have failed on another key can serve this one, they are judged afresh.
    return search_without({}) if faults and tuning.verdict.best is None else tuning


def favourites(neighbours: Sequence[Neighbour], subject: Subject) -> list[Config]:
    """The winners of other keys, in the order that a dispatcher would try them for this one."""
    if not neighbours:
        return []
    from autotune.dispatch import Row, fit

    rows = [Row(one.problem, one.times) for one in neighbours]
    winners = dict.fromkeys(min(one.times, key=one.times.__getitem__) for one in neighbours)
    return list(fit(rows, list(winners)).ranked(subject.problem))


def _dtypes(call: Call, configs: Mapping[Config, triton.Config]) -> set[object]:
    """The types of the tensors, and those that are passed as constants."""
    values = [*call.named.values(), *(v for one in configs.values() for v in one.kwargs.values())]
    passed = {value for value in values if isinstance(value, tl.dtype)}
    return passed | {argument.tensor.dtype for argument in tensors_in(call.named)}
