import re

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from autotune.targets.backend import Rejection
from autotune.targets.command.measuring import Meter
from autotune.targets.command.output_tables import MeasureTable, TimeTable
from tests.formats.spellings import spelled_numbers, spelled_times

CARELESS = [r"took (\S+)", r"took \.?(\d+)", r"([\d.]+)", r".*(\d+)", r"took \D*(\d)", r"(\d+)"]


class Reader:
    def __init__(self, path):
        self.path, self.warnings = path, []
        self._meter = Meter({}, self.warnings.append)

    def seconds(self, pattern, text, unit="s"):
        self.path.write_text(text + "\n", encoding="utf-8")
        return self._meter.seconds(TimeTable(pattern=pattern, unit=unit), self.path)

    def measure(self, pattern, text):
        self.path.write_text(text + "\n", encoding="utf-8")
        return self._meter.measure("size", MeasureTable(pattern=pattern), self.path)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("printed") / "stdout"


@given(spelled_numbers, st.sampled_from(CARELESS), st.sampled_from(["", ".", ", then", " in all"]))
def test_a_number_is_read_whole_whichever_part_the_pattern_takes(path, spelled, pattern, end):
    reader = Reader(path)
    text = f"it took {spelled[0]}{end if spelled[0][-1] != '.' else ''}"
    if (pattern, end) != (r"([\d.]+)", "."):  # Its last match may be the full stop.
        assert reader.seconds(pattern, text) == spelled[1]
        assert reader.measure(pattern, text) == spelled[1]
        assert not reader.warnings


@given(spelled_times, st.sampled_from(CARELESS), st.sampled_from(["s", "ms"]))
def test_a_time_is_read_with_the_units_that_it_is_printed_in(path, spelled, pattern, unit):
    seconds = Reader(path).seconds(pattern, f"it took {spelled[0]} in all", unit)
    assert seconds == pytest.approx(spelled[1])


@pytest.mark.parametrize(
    ("pattern", "text", "seconds"),
    [
        (r"([\d.]+)elapsed", "0.01user 0.00system 1:01.50elapsed 99%CPU", 61.5),
        (r"real\s+(\d+)m([\d.]+)s", "real\t1m2.500s", 62.5),
        (r"([\d.]+)s", "real 1m2.5s", 62.5),
        (r"([\d.]+) (ms|s)", "took 250 ms", 0.25),
        (r"took (\d+)", "took \x1b[32m12.5\x1b[0m ms", 0.0125),
        (r"\[32m(\d+)", "took \x1b[32m12\x1b[0m", 12),
        (r"([\d.]+) s", "took 1 050.5 s", 1050.5),
        (r"([\d.]+) s", "run 1 250 s", 250),
        (r"([\d.]+)$", "gemm,128,530.25", 530.25),
        (r"\d+,([\d.]+)", "128,530.25", 530.25),
        (r"([\d.]+)$", "64,0.5", 0.5),
        (r"t (\d+)", "t 250 ms/op", 0.25),
        (r"avg (\d+)", "avg 5 min 3 max 7", 5),
        (r"min (\d+)", "runs 10 min 3 s max 7 s", 3),
        (r"([\d.]+) s", "pass-2.5 s", 2.5),
        (r"(\d+) s", "waiting...25 s", 25),
        (r"(\d+) s", "12:30:45 25 s", 25),
        (r"time:([\d.]+)", "time:12.5", 12.5),
        (r"Elapsed.*: \d+:([\d.]+)", "Elapsed (h:mm:ss or m:ss): 1:02.50", 62.5),
    ],
)
def test_only_what_belongs_to_the_time_is_read(path, pattern, text, seconds):
    reader = Reader(path)
    assert (reader.seconds(pattern, text), reader.warnings) == (pytest.approx(seconds), [])


@pytest.mark.parametrize(
    ("pattern", "text", "cause"),
    [
        (r"(\d+) s", "took 1,050 s", "it may be 1050 or 1.050"),
        (r"took (\S+)", "took nan", "not a finite number"),
        (r"took (\d+)", "took 1.#INF", "not a finite number"),
        (r"took (\d+)", "took 1e999", "not a finite number"),
        (r"([\d.]+) s", "took \N{MINUS SIGN}5 s", "a time of -5"),
        (r"took (\S+)", "took <0.01", "not exact"),
        (r"took (\d+)", "took 1.5k", "'1.5k' in stdout, which is not a number"),
        (r"took (.*)", "took 5 or 6", "not a number"),
        (r"(\d+) s", "took 1.2.3 s", "'1.2.3 s' in stdout, which is not a number"),
        (r"([\d.]+) s", "took 250 ms", "another unit"),
    ],
)
def test_a_time_that_cannot_be_read_names_the_cause(path, pattern, text, cause):
    with pytest.raises(Rejection, match=re.escape(cause)):
        Reader(path).seconds(pattern, text)


def test_an_earlier_line_does_not_pass_for_a_time_that_has_changed_its_unit(path):
    reader = Reader(path)
    assert reader.seconds(r"([\d.]+) ms", "setup 5 ms\ntotal 900 ms", "ms") == 0.9
    with pytest.raises(Rejection, match=r"'1\.2 s' in stdout, which has another unit"):
        reader.seconds(r"([\d.]+) ms", "setup 5 ms\ntotal 1.2 s", "ms")
    assert "Leave the unit out of the pattern" in reader.warnings[0]


def test_a_unit_that_contradicts_the_pattern_is_pointed_out(path):
    reader = Reader(path)
    assert reader.seconds(r"took (\d+) ms", "took 5 ms") == 5
    assert "Correct `unit`" in reader.warnings[0]


def test_a_measure_keeps_the_unit_of_the_first_run(path):
    reader = Reader(path)
    sizes = [reader.measure(r"size (\d+)", f"size {text}") for text in ("900 MiB", "1.5 GiB")]
    assert sizes == [900, 1536]
    assert "(MiB)" in reader.warnings[0]


@pytest.mark.parametrize(
    ("first", "later", "seconds"),
    [("0,812", "1,050", 1.05), ("812.5", "1,050", 1050), ("1.234.567", "987.654", 987654)],
)
def test_an_earlier_run_shows_which_mark_is_the_decimal_one(path, first, later, seconds):
    reader = Reader(path)
    reader.seconds(r"took (\d+)", f"took {first}")
    assert reader.seconds(r"took (\d+)", f"took {later}") == seconds


@given(spelled_numbers, st.sampled_from([r"(\d+)", r"([\d.]+)", r"([0-9]+\.[0-9]+)"]))
def test_a_spelling_that_the_pattern_does_not_match_is_still_read(path, spelled, group):
    assume(not any(map(str.isspace, spelled[0])))
    assert Reader(path).seconds(f"took {group} s", f"took {spelled[0]} s") == spelled[1]


def test_an_earlier_line_does_not_pass_for_a_time_in_another_spelling(path):
    reader = Reader(path)
    assert reader.seconds(r"(\d+\.\d+) s", "setup 0.5 s\ntotal 900.0 s") == 900
    assert reader.seconds(r"(\d+\.\d+) s", "setup 0.5 s\ntotal 1e+03 s") == 1000
