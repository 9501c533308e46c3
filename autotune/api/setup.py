"""Puts a study on its devices, and takes it off however the run ends.

Workers take a second to start, so they are started first and the heavy imports wait until then.
"""

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from autotune.api.options import Options
from autotune.errors import located
from autotune.model import Device, Evaluator
from autotune.study.load import Study
from autotune.study.names import device_names
from autotune.targets.base import Assignment
from autotune.targets.host import host_device
from autotune.targets.selection import choose, choose_all
from autotune.tuning.progress import Observer
from autotune.workers.crew import Crew
from autotune.workers.evaluator import LocalEvaluator, Measurer
from autotune.workers.farm import Farm, builders_worth, default_builders
from autotune.workers.pool import FixedSupply, Pool

if TYPE_CHECKING:
    from autotune.study.case import Case

BUILD_TIMEOUTS_S = {"opencl": 120.0, "command": 3600.0}


@dataclass(frozen=True)
class Setup:
    """A study on its device, ready to be measured."""

    case: "Case"
    evaluator: Evaluator
    build_s: float
    """A guess at what building adds to each trial."""
    local: bool = True
    """Whether the device is in this machine, so that its sensors can be read."""


@contextmanager
def set_up(study: Study, options: Options, observer: Observer) -> Iterator[Setup]:
    """The devices that the options name must be of one model; see `by_model`."""
    with ExitStack() as stack:
        stack.enter_context(located(file=study.label))
        stack.enter_context(_stopping_cleanly())
        if study.spec.replay:
            yield _replay(study, options)
        elif options.scheduler is None:
            yield _local(study, options, observer, stack)
        else:
            yield _on_cluster(study, options, observer, stack)


def by_model(study: Study, options: Options) -> list[Options]:
    """One set of options for each model among the chosen devices, the default device's last."""
    if study.spec.replay or options.scheduler is not None or not options.names_several:
        return [options]
    devices = choose_all(list_devices(), options.selectors)
    models: dict[tuple[str, str], list[int]] = {}
    for device in sorted(devices, key=lambda device: device.name == choose(devices, None).name):
        models.setdefault((device.name, device.platform), []).append(device.index or 0)
    return [replace(options, device=indices) for indices in models.values()]


def list_devices() -> Sequence[Device]:
    with Crew("opencl") as crew:
        return crew.devices()


def _local(study: Study, options: Options, observer: Observer, stack: ExitStack) -> Setup:
    spec, jobs = study.spec, options.jobs
    crew = stack.enter_context(Crew(spec.kind))
    likely = default_builders(spec, None) if jobs is None else jobs
    may_be_gpu = spec.opencl and likely > 1 and options.selectors != ["cpu"]
    crew.warm(1 + (min(likely, builders_worth(spec, options.trials)) if may_be_gpu else 0))
    import_module("autotune.tuning.tuner")
    from autotune.study.case import Case

    on_opencl = _needs_opencl(study, options)
    devices = choose_all(crew.devices(), options.selectors) if on_opencl else [host_device()]
    case = Case(study, devices[0], options.problem or {})
    builders = default_builders(spec, case.device) if jobs is None else jobs
    crew.dismiss_spares(keep=len(devices) + builders)
    assignments = [_assignment(case, device, crew.work) for device in devices]
    evaluator: LocalEvaluator | Pool
    if len(devices) == 1:
        evaluator = LocalEvaluator(crew, assignments[0], builders)
    else:
        units = FixedSupply([Measurer(crew, assignment) for assignment in assignments])
        evaluator = Pool(units, Farm(crew, assignments[0], builders), observer.note)
    return Setup(case, stack.enter_context(closing(evaluator)), _build_s(case, builders))


def _on_cluster(study: Study, options: Options, observer: Observer, stack: ExitStack) -> Setup:
    from autotune.study.case import Case
    from autotune.workers.cluster import Cluster, connect

    client = stack.enter_context(connect(options.scheduler))
    cluster = Cluster(client, _needs_opencl(study, options), options.selectors, observer.note)
    cluster.deadline = options.budget(study.spec.search, "gpu").deadline
    case = Case(study, cluster.find_device(), options.problem or {})
    # With no builders the farm is only a queue: each node builds what it measures.
    crew = stack.enter_context(Crew(study.spec.kind))
    cluster.serve(case, lambda device: _assignment(case, device, crew.work))
    pool = Pool(cluster, Farm(crew, _assignment(case, case.device, crew.work), 0), observer.note)
    return Setup(case, stack.enter_context(closing(pool)), _build_s(case, 1), local=False)


def _needs_opencl(study: Study, options: Options) -> bool:
    """A program runs on the host, unless the study or the call speaks of an OpenCL device."""
    if study.spec.opencl or options.selectors not in ([], ["cpu"]):
        return True
    return not device_names(study.spec) <= host_device().scope.keys()


def _build_s(case: "Case", builders: int) -> float:
    if not case.spec.opencl:
        return 0.0
    return 1.0 if case.device.type == "cpu" else 0.3 / max(builders, 1)


def _assignment(case: "Case", device: Device, work: Path) -> Assignment:
    return Assignment(
        spec=case.spec,
        folder=case.study.folder,
        device=device,
        inputs=[{**input.values, **device.scope} for input in case.inputs],
        baseline=case.baseline,
        sources=case.sources,
        work=work,
        build_timeout_s=case.spec.search.build_timeout or BUILD_TIMEOUTS_S[case.spec.kind],
    )


def _replay(study: Study, options: Options) -> Setup:
    from autotune.formats.recording import read_recording
    from autotune.study.case import Case
    from autotune.targets.replay import ReplayEvaluator

    assert study.spec.replay
    with located(key="replay.file"):
        recording = read_recording(study.folder / study.spec.replay.file)
    device = Device(recording.device, "recording")
    case = Case(study, device, options.problem or {}, recording.parameters, list(recording.entries))
    evaluator = ReplayEvaluator(recording, options.seed_for(study.spec.search))
    return Setup(case, evaluator, build_s=0.01, local=False)


@contextmanager
def _stopping_cleanly() -> Iterator[None]:
    """SIGTERM and SIGHUP act as Ctrl-C does, and a second signal cannot break the clean-up."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    numbers = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]
    before = {number: signal.getsignal(number) for number in numbers}
    # Under nohup, a closed terminal must not stop the run.
    caught = [n for n in numbers if before[n] != signal.SIG_IGN or n == signal.SIGINT]

    def stop(*_: object) -> None:
        for number in caught:
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    for number in caught:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in caught:
            signal.signal(number, before[number])
