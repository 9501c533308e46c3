"""Empty values, and the files and folders that a command's words name."""

import os
import subprocess
from pathlib import Path

import pytest

import autotune
from autotune.errors import StudyError
from autotune.model import Config
from autotune.targets.command import folders
from autotune.targets.command.argv import Commands
from autotune.targets.reads import programs
from autotune.targets.registry import read_spec, target_of
from tests.targets.programs import Bench
from tests.targets.test_command_files import needs_watch, own

ANSWER = "expect = [{ equals = 42 }]\n"


@pytest.mark.parametrize(
    ("values", "command", "wanted", "is_pointed_out"),
    [
        (["", "-x"], {"flags": ["-O2 {k}", "in"]}, ["-O2", "in"], False),
        (["", "-x"], {"program": ["echo", "-n", "{k}", "in"]}, ["-n", "in"], False),
        (["", "nice"], {"program": ["{k}", "echo", "in"]}, ["in"], False),
        (["", "FAST=1"], {"flags": ["--n=1", "{k}", "-v"]}, ["--n=1", "-v"], False),
        (["", "2"], {"flags": [{"text": "-O {k}", "when": "k"}]}, [], False),
        (["", "-x"], {"flags": ["--cflags {k}"]}, ["--cflags", ""], True),
        (["", "-x"], {"flags": ["{k}", "in{k}"]}, ["", "in"], True),
        ([0, 1], {"flags": ["-a {'-x' if k else ''} in"]}, ["-a", "in"], False),
        (["", "-x"], {"flags": ["{k}", "in{k}.c"]}, ["in.c"], False),
        (["", "a"], {"flags": ["--name={k}"]}, ["--name="], False),
        (["", "-x"], {"flags": ["-d '{k}' ''"]}, ["-d", "", ""], False),
        (["", "-x"], {"program": ["echo", "", "{k}"]}, [""], False),
        (["", "2"], {"flags": ["-O {k}", "in"]}, ["-O", "", "in"], True),
        (["", "a"], {"program": ["echo", "{k}", "second"]}, ["", "second"], True),
    ],
)
def test_an_empty_value_gives_no_word_where_it_stands_for_no_switch(
    project, values, command, wanted, is_pointed_out
):
    table = {"program": ["echo"], "env": {"K": "{k}"}, **command}
    spec = read_spec({"parameters": {"k": values}, "command": table})
    config, commands = Config({"k": values[0]}), Commands(spec.target_table, project.path, {})
    assert commands.program(config)[1:] == wanted
    assert commands.environment(config) == {"K": str(values[0])}
    assert target_of(spec).exports({}).words(config) == (wanted if "flags" in command else [])
    warnings = spec.target_table.warnings(spec, {})
    assert any("empty argument" in warning for warning in warnings) == is_pointed_out


@pytest.mark.parametrize(
    "table",
    [
        'program = ["./{k}.sh"]',
        'program = ["sh", "-e", "{k}.sh"]',
        'program = ["sed", "-n"]\nflags = ["-e s/^echo.//p", "{k}.sh"]',
        'program = ["sh", "-c", ". ./${1#*=}", "sh", "--table={k}.sh"]',
        'program = ["sh", "-c", "sh < {k}.sh"]',
        'program = ["sh", "-c", ". $T"]\nenv = { T = "./{k}.sh" }',
        'build = ["cp", "{k}.sh", "made"]\nprogram = ["./made"]',
    ],
)
def test_a_file_that_a_value_names_is_found_and_tracked(project, table):
    project.script("echo 42", name="1.sh")
    project.script("echo 43", name="2.sh")
    bench = Bench(project, f"{ANSWER}{table}", k=[1, 2, 3])
    right, wrong, missing = (bench.measure(k) for k in (1, 2, 3))
    assert (right.status, wrong.status) == ("ok", "wrong")
    assert "2.sh" in own(project, wrong.read)
    assert "3.sh" in missing.reason
    assert "sh <" in table or any("3.sh" in warning for warning in right.warnings)


def test_a_word_that_names_an_output_leaves_the_users_file_alone(project):
    project.script('echo new > "$2"; echo "$1"')
    project.write("stats.txt", "mine")
    project.write("42", "a file that only happens to have this name")
    bench = Bench(project, f'{ANSWER}program = ["./app"]\nflags = ["{{k}}", "stats.txt"]', k=[42])
    assert bench.measure().status == "ok"
    assert project.lines("stats.txt") == ["mine"]


def test_without_a_watch_a_copied_file_that_the_words_name_is_tracked(project, monkeypatch):
    monkeypatch.setattr(programs, "why_unavailable", lambda: "there is no watch here")
    os.utime(project.write("table.txt", "42"), (0, 0))
    outcome = Bench(project, f'{ANSWER}program = ["cat"]\nflags = ["table.txt"]').measure()
    assert own(project, outcome.read) == {"table.txt"}


def test_a_result_from_the_users_own_run_is_never_judged(project):
    project.write("a/out.txt", "42")
    table = 'program = ["ls", "{k}"]\nexpect = [{ from = "a/out.txt", equals = 42 }]'
    assert Bench(project, table, k=["a"]).measure().reason == "the run did not write a/out.txt"


