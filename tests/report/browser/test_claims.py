"""The report claims no more than the data show."""

import shlex
import shutil
from dataclasses import replace

import pytest

import autotune
from tests.report.browser.conftest import BASELINE, reported
from tests.report.browser.reading import column, copied, text
from tests.report.studies import replay_study


def copy_of(project, folder):
    return replace(project, path=shutil.copytree(project.path, folder / "copy"))


def test_a_full_study_gives_each_effect_with_its_range(show, full):
    page = show(full)
    assert text(page, "#ranking") == "WG matters most, over all the trials."
    assert page.locator("#effects figcaption code").all_text_contents() == ["WG", "TILE", "MODE"]
    assert page.locator(".size").all_text_contents()[0] == "4.0× (4.0 to 4.0)"
    assert "has been tried" in text(page, "#outlook")


def test_a_dozen_trials_rank_nothing_and_lead_to_more_search(show, project):
    study = replay_study(project.path, tables=BASELINE)
    page = show(autotune.run(study.name, trials=12).report(project.path / "page.html"))
    assert text(page, "#ranking").startswith("There is too little to tell which parameters matter")
    assert "×" not in "".join(page.locator(".size").all_text_contents())
    assert "likely to pay" in text(page, "#outlook")
    command = copied(page, "#outlook")
    assert command == "autotune run tiles.toml --trials 32"
    assert sum(project.json(*shlex.split(command)[1:])["counts"].values()) == 32


def test_an_interrupted_study_looks_unfinished_and_offers_no_result(show, interrupted):
    page = show(interrupted)
    assert text(page, "h1").startswith("Unfinished: the run was interrupted after 3 of 6 config")
    assert text(page, "#so-far") == "So far, nothing has been found that beats the baseline."
    assert "1.000" not in text(page, "#verdict") and "times as" not in text(page, "body")
    assert page.locator(".export, #time, #speedup, .tag.winner, .heat .holds-best").count() == 0
    assert "too little to tell" in text(page, "#ranking")


def test_the_command_on_an_interrupted_studys_page_continues_it(show, interrupted, tmp_path):
    command = copied(show(interrupted), "#continue")
    assert command == "autotune run study.toml --set most=9 --strategy exhaustive --trials 5"
    result = copy_of(interrupted, tmp_path).json(*shlex.split(command)[1:])
    assert (result["state"], result["problem"]) == ("done", {"most": 9})
    assert result["counts"] == {"ok": 4, "crashed": 1}


def test_a_leader_that_no_race_has_confirmed_is_not_called_a_winner(show, project):
    study = replay_study(project.path, tables=BASELINE)
    result = autotune.run(study.name, confirm=False, db="other.sqlite")
    page = show(result.report(project.path / "page.html"))
    assert text(page, "h1").endswith("and no race has confirmed its leader.")
    assert "may not hold" in text(page, "#so-far") and "not yet confirmed" in text(page, ".export")
    assert text(page, "#time dt") == "Search time" and page.locator("#speedup").count() == 0
    assert copied(page, "#continue") == f"autotune run tiles.toml --db {project.path}/other.sqlite"
    assert page.locator("#quick a").all_text_contents()[:3] == ["all", "leader", "baseline"]


def test_an_all_rejected_study_claims_nothing(show, all_rejected):
    page = show(all_rejected)
    assert text(page, "h1").startswith("No valid result")
    assert page.locator(".export, .size, .rule, #gain table").count() == 0
    assert "is too large" in text(page, ".cause")


def test_the_gain_is_credited_to_its_change_and_not_to_the_parameter_that_varies_most(show, small):
    page = show(small)
    assert page.text_content("#effects figcaption code") == "block"
    assert column(page, "change", "#gain") == ["fused=1", "block=4"]
    assert column(page, "gain", "#gain") == ["1.25×", "1.009×"]
    assert text(page, "#speedup dd") == "1.26×"


def test_the_command_that_measures_the_missing_steps_makes_the_gains_measured(show, project):
    project.script('echo "took $(( 60 / ($1 * $2) ))"')
    project.write(
        "study.toml",
        """
        [parameters]
        a = [1, 2]
        b = [1, 3]
        [baseline]
        a = 1
        b = 1
        [command]
        program = ["./app"]
        flags = ["{a} {b}"]
        time = { pattern = 'took (\\d+)' }
        """,
    )
    autotune.compare("study.toml", ["a=2,b=3"])
    page = show(autotune.open_result("study.toml").report(project.path / "study.html"))
    assert all("may be none" in cell for cell in column(page, "likely range", "#gain"))
    compared = project.autotune(*shlex.split(copied(page, "#gain"))[1:])
    assert compared.stdout.startswith("Winner: a=2,b=3")
    page = show(autotune.open_result("study.toml").report(project.path / "study.html"))
    assert "Every step on the way was measured" in text(page, "#gain")
    assert column(page, "gain", "#gain") == ["3.00×", "2.00×"]


