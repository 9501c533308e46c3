"""Two tuners that use one card, through the same driver or through two."""

import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from filelock import FileLock

from autotune.errors import RunError
from autotune.model import Config, Outcome, Request, Status
from autotune.targets.host import host_device
from autotune.workers import shared_card
from autotune.workers.shared_card import SharedCard, lock_path
from autotune.workers.units import InProcessUnit

REQUEST = Request(Config({}))


@pytest.fixture
def card(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    return replace(host_device(), pci_address=uuid.uuid4().hex)


def test_they_never_measure_at_once(card):
    events, notes = [], []

    def tune(platform, index):
        def measure(request):
            events.append(platform)
            time.sleep(0.002)
            events.append(platform)
            return Outcome(Status.OK)

        device = replace(card, platform=platform, index=index)
        unit = SharedCard(InProcessUnit(measure), device, notes.append)
        for _ in range(30):
            unit.measure(REQUEST)

    tuners = [threading.Thread(target=tune, args=own) for own in [("OpenCL", 1), ("CUDA", 0)]]
    for tuner in tuners:
        tuner.start()
    for tuner in tuners:
        tuner.join()
    assert (len(events), events[::2], notes) == (120, events[1::2], [])


@pytest.mark.parametrize("is_same_card", [True, False])
def test_one_that_is_stuck_does_not_stop_the_other(card, monkeypatch, is_same_card):
    monkeypatch.setattr(shared_card, "PATIENCE_S", 0.05)
    notes = []
    other = card if is_same_card else replace(card, pci_address="0000:02:00.0")
    second = SharedCard(InProcessUnit(lambda request: Outcome(Status.OK)), other, notes.append)
    stuck = InProcessUnit(lambda request: second.measure(request) and second.measure(request))
    assert SharedCard(stuck, card, notes.append).measure(REQUEST).status is Status.OK
    assert len(notes) == is_same_card


def test_a_run_that_has_ended_stops_waiting_for_its_turn(card):
    """Python waits for the thread that measures, so Ctrl-C would otherwise seem to do nothing."""
    unit = SharedCard(InProcessUnit(lambda request: Outcome(Status.OK)), card, print)
    with ThreadPoolExecutor(1) as thread, FileLock(lock_path(card)):
        waiting = thread.submit(unit.measure, REQUEST)
        unit.close()
        with pytest.raises(RunError, match="has ended"):
            waiting.result(timeout=60)
