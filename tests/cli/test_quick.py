import os
import shlex
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autotune.api.loading import load_study
from autotune.api.options import Options
from autotune.api.quick import advice
from autotune.api.quick.line import Line, read_parameters
from autotune.api.quick.placeholders import Placeholders
from autotune.api.quick.study import prepare
from autotune.api.running import run_study
from autotune.errors import AutotuneError, RunError
from autotune.model import spell
from autotune.study.template import Template
from autotune.targets.capabilities import Messages


@pytest.fixture(autouse=True)
def _own_state_folder(project, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


def line_of(command, *parameters, **flags):
    return Line(shlex.split(command), read_parameters(parameters or ["n=1,2"]), **flags)


def study_of(command, *parameters, save=None, **flags):
    with advice.naming_flags():
        return prepare(line_of(command, *parameters, **flags), None, save, None)[0]


def table_of(command, *parameters, **flags):
    return study_of(command, *parameters, **flags).data["command"]


def test_a_line_is_checked_confirmed_resumed_and_saved(project):
    project.write("in.txt", "some text")
    project.script("""
        echo "$1" >> "$HERE/runs.log"
        cat - in.txt && rm in.txt
        [ "$1" = 1 ] && echo oops || true
    """)
    flags = ["-p", "n=3,2,1", "--objective", "n", "--file", "in.txt", "--time", "60"]
    with (project.path / "in.txt").open() as stdin:
        done = project.autotune("quick", *flags, "--", "./app", "{n}", stdin=stdin)
    assert done.stdout.startswith("Winner: n=2, 1.50 times as good as the baseline")
    assert "  Use       ./app 2 < in.txt\n" in done.stdout
    assert "give --check" in done.stdout
    assert sorted(os.listdir(project.path)) == ["app", "in.txt", "runs.log"]  # noqa: PTH208
    hinted = shlex.split(done.stdout.splitlines()[-1].split("`")[1])
    assert [trial["status"] for trial in project.json(*hinted[1:])] == ["ok", "ok", "wrong"]

    wrong_runs = project.lines("runs.log").count("1")
    flags += ["--json", "--stdin", "in.txt", "--save", "s.toml", "--export", "line.txt"]
    assert '"config": {"n": 2}' in project.autotune("quick", *flags, "./app {n}").stdout
    assert project.lines("runs.log").count("1") == wrong_runs
    assert project.lines("line.txt") == ["./app 2 < in.txt"]


def test_quick_takes_every_flag_of_run():
    from typer.main import get_command

    from autotune.cli import app

    flags = {
        name: {flag for option in command.params for flag in option.opts if flag.startswith("-")}
        for name, command in get_command(app).commands.items()
    }
    assert flags["run"] < flags["quick"]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("3,2,1", [3, 2, 1]),
        ("-1, 0.5, true", [-1, 0.5, True]),
        ("007,1.10,1e3,0x10,+1,True,nan", ["007", "1.10", "1e3", "0x10", "+1", "True", "nan"]),
        (",-O2,a\\,b,x=y,../in", ["", "-O2", "a,b", "x=y", "../in"]),
        ("3,1..4", [3, 1, 2, 4]),
        ("3..1", [3, 2, 1]),
        ("0..0.3:0.1", [0.0, 0.1, 0.2, 0.3]),
        ("auto,1..9:x2", ["auto", 1, 2, 4, 8]),
    ],
)
def test_values_are_numbers_where_that_changes_no_text(text, values):
    assert repr(read_parameters([f"n={text}"])["n"]) == repr(values)


@given(st.text("0123456789.+-ex_truE", max_size=24).filter(lambda text: ".." not in text))
def test_a_program_gets_a_value_as_it_was_typed(text):
    assert [spell(value) for value in read_parameters([f"n={text}"])["n"]] == [text]


@given(st.lists(st.sampled_from(["{", "}", "{n}", "{print}", "${HOME}", "{}", '"a":', " "])))
def test_only_the_braces_of_a_parameter_are_filled_in(pieces):
    placeholders, text = Placeholders({"n": [7]}), "".join(pieces)
    template = Template(placeholders.template(placeholders.mark(text)))
    assert template({"n": 7}) == text.replace("{n}", "7")


@pytest.mark.parametrize(
    ("command", "values", "program", "env"),
    [
        ("'echo -n {2 ** n} \"a b\"'", "n=1,2", ["echo", "-n", "{2 ** n}", "a b"], None),
        ("A={n} B=x env", "n=1,2", ["env"], {"A": "{n}", "B": "x"}),
        ("'echo {n} | wc'", "n=1,2", ["sh", "-c", "echo {n} | wc"], None),
        ("'echo {n}'", "n=-a -b,-c", ["sh", "-c", "echo {n}"], None),
        ("\"sed 's/ ../{n}/' | wc\"", "n=1,2", ["sh", "-c", "sed 's/ ../{n}/' | wc"], None),
        ("grep '>' {n}", "n=1,2", ["grep", ">", "{n}"], None),
        ("cc {flags}", "flags=-O2,-O3", ["cc", "{(flags)}"], None),
    ],
)
def test_a_shell_reads_only_a_quoted_command_that_needs_one(command, values, program, env):
    table = table_of(command, values)
    assert (table["program"], table.get("env")) == (program, env)


