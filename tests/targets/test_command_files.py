"""Which files a program's study is about, and what it costs to find out."""

import os
import subprocess
from pathlib import Path

import pytest

import autotune
from autotune.targets.command import sampling
from autotune.targets.reads import programs, why_unavailable
from tests.targets.programs import Bench

needs_watch = pytest.mark.skipif(bool(why_unavailable()), reason=str(why_unavailable()))
APP = 'program = ["./app"]\nflags = ["{k}"]\n'
MAIN = '#include "inc/a.h"\nint main(void) { return A; }\n'


def own(project, paths):
    inside = (Path(path) for path in paths if Path(path).is_relative_to(project.path))
    return {str(path.relative_to(project.path)) for path in inside}


@pytest.fixture
def no_watch(monkeypatch):
    monkeypatch.setattr(programs, "why_unavailable", lambda: "there is no watch here")


def test_an_edit_to_a_sourced_script_outdates_the_result(project):
    project.script('. "$HERE/lib/answer.sh"')
    project.write("lib/answer.sh", "echo 42")
    project.write("study.toml", f"[parameters]\nk = [1]\n[command]\n{APP}")
    assert autotune.run("study.toml", confirm=False).config == {"k": 1}
    project.write("lib/answer.sh", "echo 666")
    assert "lib/answer.sh" in autotune.open_result("study.toml").warnings[0]


@needs_watch
def test_a_builders_files_are_reported_whether_or_not_the_build_works(project):
    project.write("main.c", f'#if K\n#include "broken.h"\n#endif\n{MAIN}')
    project.write("inc/a.h", "#define A 0\n")
    project.write("broken.h", "#error no\n")
    table = 'build = ["cc", "-DK={k}", "main.c", "-o", "app"]\nprogram = ["./app"]'
    builder = Bench(project, table)
    built, failed = builder.build(0, 1)
    assert built is None
    assert own(project, failed.read) == {"main.c", "inc/a.h", "broken.h"}
    assert own(project, Bench(project, table, builder.work).measure().read) == {"main.c", "inc/a.h"}


@needs_watch
def test_the_reference_and_the_comparison_are_watched(project):
    project.script("echo 1")
    project.script('cat "$HERE/truth"', name="slow")
    project.script('cmp "$1" "$HERE/golden" && cmp "$1" "$2"', name="judge")
    project.write("truth", "1\n")
    project.write("golden", "1\n")
    compare = 'expect = [{ compare = ["./judge", "{actual}", "{expected}"] }]'
    outcome = Bench(project, f'{APP}reference = ["./slow"]\n{compare}').measure()
    assert own(project, outcome.read) == {"app", "slow", "truth", "judge", "golden"}


@needs_watch
def test_sources_count_although_make_finds_nothing_to_do_and_that_is_pointed_out(project):
    project.write("src/Makefile", "app: app.in\n\tcp app.in app\n")
    project.script("true", name="src/app.in")
    subprocess.run(["make", "-sC", "src"], check=True)
    build = f'build = ["make", "-C", "{project.path}/src", "K={{k}}"]'
    bench = Bench(project, f'{build}\nprogram = ["sh", "-c", "$HERE/src/app"]')
    first, second = bench.measure(0), bench.measure(1)
    assert own(project, first.read) == {"src/Makefile", "src/app.in", "src/app"}
    assert not first.warnings
    assert "up to date" in second.warnings[0]


@needs_watch
def test_builds_that_overwrite_each_other_are_made_again_before_each_run(project):
    project.script('echo "echo $(($1 == 1))" > "$HERE/made"', name="build")
    table = 'build = ["./build", "{k}"]\nprogram = ["sh", "-c", ". $HERE/made"]\n'
    bench = Bench(project, table + "expect = [{ equals = 0 }]")
    assert bench.measure(0).status == "ok"
    bench.build(1, 2)
    assert [bench.measure(k).status for k in (1, 2, 1, 0)] == ["wrong", "ok", "wrong", "ok"]


