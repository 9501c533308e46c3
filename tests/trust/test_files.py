"""A result is about the files that were really read, and an edit to one of them outdates it."""

import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

import autotune
from autotune import AutotuneError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="programs are watched on Linux")

STUDY = """
[parameters]
k = [3, 2, 1]
[baseline]
k = 3
[command]
program = ["./app"]
flags = ["{k}"]
time = { pattern = 'took (\\S+)' }
[[command.expect]]
pattern = 'answer (\\d+)'
"""
READS_SETTINGS = """
echo "$1" >> "$HERE/runs.log"
. "$(dirname "$0")/../common/settings.sh"
[ $1 = $broken ] && answer=0
echo "took $1 answer $answer"
"""


@pytest.fixture
def sourced(project):
    """The study is in `work/`, and its program reads a file that the study does not name."""
    project.write("common/settings.sh", "answer=42 broken=0")
    project.script(READS_SETTINGS, "work/app")
    project.write("work/study.toml", STUDY)
    return project


def tune(study="work/study.toml"):
    return autotune.run(study, confirm=False)


def test_an_edit_to_an_unnamed_file_outdates_the_result_until_it_is_undone(sourced):
    assert tune().config == {"k": 1}
    sourced.edit("common/settings.sh", "broken=0", "broken=1")
    with pytest.raises(AutotuneError, match=r"Changed since the last run: .*settings\.sh"):
        autotune.open_result("work/study.toml").export()
    edited = tune()
    assert edited.config == {"k": 2}
    assert any("settings.sh" in warning for warning in edited.warnings)

    sourced.edit("common/settings.sh", "broken=1", "broken=0")
    assert autotune.open_result("work/study.toml").config == {"k": 1}
    before = len(sourced.lines("runs.log"))
    assert tune().config == {"k": 1}
    assert "2" not in sourced.lines("runs.log")[before:], "the first search goes on"


def test_touching_or_moving_the_files_restarts_nothing(sourced):
    tune()
    (sourced.path / "moved").mkdir()
    for folder in ("common", "work"):
        shutil.move(folder, "moved")
    Path("moved/common/settings.sh").touch()
    before = len(sourced.lines("runs.log"))
    assert tune("moved/work/study.toml").warnings == []
    assert "2" not in sourced.lines("runs.log")[before:]
    sourced.edit("moved/common/settings.sh", "42", "43")
    assert autotune.open_result("moved/work/study.toml").config is None


def test_an_untracked_file_may_change(sourced):
    tune()
    sourced.write("work/study.toml", STUDY + '[search]\nuntracked = ["../common"]')
    sourced.edit("common/settings.sh", "broken=0", "broken=9")
    assert autotune.open_result("work/study.toml").config == {"k": 1}


def test_a_cache_that_the_program_writes_does_not_keep_it_from_resuming(project):
    project.script("""
        echo "$1" >> "$HERE/runs.log"
        cat "$HERE/cache" > /dev/null; date +%N > "$HERE/cache"
        echo "took ${1}000 answer 42"
    """)
    project.write("cache", "old")
    project.write("study.toml", STUDY)
    tune("study.toml")
    assert tune("study.toml").warnings == []
    assert project.lines("runs.log").count("2") == 1


def test_a_build_that_copies_the_whole_folder_does_not_make_the_study_file_count(project):
    project.script('echo "$1" >> "$HERE/runs.log"; echo "took ${1}000 answer 42"', "work/app")
    project.script('cp -r "$HERE/work/." .', "build")
    project.write("work/study.toml", STUDY.replace("[command]", '[command]\nbuild = ["../build"]'))
    tune()
    project.edit("work/study.toml", "[3, 2, 1]", "[4, 3, 2, 1]")
    assert tune().warnings == []
    assert project.lines("runs.log").count("2") == 1


def test_an_edit_during_a_run_stops_it_before_a_trial_is_blamed(sourced):
    pause = 'while [ $1 = 2 ] && [ -e "$HERE/hold" ]; do sleep 0.02; done\n. "'
    sourced.edit("work/app", '. "', pause)
    sourced.write("hold", "")
    run = sourced.start("run", "work/study.toml", "--strategy", "exhaustive")
    sourced.wait_for(lambda: "2" in sourced.lines("runs.log"))
    sourced.edit("common/settings.sh", "42", "43")
    (sourced.path / "hold").unlink()
    assert "settings.sh changed during the run" in run.communicate()[1]
    assert run.returncode == 2
    assert "wrong" not in autotune.open_result("work/study.sqlite").to_dict()["counts"]
    assert tune().to_dict()["counts"] == {"ok": 3}


def test_reading_an_older_database_does_not_upgrade_it(tmp_path):
    path = tmp_path / "old.sqlite"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript((Path(__file__).parents[1] / "store/format-0001.sql").read_text())
    before = path.read_bytes()
    assert autotune.open_result(path).config == autotune.lookup(path, "AMD EPYC") == {"k": 1}
    assert path.read_bytes() == before