@pytest.mark.parametrize(
    ("command", "flags", "copied"),
    [
        ("gzip -{n} a.txt", {}, ["a.txt"]),
        ("cat {n} --in=a.txt -fb.txt ./src/c.txt src", {}, ["a.txt", "b.txt", "src"]),
        ("'cat {n} *.txt < \"src/c.txt\" > b.txt'", {}, ["a.txt", "src/c.txt"]),
        ("sort {n} -o b.txt a.txt", {}, ["a.txt"]),
        ("cp {n} a.txt b.txt", {"output": "b.txt"}, ["a.txt"]),
        ("python3 -B run.py {n} a.txt", {}, ["a.txt"]),
        ("jq {n} . a.txt", {}, ["a.txt"]),
        ("cat {n}", {"check": "cmp - a.txt", "files": ["src"]}, ["a.txt", "src"]),
        ("grep -r {n} .", {}, ["Makefile", "a.txt", "b.txt", "run.py", "src"]),
        ("make -j{n}", {"output": "b.txt"}, ["Makefile", "a.txt", "run.py", "src"]),
    ],
)
def test_each_run_gets_the_inputs_that_the_line_names(project, command, flags, copied):
    for name in ("a.txt", "b.txt", "src/c.txt", "run.py", "Makefile", ".git/HEAD"):
        project.write(name, "text")
    assert table_of(command, **flags)["files"] == {name: name for name in copied}


def test_a_path_above_the_folder_is_given_in_full(project, monkeypatch):
    project.write("in put.txt", "text\n")
    monkeypatch.chdir(project.write("sub/empty", "").parent)
    for command in ("head -{n} '../in put.txt'", "'cat \"../in put.txt\" | head -{n}'"):
        words = [Template(word)({"n": 1}) for word in table_of(command)["program"]]
        assert subprocess.check_output(words, cwd="/") == b"text\n"


@pytest.mark.parametrize(
    ("command", "values", "flags", "message"),
    [
        ("gzip -{levl}", "level=1,2", {}, "did you mean {level}"),
        ("gzip -{level} -{Level}", "level=1,2", {}, "did you mean {level}"),
        ("echo", "n=1,2", {}, "-p n: is not in the command"),
        ("n=2 n=3 echo {n}", "n=1", {}, "by commas"),
        ("echo {n}", "n", {}, "as one word"),
        ("echo {a-b}", "a-b=1,2", {}, "a name has only"),
        ("echo {n}", "n=1K..8K", {}, "is not a range"),
        ("echo {n}", "n=01..10", {}, "leading zeros"),
        ("echo {n}", "n=10..1:4", {}, "do not lead from 10 to 1"),
        ("'echo \"{n}'", "n=1,2", {}, "quote is not closed"),
        ("A={n}", "n=1,2", {}, "there is no command"),
        ("echo {n}", "n=1,2", {"limits": ["sise < 9"]}, "--limit: .*did you mean `size`"),
        ("echo {n}", "n=1,2", {"output": "/tmp/out"}, "--output /tmp/out"),
        ("echo {n}", "n=1,2", {"stdin": "none"}, "--stdin none: there is no such file"),
        ("echo {n} old", "n=1,2", {"output": "old/out"}, "left from an earlier run"),
        ("echo {n}", "n=1,2", {"save": Path("notes.txt")}, "ends in .toml"),
        ("echo {n} caf\udce9", "n=1,2", {"save": Path("s.toml")}, "is UTF-8"),
    ],
)
def test_a_mistake_is_named_by_its_flag(project, command, values, flags, message):
    project.write("old/out", "")
    with pytest.raises(AutotuneError, match=message):
        study_of(command, values, **flags)


@pytest.mark.parametrize(
    ("check", "text", "passes"),
    [
        ("gzip -d", b"same", True),
        ("gzip -d", b"other", False),
        ("gzip -dc 'out.gz'", b"same", True),
        ("gzip -dc ./out.gz", b"other", False),
        ("gzip -d | awk '{print}'", b"other", False),
        ("false", b"same", False),
    ],
)
def test_a_check_must_print_what_it_does_for_the_baseline(project, check, text, passes):
    for name, level, content in (("out.gz", "-1", text), ("base.gz", "-9", b"same")):
        Path(name).write_bytes(subprocess.check_output(["gzip", level], input=content))
    (expect,) = table_of("echo {n}", output="out.gz", check=check)["expect"]
    files = {"actual": "out.gz", "expected": "base.gz"}
    words = [Template(word)(files) for word in expect["compare"]]
    assert (subprocess.run(words, capture_output=True).returncode == 0) is passes


