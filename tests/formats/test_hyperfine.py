import json

import pytest

from autotune.api.importing import import_log
from autotune.api.loading import load_study
from autotune.errors import StudyError
from autotune.formats.command_reader import CommandReader, Wording
from autotune.model import Config
from autotune.study.template import Template

STUDY = """
    [parameters]
    level = { min = 0, max = 9 }
    threads = [1, 2, 4]
    extreme = [false, true]
    arenas = [1, 8]
    [baseline]
    level = 6
    threads = 1
    extreme = false
    arenas = 8
    [problem]
    size = 100
    [command]
    program = ["echo", "-T", "{threads}", "-k", "{flags}", "in"]
    flags = ["-{level}", { text = "-e", when = "extreme" }]
    env = { ARENAS = "{arenas}" }
    files = { in = "my data.bin" }
"""
BASELINE = {"level": 6, "threads": 1, "extreme": False, "arenas": 8}


@pytest.fixture
def imported(project):
    project.write("my data.bin", "")
    study = load_study(project.write("study.toml", STUDY), None)

    def read(*results, text=None):
        text = text or json.dumps({"results": [{"times": [1.5]} | one for one in results]})
        return import_log(study, project.write("h.json", "\ufeff" + text))[0]

    return read


@pytest.mark.parametrize(
    ("command", "parameters", "values"),
    [
        ("echo -T 2 -k -3 in", None, {"threads": 2, "level": 3}),
        ("/bin/echo -e -T 4 'a/my data.bin' > /dev/null 2>&1", {}, {"threads": 4, "extreme": True}),
        ("env ARENAS=1 C:\\bin\\echo.exe -9", None, {"arenas": 1, "level": 9}),
        ("echo -T 2 in", {"t": "2"}, {"threads": 2}),
        ("echo -T 4 -e", {"threads": "2", "extreme": "-e"}, {"threads": 4, "extreme": True}),
        ("a name", {"Level": "1", "extreme": "true", "size": "100"}, {"level": 1, "extreme": True}),
        ("echo in", {"arenas": {"value": "1"}}, {"arenas": 1}),
    ],
)
def test_a_command_is_read_by_its_words_or_its_parameters(imported, command, parameters, values):
    log = imported({"command": command, "parameters": parameters})
    assert [run.config for run in log.runs] == [Config(BASELINE | values)]


@pytest.mark.parametrize("command", ["app 3 1 <in", "sh -c 'app 3 1 < in'"])
def test_bare_values_are_read_in_their_order_also_through_a_shell(command):
    wording = Wording([*map(Template, ["sh", "-c", "./app {a} {b} < in"])], [], {}, {})
    reader = CommandReader(wording, {"a": [1, 3], "b": [1, 3]}, {}, {})
    assert reader.spelled(command, {}) == {"a": 3, "b": 1}


def test_what_the_study_would_not_run_is_skipped_with_the_reason(imported):
    log = imported(
        {"command": "echo -1", "parameters": {"level": "1"}},
        {"command": "zstd -1", "parameters": {"level": "1"}},
        {"command": "gzip -1"},
        {"command": "echo --fast"},
        {"command": "echo other.bin"},
        {"command": "OTHER=1 echo"},
        {"command": "echo", "parameters": {"size": "5"}},
        {"command": "a name", "parameters": {"level": "1", "compiler": "gcc"}},
        {"command": "echo -2", "times": [0.0]},
    )
    assert len(log.runs) == 1
    reasons = {number: reason for reason, numbers in log.skipped.items() for number in numbers}
    causes = ["`zstd`", "`gzip`", "`--fast`", "`other.bin`", "`OTHER`", "size = 5", "`compiler`"]
    assert all(cause in reasons[n] for n, cause in enumerate([*causes, "above zero"], 2))


def test_every_run_is_taken_and_a_failed_one_is_wrong(imported):
    first = {"times": [1, 2, 1], "exit_codes": [0, None, 3], "user": 0.5, "system": 0.25}
    time = {"value": 4.0, "unit": "second"}
    second = {"times": None, "measurements": [{"time_wall_clock": time, "exit_code": 0}]}
    log = imported({"command": "echo -1"} | first, {"command": "echo -2"} | second)
    assert [(run.time_s, run.cpu_s, run.wrong) for run in log.runs] == [
        (1, 0.75, False),
        (2, 0.75, True),
        (1, 0.75, True),
        (4, None, False),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"results": [{"command": "echo", ', "Invalid JSON"),
        ('// my runs\n{"results": []}', "Invalid JSON"),
        ('{"benchmarks": []}', "results"),
        ('{"results": [{"command": "echo", "times": [-1]}]}', r"results\[0\].times\[0\]"),
    ],
)
def test_other_json_is_refused_with_the_cause(imported, text, cause):
    with pytest.raises(StudyError, match=f"hyperfine --export-json.*{cause}"):
        imported(text=text)
