"""Puts together what the tuning of one key needs, and takes turns with other processes."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import torch
import triton
import triton.language as tl
from filelock import FileLock

from autotune.api.triton.launch_record import LaunchRecord
from autotune.api.triton.outcome import Measured, Tuning
from autotune.api.triton.search import Search
from autotune.api.triton.settings import Settings
from autotune.api.triton.stored import Neighbour, Subject, digest, read_neighbours
from autotune.api.triton.trials import Trials
from autotune.model import Config, Observation, Status
from autotune.targets.triton.compiling import Compiler
from autotune.targets.triton.copies import tensors_in
from autotune.targets.triton.launcher import Call, Launcher
from autotune.targets.triton.source import Source
from autotune.targets.triton.tolerance import Tolerance, rounding_step

PATIENCE_S = 600
"""After waiting this long for another process, one tunes by itself."""
PRIORS = 3


@contextmanager
def turn(database: Path, subject: Subject) -> Iterator[LaunchRecord]:
    """One process at a time tunes a kernel, and the others then find its result.

    Without a folder to write in, this goes ahead without a lock or a lasting record.
    """
    folder = Path(f"{database}-tuning")
    path = folder / subject.fingerprint
    with ExitStack() as stack:
        record = LaunchRecord(io.BytesIO())
        with suppress(OSError):  # A lock's timeout is one too.
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / f"{digest(subject.parts)}.lock", PATIENCE_S))
            path.touch()
            record = LaunchRecord(stack.enter_context(path.open("r+b", buffering=0)))
            stack.push(lambda error, *_: path.unlink() if error is None else None)
        yield record


def tune(
    call: Call,
    configs: Mapping[Config, triton.Config],
    subject: Subject,
    source: Source,
    settings: Settings,
    record: LaunchRecord,
    faults: Mapping[Config, Measured],
) -> Tuning:
    lost = record.lost
    barred = {config: lost[config.key] for config in configs if config.key in lost}
    # If each has failed on some other key, they are judged on this one alone.
    if configs.keys() - barred.keys() - faults.keys():
        barred |= faults
    neighbours = (
        read_neighbours(settings.database, subject) if len(configs) > settings.trials else []
    )
    priors = [
        [Observation(c, Status.OK, time_s) for c, time_s in one.times.items() if c not in barred]
        for one in neighbours[:PRIORS]
    ]
    tolerance = Tolerance(
        rounding_step(source, _dtypes(call, configs)), settings.rtol, settings.atol
    )
    with torch.no_grad(), closing(Compiler(call.tuner.fn)) as compiler:
        trials = Trials(configs, Launcher(call), compiler, record, settings, tolerance)
        search = Search(trials, list(configs), barred)
        return search.run(settings.trials, favourites(neighbours, subject), priors)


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
