from datetime import datetime

import pytest

from autotune.api.options import next_time_of_day
from autotune.errors import StudyError
from autotune.study.template import Flag, Template, fill_flags
from autotune.study.values import parameter_values, read_value, seconds


@pytest.mark.parametrize(
    ("written", "values"),
    [
        ({"min": 1, "max": 3}, (1, 2, 3)),
        ({"min": 2, "max": 20, "factor": 3}, (2, 6, 18)),
        ({"min": 0.1, "max": 0.3, "step": 0.1}, (0.1, 0.2, 0.3)),
        ([4, 4, "x"], (4, "x")),
    ],
)
def test_ranges_give_the_values_that_people_mean(written, values):
    assert parameter_values(written) == values


@pytest.mark.parametrize(
    "written",
    [
        [],
        64,
        [[1]],
        [float("nan")],
        ["two\nlines"],
        {"min": 0, "max": 10**12},
        {"min": 0, "max": 8, "factor": 2},
        {"min": 1, "max": 8, "step": 0},
        {"min": 8, "max": 1},
        {"min": 0.5, "max": 2},
    ],
)
def test_a_range_that_is_empty_endless_or_huge_is_refused(written):
    with pytest.raises(StudyError):
        parameter_values(written)


def test_durations():
    assert [seconds(d) for d in (90, "1.5h", "1h 30m", "250ms", "2min")] == [
        90,
        5400,
        5400,
        0.25,
        120,
    ]
    for wrong in ("", "8 hours", "-5s", 0, "1,5h", "nan", True):
        with pytest.raises(StudyError):
            seconds(wrong)


def test_until_is_the_next_time_that_the_clock_shows_it():
    night = datetime(2026, 3, 1, 22, 30)
    assert next_time_of_day("07:00", night) == datetime(2026, 3, 2, 7)
    assert next_time_of_day("23:00", night) == datetime(2026, 3, 1, 23)


def test_a_flag_is_split_before_it_is_filled_in():
    flag = Flag.parse(r'-o "C:\my dir" {name} --size={n * 2}')
    words = fill_flags([flag], {"name": "a b; rm {n}", "n": 4})
    assert words == ["-o", r"C:\my dir", "a b; rm {n}", "--size=8"]


def test_braces_without_an_expression_are_text():
    assert Template("{print $1} {} {{n}} {n}")({"n": True}) == "{print $1} {} {n} true"


def test_a_range_may_hold_a_million_values():
    assert parameter_values({"min": 0, "max": 2**20}) == tuple(range(2**20 + 1))
    fine = parameter_values({"min": -0.5, "max": 0.50005, "step": 0.0001})
    assert fine == tuple(float(f"{number}e-4") for number in range(-5000, 5001))


def test_typed_text_is_the_first_known_value_that_is_spelled_so():
    known = (True, 1.0, "2", 1, 2, "true")
    read = [read_value(text, known) for text in ("1", "1.0", "2", "true", "2.0", "3.0")]
    assert list(map(repr, read)) == ["1", "1.0", "'2'", "True", "2", "3.0"]
