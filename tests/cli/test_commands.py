import json

import pytest

import autotune
from autotune.api.loading import load_study
from autotune.study.bundled import bundled_studies, copy_study


def test_from_check_to_export(timed_program):
    project = timed_program
    assert "runs fit in 60 min" in project.autotune("check", "study.toml", "--time", "1h").stdout
    assert "no database" in project.autotune("export", "study.toml", status=2).stderr

    summary = project.autotune("run", "study.toml", "--export", "out/line.txt").stdout
    assert summary.startswith("Winner: k=1, 5.00 times as fast as the baseline")
    assert len(summary.splitlines()) <= 20
    assert "Next" in summary.splitlines()[-1]
    assert project.lines("out/line.txt") == ["1"]

    status = project.json("status", "study.sqlite")
    assert (status["verdict"], status["tied"], status["counts"]) == ("winner", [], {"ok": 5})
    assert status["space"] == {"valid": 5, "exact": True}
    assert status["best"]["interval_s"] == pytest.approx([1, 1])
    assert json.loads(project.autotune("export", "study.toml", "--format", "json").stdout)[
        "config"
    ] == {"k": 1}


def test_nothing_is_exported_without_a_valid_result(timed_program):
    timed_program.edit("study.toml", "[baseline]\nk = 5\n", "")
    timed_program.edit("study.toml", "(\\d+)'", "(\\d+)'\nequals = 41")
    timed_program.write("line.txt", "mine")
    result = timed_program.json("run", "study.toml", "--export", "line.txt", status=1)
    assert (result["verdict"], result["best"], result["counts"]) == ("none", None, {"wrong": 5})
    timed_program.autotune("export", "study.toml", "-o", "line.txt", status=1)
    assert timed_program.lines("line.txt") == ["mine"]


@pytest.mark.parametrize(
    ("file", "old", "new", "why"),
    [
        ("app", "42", "43", "Changed since the last run: ./app"),
        ("study.toml", ", 1]", "]", "no longer allows k=1"),
        ("study.toml", "[command]", "[[checks]]\nn = 2\n[command]", "checks"),
        ("study.toml", "n = 1", "n = 3", r"\[problem\]"),
    ],
)
def test_after_an_edit_the_old_winner_waits_for_a_new_run(timed_program, file, old, new, why):
    timed_program.edit("study.toml", "[baseline]", "[problem]\nn = 1\n[baseline]")
    autotune.run("study.toml")
    timed_program.edit(file, old, new)
    with pytest.raises(autotune.AutotuneError, match=why):
        autotune.open_result("study.toml").export()
    again = autotune.run("study.toml")
    assert autotune.open_result("study.toml").export() == again.export()
    assert any("Changed since" in warning for warning in again.warnings) == (file == "app")


def test_each_problem_keeps_its_own_result(timed_program):
    timed_program.edit("study.toml", "[baseline]", "[problem]\nn = 1\n[baseline]")
    timed_program.edit("study.toml", "[problem]", '[constraints]\nfits = "k >= n"\n[problem]')
    autotune.run("study.toml")
    timed_program.autotune("run", "study.toml", "--set", "n=3")
    assert timed_program.autotune("export", "study.toml").stdout == "3\n"
    assert timed_program.autotune("export", "study.toml", "--set", "n=1").stdout == "1\n"
    assert "n=3" in timed_program.autotune("status", "study.toml", "--set", "n=9", status=2).stderr


def test_compare_races_a_short_list_and_leaves_the_studys_winner(timed_program):
    result = timed_program.json("compare", "study.toml", "k=3", "k=2")
    assert [finalist["config"]["k"] for finalist in result["finalists"]] == [2, 3, 5]
    assert set(timed_program.lines("runs.log")) == {"2", "3", "5"}
    assert autotune.open_result("study.toml").config == {"k": 2}
    autotune.run("study.toml")
    assert autotune.compare("study.toml", [{"k": 4}]).config == {"k": 4}
    assert autotune.open_result("study.toml").config == {"k": 1}


def test_imports_cannot_win_and_are_not_taken_twice(timed_program):
    timed_program.write("log.txt", "4 : Elapsed 0.001 secs CPU 0 secs\nhello")
    first = timed_program.autotune("import", "study.toml", "log.txt").stdout
    assert "Imported 1 run" in first
    assert "Skipped 1 line (2)" in first
    assert "1 already" in timed_program.autotune("import", "study.toml", "log.txt").stdout
    assert autotune.run("study.toml").config == {"k": 1}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "stdy.toml"], "did you mean `study.toml`"),
        (["run", "study.toml", "--until", "7"], "time of day"),
        (["run", "study.toml", "--trials", "0"], "--trials"),
        (["run", "study.toml", "--strategy", "randon"], "did you mean `random`"),
        (["run", "study.toml", "--export", "app/line.txt"], "cannot write"),
        (["compare", "study.toml", "k=fast"], "not a number"),
    ],
)
def test_a_wrong_call_is_refused_before_anything_runs(timed_program, words, message):
    assert message in timed_program.autotune(*words, status=2).stderr
    assert not timed_program.lines("runs.log")


@pytest.mark.parametrize("name", bundled_studies())
def test_a_copied_study_stands_alone_and_is_never_overwritten(tmp_path, name):
    study = load_study(copy_study(name, tmp_path))
    assert "../" not in json.dumps(study.data)
    for text in study.spec.target_table.read_sources(tmp_path).values():
        assert '#include "' not in text
    with pytest.raises(autotune.AutotuneError, match="overwrite"):
        copy_study(name, tmp_path)


def test_a_compared_winner_may_be_off_the_lists_but_not_against_a_constraint(timed_program):
    autotune.compare("study.toml", ["k=0.5"])
    assert autotune.open_result("study.toml").export() == "0.5\n"
    timed_program.edit("study.toml", "[command]", '[constraints]\nwhole = "k >= 1"\n[command]')
    with pytest.raises(autotune.AutotuneError, match="no longer allows"):
        autotune.open_result("study.toml").export()


def test_a_printed_time_is_no_part_of_the_output_and_other_variation_is_explained(timed_program):
    timed_program.edit("study.toml", "pattern = 'answer (\\d+)'", "")
    assert autotune.run("study.toml").config == {"k": 1}
    timed_program.edit("app", "answer 42", "pid $$")
    assert "`pattern`" in timed_program.autotune("check", "study.toml", status=1).stderr


def test_a_study_without_a_result_says_why(timed_program):
    timed_program.edit("study.toml", "[command]", '[limits]\nquick = "time_s < 0.5"\n[command]')
    (warning,) = autotune.run("study.toml").warnings
    assert warning.startswith("5 over a limit, such as k=5: breaks the limit quick")


def test_a_copy_of_a_bundled_study_is_what_its_bare_name_means(project):
    copy_study("reduction", project.path)
    assert load_study("reduction").folder == project.path


def test_trials_tell_which_have_passed_the_checks(timed_program):
    timed_program.edit(
        "study.toml", "[5, 4, 3, 2, 1]", "[1, 4]\n[problem]\nn = 1\n[[checks]]\nn = 2"
    )
    autotune.run("study.toml")
    checked = {k: trial["checked"] for k, trial in timed_program.trials("k").items()}
    assert checked == {5: True, 1: True, 4: False}
