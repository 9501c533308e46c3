"""The page of a study of several problems."""

import pytest

import autotune
from tests.report.browser.reading import column, copied, found, listed, text
from tests.report.browser.test_layout import cut_off

STUDY = """
[parameters]
tile = [2, 8, 4096]
[baseline]
tile = 2
[[problems]]
n = [16, 64]
[search]
max_configs = 1
[command]
program = ["./app", "{n}"]
flags = ["-tile {tile}"]
env = { TILE = "{tile}" }
time = { pattern = 'took (\\d+)' }
"""


@pytest.fixture
def study(project):
    project.script('[ "$3" = 4096 ] && exit 3; echo "took $(( $1 / $3 ))"')
    project.write("study.toml", STUDY)
    return project


def test_its_trials_can_be_explored_and_its_line_copied(show, study):
    page = show(autotune.run("study.toml").report(study.path / "study.html"))
    assert text(page, "h1").startswith("Winner: tile=8 for 2 problems, 4.00 times")
    assert copied(page, ".export >> nth=0 >>") + "\n" == study.autotune("export", "study").stdout
    assert copied(page, ".export >> nth=1 >>") == "TILE=8"
    assert text(page, ".rule code") == "tile == 4096"
    assert text(page, "#outlook").startswith("Every valid configuration has been tried.")
    assert "searches further" not in study.autotune("status", "study").stdout
    page.click("#map tbody tr:last-child a")
    assert set(column(page, "n")) == {"64"}
    assert str(listed(page)) == column(page, "trials", "#problems")[-1]
    assert found(page, "A") == found(page, "tile=8")
    assert found(page, "n=64,tile=8 (ok)") == found(page, "n=64 tile=8") != []
    found(page, "winner")
    assert column(page, "confirmed time") == column(page, "confirmed time", "#problems")
    assert cut_off(page, "screen") == cut_off(page, "print") == []


def test_it_says_that_more_search_is_likely_to_pay_and_gives_the_command(show, study):
    study.edit("study.toml", "[2, 8, 4096]", "{ min = 1, max = 16 }")
    result = autotune.run("study.toml", trials=2)
    spent = sum(result.to_dict()["counts"].values())
    page = show(result.report(study.path / "study.html"))
    assert f"likely to pay. With only {spent} of 32 pairs" in text(page, "#outlook")
    assert copied(page, "#outlook") == f"autotune run study.toml --trials {spent}"


def test_the_page_of_one_problem_advises_on_that_problem(show, study):
    study.edit("study.toml", "[2, 8, 4096]", "{ min = 1, max = 16 }")
    autotune.run("study.toml", trials=2)
    study.autotune("report", "study.toml", "--set", "n=64", "-o", "typed.html")
    called = autotune.open_result("study.toml", problem={"n": 64}).report("called.html")
    for path in (study.path / "typed.html", called.absolute()):
        assert copied(show(path), "#outlook") == "autotune run study.toml --set n=64 --trials 16"


def test_the_page_of_one_problem_says_that_max_configs_kept_a_better_one_out(show, study):
    study.script('echo "took $(( $3 == 8 ? 10 : $1 == 16 ? 8 : 40 ))"')
    study.edit("study.toml", "[2, 8, 4096]", "[2, 8]")
    autotune.run("study.toml")
    for n, rivals in ((16, 1), (64, 0)):
        result = autotune.open_result("study.toml", problem={"n": n})
        page = show(result.report(study.path / "study.html"))
        assert page.locator("#rival:has-text('1.25 times as good')").count() == rivals
        assert ("Only new values" in text(page, "#verdict")) != rivals


def test_it_looks_unfinished_until_it_is_confirmed(show, study):
    result = autotune.run("study.toml", trials=1, confirm=False)
    page = show(result.report(study.path / "study.html"))
    assert text(page, "h1").startswith("Unfinished: the search stopped after 2 trials on 2")
    assert "1.00" not in text(page, "main") and page.locator(".export").count() == 0
    assert copied(page, "#continue") == "autotune run study.toml --trials 1"