@pytest.mark.parametrize(
    ("tool", "check", "warns"),
    [
        ("gzip", "gzip -t", True),
        ("gzip", "/usr/bin/gzip -qt -", True),
        ("zstd", "zstd --test", True),
        ("gzip", "gzip -d", False),
        ("zstd", "zstd -d --format=zstd", False),
        ("gzip", "gzip -t && gzip -d < $1 | cmp - data", False),
        ("head", "sort -t ,", False),
    ],
)
def test_a_check_that_passes_any_valid_archive_is_pointed_out(project, tool, check, warns):
    project.write("data", "some text\n")
    flags = ("-p", "n=1,2", "--trials", "1", "--no-confirm", "--check", check, "--stdin", "data")
    printed = project.autotune("quick", *flags, "--", tool, "-{n}").stdout
    assert "1 ok" in printed
    assert (f"unpack the archive with `{tool} -d`" in printed) == warns


def test_a_file_that_the_shell_writes_is_the_output():
    assert table_of("'head -{n} -2 > out 2> log'")["expect"] == [{"from": "out"}]
    assert table_of("'head -{n} > /dev/null 2>&1'")["expect"] == [{"from": "stdout"}]
    assert list(table_of("echo {size}", "size=1,2")["measure"]) == ["output_size"]


def test_more_values_or_a_limit_keep_the_database_and_another_command_does_not():
    database = study_of("echo {n}").database
    assert study_of("'echo {n}'", "n=1..9", limits=["size < 9"]).database == database
    assert study_of("echo -n {n}").database != database


def test_a_saved_study_is_the_lines_own_and_finds_its_files_from_anywhere(project):
    project.write("in {x}.txt", "text")
    project.script("true")
    typed = ("./app {v} {n} 'in {x}.txt' '\"{}\\'", "v=007,1.0,true,", "n=1..3")
    assert repr(study_of(*typed, save=Path("s.toml")).data) == repr(study_of(*typed).data)
    project.edit("s.toml", "# Written", "# Mine. Written")
    study_of(*typed, save=Path("s.toml"))
    assert project.lines("s.toml")[0].startswith("# Mine")
    study_of(*typed, save=Path("far/s.toml"))
    far = load_study("far/s.toml")
    named = {path for _, _, path in far.spec.target_table.named_files(far.folder, {})}
    assert named == {project.path / "app", project.path / "in {x}.txt"}


@pytest.mark.parametrize(
    ("command", "failure", "ending"),
    [
        ("sort {n} '>' out", ": no file\n--- stderr\ncannot read: '>'", "one pair of quotes."),
        ("sort {n} --time=5s", ": no\n--- stderr\nbad option '--time=5s'", "before the `--`."),
        ("gzip -{n}", ": no\n--- stderr\nTry `gzip --help'", "they are the baseline."),
        ("grep '>' {n} --time", ": no\n--- stderr\nno data", "`--file .`"),
        ("grep -m{n} word", "", "`; true`. A run has only"),
    ],
)
def test_the_advice_on_a_failing_baseline_follows_the_programs_message(command, failure, ending):
    text = f"n=1 is crashed: exited with status 2{failure}\n{Messages().wrong_baseline}"
    with pytest.raises(RunError) as raised, advice.advising(line_of(command), study_of(command)):
        raise RunError(text)
    assert ending in str(raised.value)
    assert ("--file" in str(raised.value)) is command.startswith("grep")


@pytest.mark.parametrize(
    ("body", "hint"), [("cat data.txt", "--file data.txt"), ("echo $$", "give --check")]
)
def test_a_failing_baseline_points_to_the_flag_that_mends_it(project, body, hint):
    project.write("data.txt", "text")
    project.script(body)
    study = study_of("./app {n}")
    with pytest.raises(RunError, match=hint), advice.advising(line_of("./app {n}"), study):
        run_study(study, Options())


def test_a_long_range_is_saved_as_a_range(project):
    typed = ("echo {a} {b} {c}", "a=1024,1..2000", "b=100..0:5", "c=0,2..12")
    study = study_of(*typed, save=Path("s.toml"))
    assert project.lines("s.toml")[3:5] == [
        "a = {min = 1, max = 2000}",
        "b = {min = 0, max = 100, step = 5}",
    ]
    assert study.data["parameters"]["c"] == [0, *range(2, 13)]
    assert study.data["baseline"] == {"a": 1024, "b": 100, "c": 0}


@pytest.mark.parametrize(
    ("values", "warns"), [("1-9", True), ("10M 1G", True), ("1-9,1-4", False), ("-O2", False)]
)
def test_a_list_that_is_read_as_one_value_is_pointed_out(values, warns):
    _, notes = prepare(line_of("echo {n}", f"n={values}"), None, None, None)
    assert any(f"only one value, `{values}`" in note for note in notes) is warns


def test_no_remark_names_a_key_of_a_study_file(project):
    project.script('echo "$1" > out.txt')
    done = project.autotune("quick", "-p", "n=1,2", "--trials", "1", "--no-confirm", "./app {n}")
    for text in (done.stdout, done.stderr):
        assert "give --output out.txt" in text
        assert "from =" not in text


def test_a_programs_own_option_points_to_the_missing_dashes():
    from typer.testing import CliRunner

    from autotune.cli import app

    done = CliRunner().invoke(app, ["quick", "-p", "n=1,2", "gzip", "-c", "-{n}"])
    assert done.exit_code == 2
    assert "put `--` before the program" in done.output
