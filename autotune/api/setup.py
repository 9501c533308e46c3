"""Puts a study on its devices, and takes it off however the run ends.

Workers take a second to start, so they are started first and the heavy imports wait until then.
"""

import math
import signal
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autotune.api.options import Options
from autotune.api.playback import played_back
from autotune.errors import AutotuneError, located
from autotune.model import Config, Device, Value
from autotune.study.load import Study
from autotune.targets import registry
from autotune.targets.backend import Assignment
from autotune.targets.base import Driver, Target
from autotune.targets.host import host_device
from autotune.targets.selection import choose, choose_all
from autotune.tuning.progress import Observer
from autotune.tuning.setup import Setup
from autotune.workers.build_pool import BUILDS_PER_BUILDER, BuildPool
from autotune.workers.build_queue import PlainQueue
from autotune.workers.device_pool import SENT_AHEAD, DevicePool, FixedSupply
from autotune.workers.evaluator import Evaluator
from autotune.workers.shared_card import SharedCard
from autotune.workers.single_device import SingleDevice
from autotune.workers.supervisor import Supervisor
from autotune.workers.units import LocalUnit, Unit

if TYPE_CHECKING:
    from autotune.study.case import Case
    from autotune.study.cases import Cases


@contextmanager
def set_up(study: Study, options: Options, observer: Observer) -> Iterator[Setup]:
    """The devices that the options name must be of one model; see `by_model`."""
    target = registry.target_of(study.spec)
    with ExitStack() as stack:
        stack.enter_context(located(file=study.label))
        stack.enter_context(_stopping_cleanly())
        if setup := played_back(study, target, options):
            yield setup
        elif options.scheduler is None:
            yield _local(study, target, options, observer, stack)
        else:
            yield _on_cluster(study, target, options, observer, stack)


def by_model(study: Study, options: Options) -> list[Options]:
    """One set of options for each model among the chosen devices, the default device's last."""
    if options.scheduler is not None or not options.names_several:
        return [options]
    driver = registry.target_of(study.spec).devices_from(study.spec, options.selectors)
    if driver is None:
        return [options]
    devices = choose_all(_devices_of(driver), options.selectors)
    models: dict[tuple[str, str], list[int]] = {}
    for device in sorted(devices, key=lambda device: device.name == choose(devices, None).name):
        models.setdefault((device.name, device.platform), []).append(device.index or 0)
    return [replace(options, device=indices) for indices in models.values()]


def list_devices() -> tuple[dict[str, list[Device]], dict[str, str]]:
    """By each driver's name, the devices of those that have any, and why the others have none."""
    found, failures = {}, {}
    for driver in registry.drivers():
        try:
            found[driver.name] = _devices_of(driver)
        except AutotuneError as error:
            failures[driver.name] = error
    if not found:
        first, *others = failures.items()
        raise type(first[1])("\n".join([str(first[1]), *(f"For {n}: {why}" for n, why in others)]))
    return found, {name: str(error) for name, error in failures.items()}


def program_files(
    study: Study, device: Device, problem: Mapping[str, Value], config: Config
) -> dict[str, bytes]:
    """The source that a configuration builds. The device itself is not needed."""
    from autotune.study.case import Case

    case, target = Case(study, device, problem), registry.target_of(study.spec)
    with _stopping_cleanly(), Supervisor() as supervisor:
        return supervisor.program_files(_assignment(case, target, device, supervisor.work), config)


def _devices_of(driver: Driver) -> list[Device]:
    with Supervisor(driver) as supervisor:
        return supervisor.devices(driver)


def _local(
    study: Study, target: Target[Any], options: Options, observer: Observer, stack: ExitStack
) -> Setup:
    supervisor = stack.enter_context(Supervisor(target.driver, target.starts_programs))
    supervisor.warm(1 + _early_builders(study, target, options))
    driver = target.devices_from(study.spec, options.selectors)
    with ThreadPoolExecutor(1) as background:
        background.map(import_module, ["autotune.tuning.session", "autotune.api.reading"])
        listed = supervisor.devices(driver) if driver else []
    preferred = [str(device.index) for device in listed if device.name == options.prefer][:1]
    devices = choose_all(listed, options.selectors or preferred) if driver else [host_device()]
    case, cases = _cases(study, devices[0], options)
    building = target.building(case.device)
    builders = building.builders if options.jobs is None else options.jobs
    supervisor.stop_spares(keep=len(devices) + builders)
    assignments = [_assignment(case, target, device, supervisor.work) for device in devices]
    builds = stack.enter_context(closing(BuildPool(supervisor, assignments[0], builders)))
    units: list[Unit] = [LocalUnit(supervisor, assignment) for assignment in assignments]
    if target.driver and case.device.pci_address:
        cards = [SharedCard(*pair, observer.note) for pair in zip(units, devices, strict=True)]
        units = [stack.enter_context(closing(card)) for card in cards]
    evaluator: Evaluator = SingleDevice(units[0], builds)
    overlaps = building.overlaps and builders > 0
    if len(units) > 1 or overlaps:
        pool = DevicePool(FixedSupply(units), builds, observer.note, SENT_AHEAD * overlaps)
        evaluator = stack.enter_context(closing(pool))
    return Setup(
        case, target, evaluator, building.per_trial_s(builders), overlaps=overlaps, cases=cases
    )


def _early_builders(study: Study, target: Target[Any], options: Options) -> int:
    """How many builders are worth starting before the device is known and the space is counted."""
    building = target.building(None)
    likely = building.builders if options.jobs is None else options.jobs
    if not building.overlaps or likely < 2 or options.selectors == ["cpu"]:
        return 0
    combinations = math.prod(map(len, study.spec.parameters.values()))
    trials = min(combinations, options.trials or combinations) * (len(study.problems) or 1)
    return min(likely, trials // BUILDS_PER_BUILDER)


def _on_cluster(
    study: Study, target: Target[Any], options: Options, observer: Observer, stack: ExitStack
) -> Setup:
    from autotune.workers.cluster import Cluster, connect

    client = stack.enter_context(connect(options.scheduler))
    driver = target.devices_from(study.spec, options.selectors)
    cluster = Cluster(client, driver, options.selectors, observer.note)
    cluster.deadline = options.budget(study.spec.search, "gpu").deadline
    case, cases = _cases(study, cluster.find_device(), options)
    # Each node makes a work folder of its own, and builds what it measures.
    cluster.serve(case, lambda device: _assignment(case, target, device, work=Path()))
    pool = stack.enter_context(closing(DevicePool(cluster, PlainQueue(), observer.note)))
    return Setup(
        case, target, pool, target.building(case.device).typical_s, local=False, cases=cases
    )


def _cases(study: Study, device: Device, options: Options) -> tuple["Case", "Cases | None"]:
    from autotune.study.cases import cases_of

    return cases_of(study, device, options.problem or {})


def _assignment(case: "Case", target: Target[Any], device: Device, work: Path) -> Assignment:
    return Assignment(
        target=target,
        folder=case.study.folder,
        device=device,
        inputs=[{**input.values, **device.scope} for input in case.inputs],
        parameters=case.parameters,
        baseline=case.baseline,
        judged_by=case.goal.uses,
        sources=case.sources,
        work=work,
        build_timeout_s=case.spec.search.build_timeout or target.building(device).timeout_s,
        problems=case.timed_inputs,
        tied=frozenset(n for c in case.constraints if len(c.parameters) > 1 for n in c.parameters),
    )


@contextmanager
def _stopping_cleanly() -> Iterator[None]:
    """SIGTERM, SIGHUP and Ctrl-Break act as Ctrl-C does. A second cannot break the clean-up."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    names = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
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
