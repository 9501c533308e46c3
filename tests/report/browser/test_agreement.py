"""Each figure has one source, so the report agrees with itself and with the commands."""

import re

import pytest

from tests.report.browser.reading import column, copied, found, listed, text
from tests.report.browser.test_page import edited


def test_every_section_counts_the_same_rejected_trials(show, each):
    page = show(each)
    rejected = int(text(page, "#rejected dd"))
    causes = [int(own.split()[0]) for own in page.locator(".cause b").all_text_contents()]
    page.click("#rejected dd a")
    assert rejected == sum(causes) == listed(page) > 0
    assert f"Rejected: {rejected} trial" in text(page, "#rejections")
    cells = page.locator("#heat td[title]").evaluate_all("all => all.map(cell => cell.title)")
    assert not cells or sum(map(int, re.findall(r"(\d+) rejected", " ".join(cells)))) == rejected


def test_each_count_leads_to_that_many_trials(show, each):
    page = show(each)
    for link in page.locator("#tried a, #rejected a, .cause b a").all():
        link.click()
        assert listed(page) == int(link.inner_text().split()[0])
    assert int(text(page, "#tried dd")) == sum(each.json("status", "study.toml")["counts"].values())


def test_a_trial_over_a_limit_is_explained_and_one_that_was_cut_off_is_not_rejected(
    show, full, tmp_path
):
    cut = "UPDATE trials SET status = 'cut_off' WHERE id = (SELECT max(id) FROM trials WHERE ?)"
    before = text(show(full), "#rejected dd")
    passed = "json_extract(summary, '$.time_s') BETWEEN 0.0035 AND 0.0049"
    result = edited(full, tmp_path, (cut.replace("?", passed), [()]))
    page = show(result.report(tmp_path / "page.html"))
    assert text(page, "#rejected dd") == before and "1 cut off" in text(page, "#tried")
    assert "counts it as ok" in text(page, "#rejections")
    over = re.search(r"(\d+) over_limit", text(page, "#rejected"))[1]
    assert f" ok ({over} of them over a limit)" in full.autotune("status", "study.toml").stdout
    assert "is not counted as rejected" in text(page, "#rejections")


@pytest.mark.parametrize("slowdown", [1, 1.6])
@pytest.mark.parametrize("study", ["full", "small"])
def test_the_winner_has_one_confirmed_time_and_one_search_time(
    show, request, tmp_path, study, slowdown
):
    slowed = ("UPDATE trials SET pace = ?", [(slowdown,)])
    page = show(
        edited(request.getfixturevalue(study), tmp_path, slowed).report(tmp_path / "a.html")
    )
    (number,) = found(page, "winner")
    assert column(page, "#", "#finalists")[0] == str(number)
    confirmed, searched = (
        {column(page, name)[0], column(page, name, "#finalists")[0]}
        for name in ("confirmed time", "search time")
    )
    assert confirmed == {text(page, "#time dd")}
    assert searched == {text(page, ".heat .holds-best")}
    assert ("slowdown" in text(page, "#table thead")) == (confirmed != searched and slowdown > 1)


@pytest.mark.parametrize(("study", "formats"), [("full", 1), ("small", 2)])
def test_each_copy_button_gives_what_its_export_prints(show, request, study, formats):
    project = request.getfixturevalue(study)
    page = show(project)
    commands = page.locator(".export .label code").all_text_contents()
    assert len(commands) == formats
    for place, command in enumerate(commands):
        printed = project.autotune(*command.split()[1:], "study.toml").stdout
        assert copied(page, f".export >> nth={place} >>") + "\n" == printed