@pytest.mark.parametrize(
    ("study", "rule", "is_hedged"),
    [("full", "WG * TILE >= 512", False), ("small", "block == 32", True)],
)
def test_rejections_get_their_rule(show, request, study, rule, is_hedged):
    page = show(request.getfixturevalue(study))
    assert text(page, ".rule code") == rule
    assert ("could be chance" in text(page, ".rule")) == is_hedged


def test_trials_that_the_study_no_longer_allows_do_not_count_as_its_space(show, project):
    project.script('echo "took $(( $1 * 100 + $2 ))"')
    tail = """
        b = [1, 2]
        [baseline]
        a = 6
        b = 1
        [command]
        program = ["./app"]
        flags = ["{a} {b}"]
        time = { pattern = 'took (\\d+)' }
    """
    project.write("study.toml", f"[parameters]\na = [4, 5, 6]{tail}")
    autotune.run("study.toml", confirm=False)
    project.write("study.toml", f"[parameters]\na = [1, 2, 6]{tail}")
    result = autotune.run("study.toml", trials=3, confirm=False)
    page = show(result.report(project.path / "study.html"))
    assert "stopped after 2 of 6 configurations" in text(page, "h1")
    assert "and 4 outside" in text(page, "#tried") and "has been tried" not in text(
        page, "#outlook"
    )
    page.click("#progress a")
    assert set(column(page, "a")) == {"4", "5"}
    assert page.locator("#table .tag.excluded").count() == 4


def test_a_study_that_has_been_widened_is_not_called_exhausted(show, small, tmp_path):
    study = copy_of(small, tmp_path)
    study.edit("study.toml", "[1, 4, 8, 32]", "[1, 2, 4, 8, 32]")
    page = show(reported(study))
    assert "the study has gained block=2." in text(page, ".warnings")
    assert page.locator("#outlook").count() == 0 and copied(page, ".export >> nth=0 >>")
    result = study.json(*shlex.split(copied(page, "#continue"))[1:])
    assert result["best"]["config"]["block"] == 2 and "gained" not in str(result["warnings"])


def test_a_compared_trial_that_looks_better_than_the_winner_leads_to_their_race(show, project):
    project.script('echo "took $(( 60 / $1 ))"')
    command = """{ program = ["./app"], flags = ["{a}"], time = { pattern = 'took (\\d+)' } }"""
    project.write("study.toml", f"parameters.a = [1, 2]\nbaseline.a = 1\ncommand = {command}")
    autotune.run("study.toml")
    autotune.compare("study.toml", ["a=3"])
    page = show(autotune.open_result("study.toml").report(project.path / "study.html"))
    assert text(page, "#rival p").startswith("Trial #3 looks 1.50 times as good as this result")
    project.autotune(*shlex.split(copied(page, "#rival"))[1:])
    page = show(autotune.open_result("study.toml").report(project.path / "study.html"))
    assert text(page, "h1").startswith("Winner: a=3") and page.locator("#rival").count() == 0


def test_the_gain_is_explained_when_the_baseline_breaks_a_limit_or_is_no_time(show, project):
    tables = '[metrics]\nsize = "1024 / WG / TILE"\n[search]\nobjective = "size"\n'
    study = replay_study(project.path, tables=f'{BASELINE}{tables}[limits]\nsmall = "size < 20"')
    page = show(autotune.run(study).report(project.path / "study.html"))
    assert "the whole gain" in text(page, "#gain") and column(page, "gain", "#gain") == ["8.00×"]
    assert "speed-up" not in text(page, "main")


def test_the_page_of_a_quick_line_repeats_its_advice_and_the_line_that_goes_on(show, project):
    line = ["quick", "-p", "n=1,2", "--db", "q.sqlite", "--", "echo", "a {n}"]
    project.autotune(line[0], "--no-confirm", *line[1:])
    page = show(autotune.open_result("q.sqlite").report(project.path / "study.html"))
    assert "give --check" in text(page, ".warnings")
    assert shlex.split(copied(page, "#continue")) == ["autotune", *line]
