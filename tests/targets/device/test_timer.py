"""A driver's event timer is held to the host's clock. The clocks here are made up."""

from itertools import count

import pytest

from autotune.targets.device.timer import EventTimer, Timing


def launches(device_s, rate=1.0, host_s=1e-3, late_s=()):
    """Launches end 30 ms apart, and the host wakes so much later after each."""
    ends, lateness = count(0, 0.03), iter(late_s)

    def launch():
        end_s, late = next(ends), next(lateness, 0.0)
        return Timing(device_s, host_s + late, 500 + rate * end_s, end_s + late)

    return launch


@pytest.mark.parametrize(
    ("launch", "fault"),
    [
        (launches(1e-9, rate=0), "it gives a launch no time at all"),
        (launches(1e-5, rate=0), "it does not advance between launches"),
        (launches(9e-4 / 42, rate=1 / 42), "it runs 42 times as slow as the host's clock"),
        (launches(9e-4 * 42, rate=42), "it runs 42 times as fast as the host's clock"),
        (launches(5e-3), "it gives a launch 5 times as long as the host waited for it"),
    ],
)
def test_a_wrong_timer_is_named_and_every_worker_falls_back(tmp_path, monkeypatch, launch, fault):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    first, second = EventTimer(tmp_path, 1e-9), EventTimer(tmp_path, 1e-9)
    assert not first.is_trusted(launch)
    assert not second.is_trusted(launches(9e-4))
    assert first.warnings == second.warnings
    assert fault in first.warnings[0]


@pytest.mark.parametrize(
    "launch",
    [
        launches(9.5e-4),
        launches(2e-6),
        launches(2e-6, late_s=(0.02, 0, 0.01, 0.01)),
        launches(9.5e-4, rate=0),
    ],
    ids=["long launch", "short launch", "busy host", "durations without a clock"],
)
def test_a_right_timer_is_trusted(tmp_path, monkeypatch, launch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    timer = EventTimer(tmp_path, 1e-9)
    assert (timer.is_trusted(launch), timer.warnings) == (True, [])
