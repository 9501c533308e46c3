import json
import re

import pytest

import autotune
from autotune.api.loading import load_study
from autotune.errors import StudyError
from autotune.formats.benchlog import FlagReader, read_log
from autotune.formats.recording import read_recording
from autotune.formats.t1.space import read_space
from autotune.model import Status
from autotune.study.case import Case
from autotune.study.expression import Expression
from autotune.study.template import Flag
from autotune.targets.host import host_device


def case(project, values, rule, when="true"):
    text = f"""
        parameters.mode = {json.dumps(values)}
        constraints.rule = {json.dumps(rule)}
        [command]
        program = ["true", "{{mode}}"]
        flags = [{{ text = "-x", when = {json.dumps(when)} }}]
        expect = [{{ equals = "" }}]
    """
    return Case(load_study(project.write("study.toml", text)), host_device(), {})


def t4(path, rows, unit="microseconds", **fields):
    results = [
        {"configuration": {"x": x}, "measurements": [{"name": "time", "value": time}], **fields}
        for x, time in rows
    ]
    path.write_text(json.dumps({"metadata": {"timeunit": unit}, "results": results}))
    return path


@pytest.mark.parametrize(
    ("values", "rule"),
    [
        (["1", "2"], "mode == 1"),
        (["1", "2"], "mode not in [2, 3]"),
        (["1", "2"], "mode != 4 // 2"),
        (["auto", 1, 2], "mode != '2'"),
        ([0.5, 1.5], "'0.50' != mode"),
        ([True, False], "mode == 'true'"),
        (["64", "128"], "mode <= '64'"),
        (["64", "128"], "max(mode, '64') == mode"),
    ],
)
def test_a_number_in_quotes_is_not_silently_compared(project, values, rule):
    with pytest.raises(StudyError, match="quotes"):
        assert case(project, values, rule).space.count


def test_a_flag_that_compares_text_with_a_number_is_refused_before_any_run(project):
    with pytest.raises(StudyError, match=re.escape('compares the text "2" with the number 2')):
        case(project, ["1", "2"], "true", when="mode == 2")


@pytest.mark.parametrize(
    ("rule", "valid"),
    [("mode != 1", 2), ("mode in ['auto', 2]", 2), ("mode == 'auto' or mode < 2", 2)],
)
def test_a_parameter_may_mix_text_and_numbers(project, rule, valid):
    mixed = case(project, ["auto", 1, 2], rule)
    assert (mixed.space.count.valid, mixed.warnings) == (valid, [])


def test_words_that_can_never_equal_a_number_are_pointed_out(project):
    assert "compares text with a number" in case(project, ["on", "off"], "mode != 0").warnings[0]
    assert Expression("mode != 0")({"mode": "on"}) is True


@pytest.mark.parametrize(
    ("quoted", "values"),
    [
        (["128", "64", "auto"], [64, 128, "auto"]),
        (["0.500000", "-1"], [-1, 0.5]),
        (["true", "false"], [False, True]),
        (["1.1", "1.10"], ["1.1", "1.10"]),
        (["007", "010"], ["007", "010"]),
    ],
)
def test_a_recording_has_numbers_unless_their_spelling_matters(tmp_path, quoted, values):
    recording = read_recording(t4(tmp_path / "r.json", [(x, 1) for x in quoted]))
    assert json.dumps(recording.parameters["x"]) == json.dumps(values)


@pytest.mark.parametrize(
    ("rule", "winner"), [("x != 128", 64), ("x <= 32", 32), ("x != '128'", "64")]
)
def test_a_replay_keeps_a_constraint_on_quoted_values(project, rule, winner):
    t4(project.path / "r.json", [("32", 90), ("64", "6.0e1"), ("128", 40)])
    study = project.write("study.toml", f'replay.file = "r.json"\nconstraints.rule = "{rule}"')
    assert autotune.run(study, confirm=False).config == {"x": winner}


@pytest.mark.parametrize(
    ("time", "unit", "seconds"),
    [
        ("1,050.5", "ms", 1.0505),
        (5, "Nanoseconds", 5e-9),
        ("2 s", "ms", 2),
        (3, "miliseconds", 3e-3),
    ],
)
def test_a_recorded_time_is_read_with_its_unit(tmp_path, time, unit, seconds):
    [entry] = read_recording(t4(tmp_path / "r.json", [(1, time)], unit)).entries.values()
    assert entry.time_s == pytest.approx(seconds)


@pytest.mark.parametrize(
    ("time", "unit", "cause"), [("1,050", "ms", "ambiguous"), (1, "ticks", "unit")]
)
def test_a_recorded_time_that_cannot_be_read_names_the_cause(tmp_path, time, unit, cause):
    with pytest.raises(StudyError, match=cause):
        read_recording(t4(tmp_path / "r.json", [(1, time)], unit))


def test_a_quoted_zero_for_correctness_marks_a_wrong_answer(tmp_path):
    [entry] = read_recording(t4(tmp_path / "r.json", [(1, 1)], correctness="0")).entries.values()
    assert entry.status is Status.WRONG


def test_a_t1_file_may_quote_its_numbers():
    parameter = {"Name": "x", "Type": "int", "Values": ["16", "32", "64"], "Default": "32"}
    table = {"TuningParameters": [parameter], "Conditions": [{"Expression": "x != 64"}]}
    read = read_space(table, [])
    assert (read.parameters, read.defaults) == ({"x": (16, 32, 64)}, {"x": 32})
    assert read.space.count.valid == 2


@pytest.mark.parametrize(
    ("times", "seconds"),
    [
        (["1.05e+03 secs", "950 ms", "1m2.5s", "1 050,5 secs"], [1050, 0.95, 62.5, 1050.5]),
        (["1,050 secs", "12,5 secs"], [1.05, 12.5]),
        (["1,050 secs", "1,200.5 secs"], [1050, 1200.5]),
        (["1,050 secs", "12,250 secs"], [1.05, 12.25]),
        (["1,050 secs", "950 secs"], [950]),
    ],
)
def test_a_log_is_read_in_any_spelling_and_an_ambiguous_time_is_skipped(times, seconds):
    reader = FlagReader([Flag.parse("-x {x}")], {"x": [1]}, {}, {})
    log = read_log("\n".join(f"-x 1 : Elapsed {time}" for time in times), reader)
    assert [run.time_s for run in log.runs] == seconds
    assert all("comma" in reason for reason in log.skipped)
