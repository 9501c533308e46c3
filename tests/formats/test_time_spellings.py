import pytest

from autotune.formats.benchlog import read_log
from autotune.formats.flag_reader import FlagReader
from autotune.formats.numbers import NUMBER
from autotune.formats.units import read_time, time_around
from autotune.study.template import Flag

TIMES = {
    "0m1,500s": 1.5,
    "0m 1.50s": 1.5,
    "1h0m0.5s": 3600.5,
    "850µs": 850e-6,
    "00:00:01.50": 1.5,
    "1.02:03:04.5": 93784.5,
    "1 day, 2:03:04": 93784,
    "0 days 00:00:01.500000": 1.5,
    "1d 02:03:04": 93784,
    "01:02 min": 62,
    "01:02 h": 3720,
    "1:02:03 h": 3723,
    "PT1M2.5S": 62.5,
    "P1DT2H": 93600,
    "1 hour, 2 minutes, and 3 seconds": 3723,
    "2 minute(s) 3 second(s)": 123,
    "1 min. 2 sec": 62,
    "1\N{NO-BREAK SPACE}min 2\N{NO-BREAK SPACE}s": 62,
    "0.0 hours 1.0 minutes 2.5 seconds": 62.5,
    "0h  1m   2.5s": 62.5,
    "1h:02m:03s": 3723,
    "1m 500ms": 60.5,
    "1m2.5": 62.5,
    "1h02": 3720,
    "1'02\"": 62,
    "12 milli-seconds": 0.012,
}


@pytest.mark.parametrize(("spelled", "seconds"), TIMES.items())
def test_a_time_is_read_whole_from_any_of_its_numbers(spelled, seconds):
    number, unit_s = read_time(spelled, "decimal")
    assert float(number * unit_s) == pytest.approx(seconds)
    text = f"run 7 took {spelled} on 4 threads"
    for part in NUMBER.finditer(text, len("run 7 took "), text.index(" on")):
        assert text[slice(*time_around(text, *part.span()))] == spelled


@pytest.mark.parametrize(
    ("text", "time"),
    [("2 s, 300 us each", "2 s"), ("1.5 hours 3 s", "1.5 hours"), ("5 ms and 7 s", "5 ms")],
)
def test_two_times_are_not_added_up(text, time):
    assert text[slice(*time_around(text, *NUMBER.match(text).span()))] == time


def test_numbers_between_colons_are_a_clock_only_from_the_first_on():
    assert time_around("0:1:2.5", 0, 1) == (0, 7)
    assert time_around("0:1:2.5", 4, 7) == (4, 7)
    assert read_time("0:1:2.5") == (62.5, 1)


def test_a_log_may_give_its_times_as_a_clock_does():
    reader = FlagReader([Flag.parse("-n {n}")], {"n": [1]}, {}, {})
    run = read_log("-n 1 : Elapsed 0:01:02.5 CPU 1:01", reader).runs[0]
    assert (run.time_s, run.cpu_s) == (62.5, 61)
