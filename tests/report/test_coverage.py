"""What the terminal says was tried, and why a problem was not."""

import pytest

import autotune

STUDY = """
[parameters]
tile = [1, 2, 3, 4, 5, 6]
[baseline]
tile = 2
[command]
program = ["./app", "{n}"]
flags = ["{tile}"]
time = { pattern = 'took (\\d+)' }
"""
APP = '[ "$1" = 64 ] && { echo "too big" >&2; exit 3; }; echo "took $(( 100 + 10 * $2 ))"'


def said(project, *words, status=0):
    return " ".join(project.autotune(*words, status=status).stdout.split())


def test_trials_that_the_study_no_longer_lists_do_not_count_towards_its_space(project):
    project.script(APP)
    project.write("study.toml", STUDY + "[problem]\nn = 16")
    autotune.run("study.toml", confirm=False)
    project.edit("study.toml", "[1, 2, 3, 4, 5, 6]", "[2, 3, 7, 8, 9, 10]")
    project.edit("study.toml", "[baseline]", '[constraints]\nnot_three = "tile != 3"\n[baseline]')
    result = autotune.run("study.toml", trials=8)
    summary = said(project, "status", "study.toml")
    assert "3 of 5 configurations, and 5 outside the study's present space: 8 ok" in summary
    assert "a higher --trials searches further" in summary
    assert f"{len(result.warnings)} warnings in .warnings" in repr(result)


@pytest.mark.parametrize(
    ("first", "tried"),
    [
        (["run", "--no-confirm"], "2 of 2 configurations, and 1 outside"),
        (["compare", "tile=1", "tile=9"], "1 of 2 configurations, and 2 outside"),
    ],
)
def test_an_unlisted_baseline_or_entrant_is_counted_apart_from_the_start(project, first, tried):
    project.script(APP)
    project.write("study.toml", STUDY.replace("2, 3, 4, 5, 6", "3") + "[problem]\nn = 16")
    assert tried in said(project, first[0], "study.toml", *first[1:])


def test_a_problem_that_was_left_out_says_why_when_it_is_read_by_itself(project):
    project.script(APP)
    project.write("study.toml", STUDY + "[[problems]]\nn = [16, 64]")
    autotune.run("study.toml", trials=2)
    summary = said(project, "status", "study.toml", "--set", "n=64")
    assert "The run left this problem out: the baseline failed" in summary and "too big" in summary
    assert "`autotune run study.toml --trials 2` tries this problem again" in summary
    page = autotune.open_result("study.toml", problem={"n": 64}).report("page.html")
    assert "too big" in page.read_text(encoding="utf-8")
    assert "left this problem out" not in said(project, "status", "study.toml", "--set", "n=16")


def test_the_reason_for_leaving_a_problem_out_goes_once_it_has_been_run(project):
    project.script('[ "$1" = 64 ] && [ ! -e "$HERE/mended" ] && exit 3; echo "took $2"')
    project.write("study.toml", STUDY + "[[problems]]\nn = [16, 64]")
    autotune.run("study.toml", trials=1, confirm=False)
    project.write("mended", "")
    project.edit("study.toml", "[baseline]", '[limits]\nquick = "time_s < 0.1"\n[baseline]')
    result = autotune.run("study.toml", problem={"n": 64}, trials=2)
    assert result.verdict == "none" and "left this problem out" not in " ".join(result.warnings)


def test_an_unlisted_baseline_covers_the_listed_configuration_that_it_duplicates(project):
    project.script(APP)
    study = STUDY.replace("tile = 2", "tile = 9").replace("{tile}", "{min(tile, 3)}")
    project.write("study.toml", study + "[problem]\nn = 16")
    page = autotune.run("study.toml", trials=50, confirm=False).report("page.html")
    assert "Tried 3 of 3 configurations: 3 ok" in said(project, "status", "study.toml")
    assert "Every valid configuration has been tried" in page.read_text(encoding="utf-8")


def test_a_whole_number_does_not_cover_the_float_that_replaces_it(project):
    project.script('echo "took $2"')
    project.write("study.toml", STUDY.replace(", 3, 4, 5, 6", "") + "[problem]\nn = 16")
    autotune.run("study.toml", confirm=False)
    project.edit("study.toml", "[1, 2]", "[1.0, 2, 2.5]")
    autotune.run("study.toml", trials=2, confirm=False)
    assert "1 of 3 configurations, and 1 outside" in said(project, "status", "study.toml")


def test_a_resumed_study_knows_the_right_output_of_problems_that_print_the_same(project):
    project.script('echo "took $2"; echo PASS >&2')
    tables = '[[command.expect]]\nfrom = "stderr"\n[[problems]]\nn = [1, 2, 3]'
    project.write("study.toml", STUDY + tables)
    autotune.run("study.toml", trials=1, confirm=False)
    assert autotune.run("study.toml", trials=6, confirm=False).to_dict()["counts"] == {"ok": 18}
