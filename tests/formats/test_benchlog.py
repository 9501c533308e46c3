import pytest

from autotune.formats.benchlog import LoggedRun, read_log
from autotune.formats.flag_reader import FlagReader
from autotune.model import Config
from autotune.study.expression import Expression
from autotune.study.template import Flag

FLAGS = [
    *map(Flag.parse, ["-mode fast", "-block {block}", "-tune 1 {x} 1", "-tune 2 {y * 2}"]),
    Flag.parse("-hp", Expression("hp")),
]
PARAMETERS = {"block": [64, 128], "x": [8, 16], "y": [1, 2], "hp": [False, True]}
BASELINE = {"block": 64, "x": 8, "y": 1, "hp": False}
READER = FlagReader(FLAGS, PARAMETERS, BASELINE, {})
RUN = LoggedRun(Config({"block": 128, "x": 8, "y": 2, "hp": True}), 1010.5, 13.25)


@pytest.mark.parametrize(
    "line",
    [
        "-mode fast -block 128 -hp -tune 2 4 : Elapsed 1010.5 secs CPU 13.25 secs",
        "\x1b[32m-block 128 -hp -tune 2 4 : Elapsed 1010.5 secs CPU 13.25 secs\x1b[0m",
        "-tune 2 4  -hp -block 128: Elapsed 1010,5 secs CPU 13,25 secs <- fastest, #1",
        "> ap.exe -block\u00a0128 -hp -tune 2 4 : Elapsed 1,010.5 secs, CPU 13.25 secs",
    ],
)
def test_a_line_is_read_back_through_the_flags(line):
    assert read_log(line, READER).runs == [RUN]


def test_what_is_skipped_is_counted_with_its_reason():
    text = """\
        -block 128 : Elapsed 5 secs CPU 1 secs
        -block 128 : Elapsed 5 secs CPU 1 secs - wrong 0/0 result
        ..........Elapsed 5,5 secs CPU 1 secs (average)

        -mode slow : Elapsed 6 secs CPU 1 secs
        I think that settles it.
    """
    log = read_log(text, READER)
    assert log.runs == [LoggedRun(Config(BASELINE | {"block": 128}), 5, 1, wrong=True)]
    assert {reason[:20]: lines for reason, lines in log.skipped.items()} == {
        "the same run quoted ": [2],
        "an average, or a tim": [3],
        "`-mode slow` is not ": [5],
        "not of the form `fla": [6],
    }


def test_a_missing_switch_was_off_even_if_the_baseline_has_it():
    reader = FlagReader(FLAGS, PARAMETERS, BASELINE | {"hp": True}, {})
    assert read_log("-block 64 : Elapsed 5 secs", reader).runs[0].config["hp"] is False


class Counted(list):
    """Counts how often it is gone through."""

    passes = 0

    def __iter__(self):
        self.passes += 1
        return super().__iter__()


def test_a_long_list_of_values_is_indexed_once_and_read_to_its_end():
    values = Counted(range(1, 12_001))
    flags = [Flag.parse("-a {a}"), Flag.parse("-b {b * 2}")]
    reader = FlagReader(flags, {"a": values, "b": values}, {}, {})
    passes = values.passes
    for n in range(11_950, 12_001):
        assert reader.read(["-a", f"{n}.0", "-b", str(2 * n)]) == Config({"a": n, "b": n})
    assert values.passes == passes


def test_a_missing_word_was_the_empty_value():
    reader = FlagReader([Flag.parse("{opt}")], {"opt": ["-x", ""]}, {"opt": "-x"}, {})
    assert reader.read([]) == Config({"opt": ""})
