import io
import zipfile

import pytest
from hypothesis import given

from autotune.targets.command.tolerance import TextTolerance
from tests.formats.spellings import spelled_numbers
from tests.targets.printing import Printer, printer

WIDE_TIME = "time = { pattern = '.* took (\\d+) ms.*', unit = 'ms' }\n"


def expect(pattern, more=""):
    return f"[[expect]]\npattern = '{pattern}'\n{more}"


def released(content):
    """An expected result as version 0.1.0 stored it."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("0", content)
    return packed.getvalue()


@given(spelled_numbers, spelled_numbers)
def test_a_tolerance_applies_to_the_value_and_not_to_the_spelling(got, expected):
    tolerance = TextTolerance(1e-3, 0)
    assert tolerance.difference(f"sum {got[0]} J", f"sum {got[1] * 1.0009!r} J") is None
    if abs(got[1] - expected[1]) > 1.1e-3 * expected[1]:
        assert tolerance.difference(f"sum {got[0]} J", f"sum {expected[0]} J")


@pytest.mark.parametrize(
    ("got", "expected", "cause"),
    [
        ("x 1,000.0", "x 999.9", None),
        ("x 3,1400001", "x 3,14", None),
        ("x \x1b[31m1.0\x1b[0m", "x \x1b[32m1.0\x1b[0m", None),
        ("a,1,2.0001", "a,1,2", None),
        ("x 1,05", "x 1,5", "1,05, expected 1,5"),
        ("x 1.0D+101", "x 1.0D+100", "1.0D+101"),
        ("x 2e999", "x 1e999", "2e999"),
        ("x \N{MINUS SIGN}1", "x 1", "expected 1"),
        ("x 0x12345679", "x 0x12345678", "0x12345679"),
        ("x nan", "x 1", "nan"),
        ("100,200,900", "100,200,300", "commas, which are ambiguous"),
        ("100,200.9\n101,300.5", "100,200.5\n101,300.5", "commas, which are ambiguous"),
    ],
)
def test_numbers_within_a_tolerance(got, expected, cause):
    difference = TextTolerance(1e-3, 0).difference(got, expected)
    assert cause in difference if cause else difference is None


@pytest.mark.parametrize(
    ("table", "right", "also_right", "wrong"),
    [
        (expect(r"sum ([\d.]+)", "rtol = 1e-3"), "1.0e+03", "9.9999e+02", "1.0e+09"),
        (expect(r"sum (\d+)", "rtol = 1e-3"), "3.14", "3.1401", "3.99"),
        (expect(r"sum (\d+)"), "42", "42.0", "42.7"),
        (expect(r"sum (\d+)"), "1,234,567", "1,234,567", "1,999,999"),
        (expect(r"sum (\d+)"), "0x1f", "0x1f", "0x2f"),
        (expect(r"sum (\d+)"), "12ab34cd", "12ab34cd", "12ff00aa"),
        (expect(r"([\d.]+)$"), "2.5", "2.5", "-2.5"),
        (expect(r"sum (\d+)"), "1 234 567", "1 234 567", "1 999 999"),
        (expect(r"sum ([\d.]+)", "rtol = 1e-3"), "1.5M", "1.5001M", "1.5G"),
        (expect(r".*(\d+)"), "142", "142", "992"),
        (expect(r"sum (\d+)", "equals = 1500"), "1.5e3", "1,500", "1500.5"),
        (expect(r"sum (\d\.\d\d)"), "1.2345e+03", "1.2399e+03", "1.2345e+09"),
        (expect(r"sum (\d+)\."), "42.001", "42.002", "43.001"),
        (expect(r"sum (\d{3})"), "123456", "123999", "1234567"),
    ],
)
def test_a_number_that_the_pattern_cuts_is_compared_whole(
    tmp_path, table, right, also_right, wrong
):
    program = printer(tmp_path, table, *(f"sum {n}" for n in (right, also_right, wrong)))
    assert (program.passing(), program.warnings) == ([0, 1], [])


@pytest.mark.parametrize(
    ("more", "baseline"), [("", True), ("equals = 3", True), ("equals = 3", 0)]
)
def test_a_pattern_that_drops_the_fraction_still_runs_but_is_pointed_out(tmp_path, more, baseline):
    outputs = "sum 3.141", "sum 3.142", "sum 4.141", "sum 3.141e+09"
    program = printer(tmp_path, expect(r"sum (\d+)", more), *outputs, has_baseline=baseline)
    assert program.passing() == [0, 1]
    assert "It takes 3 from 3.141" in program.warnings[0]


@pytest.mark.parametrize(
    ("line", "wrong"),
    [
        ("sum=42 took 9 ms", "sum=43 took 9 ms"),
        ("PASSED took 9 ms", "FAILED took 9 ms"),
        ("pid $$ sum=42 took 9 ms", "pid $$ sum=-42 took 9 ms"),
        ("at $(date +%s%N) took 9 ms, sum 1e+03", "at $(date +%s%N) took 9 ms, sum 1e-03"),
        ("sum=42 took 9 ms ($((9 + $0)) MB/s)", "sum=42 and 7 took 9 ms (9 MB/s)"),
    ],
)
def test_the_time_hides_what_varies_but_not_the_answer(tmp_path, line, wrong):
    program = printer(tmp_path, WIDE_TIME + "[[expect]]", line, line.replace("9 ms", "5 ms"), wrong)
    assert (program.passing(), program.warnings) == ([0, 1], [])


def test_a_pattern_that_matches_every_number_does_not_hide_them(tmp_path):
    table = "time = { pattern = '([\\d.]+)' }\n[[expect]]"
    assert printer(tmp_path, table, "42\\n9", "42\\n1.5e-1", "43\\n5").passing() == [0, 1]


def test_a_time_may_change_its_spelling_and_its_unit(tmp_path):
    table = "time = { pattern = 'took (\\d+)' }\n[[expect]]"
    outputs = "42 took 900 ms", "42 took 1.25 s", "42 took 1m2s", "43 took 900 ms"
    assert printer(tmp_path, table, *outputs).passing() == [0, 1, 2]


def test_a_time_that_the_pattern_cannot_match_is_left_out_too(tmp_path):
    table = "time = { pattern = 'took (\\d+) s' }\n[[expect]]"
    outputs = "42 took 900 s", "42 took 1.25e+03 s", "43 took 1.5 s"
    assert printer(tmp_path, table, *outputs).passing() == [0, 1]


def test_a_setting_that_is_repeated_beside_the_time_is_no_wrong_answer(tmp_path):
    program = printer(tmp_path, WIDE_TIME + "[[expect]]", *["$0 threads: 42 took 9 ms"] * 2)
    assert program.passing() == [0, 1]
    assert "follows the parameter k" in program.warnings[0]


def test_a_baseline_that_contradicts_the_reference_beside_the_time_is_wrong(tmp_path):
    table = WIDE_TIME + 'reference = ["echo", "plain sum=42 took 99 ms"]\n[[expect]]'
    outputs = "tuned sum=43 took 9 ms", "tuned sum=42 took 9 ms"
    assert printer(tmp_path, table, *outputs).passing() == [1]


def test_what_varies_is_remembered_for_the_next_night(tmp_path):
    scripts = [f"echo $0 >> {tmp_path}/log; echo pid $$ sum 42 took 9 ms"] * 2
    first = Printer(tmp_path, WIDE_TIME + "[[expect]]", scripts)
    assert first.passing() == [0, 1]
    (tmp_path / "log").unlink()
    assert Printer(tmp_path, first.table, scripts, first.stored).run(1).status == "ok"
    assert set((tmp_path / "log").read_text().split()) == {"1"}


@pytest.mark.parametrize(
    ("table", "stored", "right", "wrong"),
    [
        (WIDE_TIME + "[[expect]]", "(time)\n", "$$ sum=42 took 9 ms", "$$ sum=43 took 9 ms"),
        (expect(r"sum ([\d.]+)", "rtol = 1e-6"), "1.5", "sum 1.5e+03", "sum 1.5e+09"),
        (expect(r"sum (\d+)"), "42", "sum 42", "sum 42e3"),
    ],
)
def test_an_expected_result_of_the_first_release_is_completed(
    tmp_path, table, stored, right, wrong
):
    program = printer(tmp_path, table, right, right, wrong, stored=released(stored))
    assert [program.run(k).status for k in (2, 1, 0)] == ["wrong", "ok", "ok"]
    assert not program.warnings


def test_a_pass_that_rests_on_the_reading_of_a_comma_is_pointed_out(tmp_path):
    program = printer(tmp_path, "[[expect]]\nrtol = 1e-3", "v 100,200,300", "v 100,200,900")
    assert program.passing() == [0, 1]
    assert "If they separate several numbers" in program.warnings[0]


def test_times_that_the_first_release_misread_are_pointed_out(tmp_path):
    table = "time = { pattern = '([\\d.]+) s' }\n" + expect(r"sum (\d+)")
    program = printer(tmp_path, table, "sum 42 took 1.05e+03 s", stored=released("42"))
    assert program.run(0).samples[0].time_s == 1050
    assert "tune afresh" in program.warnings[0]
