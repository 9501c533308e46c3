import json

import pytest

import autotune
from autotune.formats.cache import cache_text
from autotune.formats.recording import read_recording
from autotune.formats.t4 import t4_text
from autotune.model import Status
from tests.report.studies import dataset, replay_study


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    return autotune.run(replay_study(folder)), read_recording(folder / "recording.json")


@pytest.mark.parametrize("format", ["t4", "kernel-tuner"])
def test_a_replay_of_the_export_has_the_same_statuses_times_and_winner(tuned, format, tmp_path):
    result, original = tuned
    result.export(tmp_path / "out.json", format=format)
    entries = read_recording(tmp_path / "out.json").entries
    assert entries.keys() == original.entries.keys()
    for config, entry in entries.items():
        assert entry.status == original.entries[config].status
        assert (entry.time_s or 0) == pytest.approx(original.entries[config].time_s or 0, rel=0.002)
    (tmp_path / "again.toml").write_text('[replay]\nfile = "out.json"')
    assert autotune.run(tmp_path / "again.toml").config == result.config


def test_t4_has_a_word_of_its_schema_for_each_status():
    statuses = list(Status)
    trials = dataset({"x": range(7)}, lambda x: statuses[x] if x else 0.002)
    results = json.loads(t4_text(trials, {1: [0.002, 0.003], 2: [0.001]}))["results"]
    words = ["correct", "correctness", "compile", "runtime", "runtime", "timeout", "timeout"]
    assert [result["invalidity"] for result in results] == words
    assert [result["correctness"] for result in results] == [1, 0, 0, 0, 0, 0, 0]
    assert results[0]["measurements"] == [{"name": "time", "value": 2.0, "unit": "ms"}]
    assert [result["times"]["runtimes"] for result in results[:2]] == [[2.0, 3.0], []]


def test_a_trial_over_a_limit_cannot_win_in_the_export(tmp_path):
    study = replay_study(tmp_path, {"x": [1, 2]}, lambda x: x, '[limits]\nslow = "time_s > 1.5"')
    result = autotune.run(study)
    results = json.loads(result.export(format="t4"))["results"]
    kinds = {r["configuration"]["x"]: r["invalidity"] for r in results}
    assert kinds == {1: "constraints", 2: "correct"}
    assert json.loads(result.export(format="kernel-tuner"))["cache"]["1"]["time"] == "InvalidConfig"


def test_the_cache_is_keyed_and_closed_as_kernel_tuner_needs():
    trials = dataset({"b": [True], "a": [0.5, 2]}, lambda b, a: Status.WRONG if a == 2 else 0.001)
    text = cache_text(trials, {1: [0.001]})
    assert text.strip().endswith("}\n}")
    lines = json.loads(text)["cache"]
    assert {key: line["time"] for key, line in lines.items()} == {
        "True,0.5": 1.0,
        "True,2": "RuntimeFailedConfig",
    }


@pytest.mark.parametrize(
    ("parameters", "message"),
    [({"time": [1]}, "its own `time`"), ({"a": ["1,2", "1"], "b": ["3", "2,3"]}, "share one key")],
)
def test_what_a_cache_cannot_hold_is_refused(parameters, message):
    with pytest.raises(autotune.AutotuneError, match=message):
        cache_text(dataset(parameters, lambda **_: 1.0), {})


OPEN_CACHE = (
    '{\n"tune_params_keys": ["x"],\n"cache": {\n"1": {"x": 1, "time": 2.0},\n'
    '"2": {"x": 2, "time": 1.25, "clocks": {"core": 1}}'
)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("end", ["", "\n", ",", ",\n", "}", "}\n}", "}}", ',\n"3": {"x": 3, "ti'])
def test_a_cache_is_read_however_far_it_was_closed(end, line_end, tmp_path):
    (tmp_path / "cache.json").write_text(OPEN_CACHE + end, newline=line_end)
    entries = read_recording(tmp_path / "cache.json").entries
    assert {config["x"]: entry.time_s for config, entry in entries.items()} == {1: 2e-3, 2: 1.25e-3}


def test_a_line_that_was_cut_short_gives_no_time(tmp_path):
    for length in range(OPEN_CACHE.index('"2"'), len(OPEN_CACHE)):
        (tmp_path / "cache.json").write_text(OPEN_CACHE[:length])
        assert read_recording(tmp_path / "cache.json").parameters == {"x": [1]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (OPEN_CACHE.partition('\n"1"')[0], "must hold configurations"),
        (OPEN_CACHE.replace("2.0}", "2.0]"), "line 4"),
    ],
)
def test_a_cache_that_is_empty_or_damaged_is_refused(text, cause, tmp_path):
    (tmp_path / "cache.json").write_text(text)
    with pytest.raises(autotune.AutotuneError, match=cause):
        read_recording(tmp_path / "cache.json")


@pytest.mark.parametrize(
    ("unit", "unit_s"),
    [("nanoseconds", 1e-9), ("microseconds", 1e-6), ("milliseconds", 1e-3), ("seconds", 1)],
)
@pytest.mark.parametrize("block", [32, "32"])
def test_ktt_gives_the_unit_for_the_whole_file_and_may_quote_values(unit, unit_s, block, tmp_path):
    def result(unroll, invalidity, time):
        return {
            "configuration": {"block": block, "unroll": type(block)(unroll)},
            "correctness": 1,  # KTT writes this for whatever did not give a wrong answer.
            "invalidity": invalidity,
            "measurements": [{"name": "time", "unit": "", "value": time}],
            "times": {"compilation_time": 900.5, "runtimes": [time]},
        }

    results = [result(1, "correct", 89.5), result(2, "compile", 1.8e10)]
    text = json.dumps({"metadata": {"timeunit": unit}, "results": results})
    (tmp_path / "ktt.json").write_text(text)
    recording = read_recording(tmp_path / "ktt.json")
    right, failed = recording.entries.values()
    assert recording.parameters == {"block": [32], "unroll": [1, 2]}
    assert (right.time_s, *right.samples_s) == pytest.approx([89.5 * unit_s] * 2)
    assert failed.status is Status.BUILD_FAILED