@needs_watch
def test_a_short_watched_run_is_made_again_and_most_runs_are_not_watched(project):
    project.script(
        'echo "$1 $(grep -c "^Seccomp_filters:.$FILTERS$" /proc/$$/status)" >> $HERE/log'
    )
    status = Path("/proc/self/status").read_text()
    filters = status.partition("Seccomp_filters:")[2].split()[0]
    bench = Bench(project, f'{APP}env = {{ FILTERS = "{filters}" }}', k=[0, 1, 2, 3, "plug-in"])
    outcomes = [bench.measure(k) for k in (0, 1, 2, 3, 0, "plug-in")]
    watched_then_timed = [f"{k} {plain}" for k in (0, 1, 2) for plain in (0, 1)]
    assert project.lines("log") == [*watched_then_timed, "3 1", "0 1", "plug-in 0", "plug-in 1"]
    assert [len(outcome.samples) for outcome in outcomes] == [1] * 6


@needs_watch
def test_a_long_run_and_a_check_are_never_made_again(project, monkeypatch):
    project.script('echo $1 >> "$HERE/log"; sleep 0.1')
    bench = Bench(project, APP)
    assert "app" in own(project, bench.measure(0, input=1).read)
    monkeypatch.setattr(sampling, "LONG_S", 0.0)
    assert bench.measure(1).timed
    assert project.lines("log") == ["0", "1"]


@needs_watch
def test_a_programs_own_cache_is_written_even_if_the_watched_runs_only_read_it(project):
    project.script("cd $HERE; cat data; grep -q $1 .plans || echo $1 >> .plans")
    project.write("data", "1")
    project.write(".plans", "0 1 2\n")
    bench = Bench(project, APP)
    assert all(own(project, bench.measure(k).read) == {"app", "data", ".plans"} for k in range(3))
    assert own(project, bench.measure(3).written) == {".plans"}


@needs_watch
def test_bytecode_and_temporary_files_are_not_reported_as_written(project, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    project.write("app.py", "import os, lib.part\nopen(p := lib.part.P, 'w').close(); os.remove(p)")
    project.write("lib/part.py", "P = __file__ + '.tmp'")
    bench = Bench(project, 'program = ["{python}", "app.py"]\nflags = ["{k}"]')
    for outcome in (bench.measure(0), bench.measure(1)):
        assert own(project, outcome.read) == {"app.py", "lib/part.py"}
        assert not outcome.written


def test_without_a_watch_sources_are_followed_by_name(project, no_watch):
    project.write("main.c", MAIN + "#include <b.h>\n")
    project.write("inc/a.h", '#include "deep.h"\n')
    project.write("inc/deep.h", "#define A 0\n")
    project.write("far/b.h", "")
    project.write("run.py", "from lib import part")
    project.write("lib/part.py", "from . import other")
    project.write("lib/other.py", "")
    project.write("plot.py", "")
    build = f'build = ["cc", "-I{project.path}/far", "-O{{k}}", "main.c", "-o", "app"]'
    outcome = Bench(project, f'{build}\nprogram = ["{{python}}", "run.py"]').measure()
    assert own(project, outcome.read) == {
        *("main.c", "inc/a.h", "inc/deep.h", "far/b.h", "run.py", "lib/part.py", "lib/other.py")
    }
    assert (outcome.status, outcome.warnings) == ("ok", ())


def test_without_a_watch_a_data_file_is_named_once_and_a_log_is_not(project, no_watch):
    project.script('cat "$HERE/table.csv"; echo $1 >> "$HERE/runs.log"')
    os.utime(project.write("table.csv", "1"), (1, 1))
    bench = Bench(project, APP)
    (warning,) = bench.measure(0).warnings
    assert warning.startswith("A change to table.csv would go unnoticed")
    assert not bench.measure(1).warnings
    assert project.lines("runs.log") == ["0", "1"]


@needs_watch
def test_a_setuid_program_that_fails_under_the_watch_is_run_without(project, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    project.script('"$HERE/sudo"')
    project.script('! mkdir "$HERE/once"', name="sudo").chmod(0o4755)
    assert Bench(project, APP).measure().status == "ok"


@needs_watch
def test_a_baseline_that_disagrees_with_its_watched_run_gets_advice(project):
    project.script("echo $$")
    outcome = Bench(project, APP + "expect = [{}]").measure()
    assert outcome.status == "wrong"
    assert "differs from run to run" in outcome.reason