def test_copies_for_other_values_are_dropped_when_they_grow_large(project, monkeypatch):
    monkeypatch.setattr(folders, "SPARE_BYTES", 3)
    for k in range(4):
        project.write(f"{k}.txt", "42")
    bench = Bench(project, f'{ANSWER}program = ["cat", "{{k}}.txt"]')
    assert {bench.measure(k).status for k in (0, 1, 2, 3, 0)} == {"ok"}
    assert len(list(bench.work.glob("runs-*/*/input"))) == 1


@pytest.fixture
def sources(project):
    project.write("include/a.h", "#define A 42\n")
    project.write("src/main.c", '#include "a.h"\nint main(void) { return A + K != 43; }\n')
    project.write("src/Makefile", "app: main.c\n\tcc -I../include -DK=$(K) main.c -o app\n")
    project.write("Makefile", "app: src/main.c\n\tcc -Iinclude -DK=$(K) src/main.c -o app\n")
    for name in ("app", "src/app"):
        project.script("true", name=name)  # as if left by the user's own build


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@needs_watch
@pytest.mark.usefixtures("sources")
@pytest.mark.parametrize(
    ("build", "program", "files"),
    [
        (["cc", "-DK={k}", "-I", "include", "src/main.c", "-o", "app"], "./app", ""),
        (["cc", "-DK={k}", "-Iinclude", "src/main.c", "-o", "app"], "./app", ""),
        (["make", "-C", "src", "K={k}"], "src/app", ""),
        (["make", "K={k}", "app"], "./app", ""),
        (["sh", "-c", "make -C src K={k} && true"], "./src/app", ""),
        (["make", "-Call/src", "K={k}"], "all/src/app", 'files = { all = "." }'),
    ],
)
def test_a_build_finds_its_folders_and_leaves_them_as_they_are(
    project, tmp_path_factory, build, program, files
):
    before, work = snapshot(project.path), tmp_path_factory.mktemp("work")
    bench = Bench(project, f'build = {build}\nprogram = ["{program}"]\n{files}', work)
    right, wrong = bench.measure(1), bench.measure(2)
    assert (right.status, wrong.status) == ("ok", "crashed")
    assert files or {"include/a.h", "src/main.c"} <= own(project, right.read)
    assert snapshot(project.path) == before


@pytest.mark.usefixtures("sources")
def test_folders_that_are_only_read_are_given_by_their_paths(project):
    project.write("CMakeLists.txt", "")
    project.write("build/old", "")

    def words(*build):
        spec = read_spec(
            {"parameters": {"k": [1]}, "command": {"program": ["true"], "build": [*build]}}
        )
        built = Commands(spec.target_table, project.path, {}).located_build({"k": 1})
        return [word.replace(str(project.path), "~") for word in built.words[1:]], built.copies

    project.script("true", name="cmake")
    assert words("./cmake", "-S", ".", "-B", "build") == (["-S", "~", "-B", "build"], set())
    assert words("cc", "-I.", "-L", "src") == (["-I.", "-I~", "-L", "~/src"], set())
    assert words("cp", "-r", "src", ".") == (["-r", "~/src", "."], set())
    assert words("true", "build") == (["build"], {"build"})
    with pytest.raises(StudyError, match="among your own files"):
        words("make", "-C", "..")


@needs_watch
def test_a_build_that_writes_into_the_users_folder_is_pointed_out(project):
    project.write("lib/a", "")
    project.script('touch "$2/made"', name="build")
    outcome = Bench(project, 'build = ["./build", "-L", "lib"]\nprogram = ["true"]').measure()
    assert "The build wrote made into your folder" in outcome.warnings[0]


@needs_watch
@pytest.mark.parametrize(("source", "db"), [(".", None), ("..", "kept/results")])
def test_a_folder_that_holds_the_database_resumes_until_a_file_that_is_read_changes(
    project, source, db
):
    data = "src/data" if source == "." else "src/own/data"
    project.write("own/data", "42")
    project.write("kept/note", "")
    project.write(
        "own/study.toml",
        f'[parameters]\nk = [1]\n[command]\nfiles = {{ src = "{source}" }}\n{ANSWER}'
        f'program = ["sh", "-c", "cat {data}; find src -name \'*-wal\' -o -name \'*.lock\'"]',
    )
    result = autotune.run("own/study.toml", db=db, confirm=False)
    result.export(Path("own/best.txt"))
    subprocess.run(["git", "init", "-q", "own"], check=True)
    assert autotune.open_result("own/study.toml", db=db).config == {"k": 1}
    project.write("own/data", "42 ")
    assert "data" in autotune.open_result("own/study.toml", db=db).warnings[0]


def test_a_failure_in_verify_counts_where_a_folder_holds_the_database(project, monkeypatch):
    study = project.write(
        "study.toml",
        f'[parameters]\nk = [1]\n[command]\nfiles = {{ src = "." }}\n{ANSWER}'
        'program = ["printenv", "ANSWER"]',
    )
    monkeypatch.setenv("ANSWER", "42")
    autotune.run(study, confirm=False)
    monkeypatch.setenv("ANSWER", "41")
    assert not autotune.verify(study)
    assert "was wrong" in autotune.open_result(study).warnings[0]
