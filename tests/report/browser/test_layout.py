"""Nothing is cut off on a phone or on paper."""

import itertools

import pytest

import autotune
from autotune.model import Status
from tests.report.browser.reading import listed
from tests.report.studies import replay_study

CUT_OFF = """() => {
    const width = document.documentElement.clientWidth, shown = (one) => one.checkVisibility();
    const all = [...document.querySelectorAll("main *:not(svg *)")].filter(shown);
    const scrolls = (one) => getComputedStyle(one).overflowX !== "visible" && !one.matches("input")
        && one.scrollWidth > one.clientWidth + 1;
    const sticksOut = (one) => one.getBoundingClientRect().right > width + 1;
    const tiny = (text) => text.textContent.trim() && text.getBoundingClientRect().height < 6;
    const texts = [...document.querySelectorAll("svg")].filter(shown)
        .flatMap((chart) => [...chart.querySelectorAll("text")]);
    return [...all.filter((one) => scrolls(one) || sticksOut(one)), ...texts.filter(tiny)]
        .map((one) => one.outerHTML.slice(0, 120));
}"""
A4_WIDTH = 718
"""In pixels, between margins of a centimetre."""


def cut_off(page, medium):
    page.set_viewport_size({"width": 390 if medium == "screen" else A4_WIDTH, "height": 800})
    page.emulate_media(media=medium)
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.evaluate(CUT_OFF)


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """It has many parameters with long names, long values, and two with many values."""
    folder = tmp_path_factory.mktemp("wide")
    parameters = {"rows_in_each_work_group": range(1000, 1020), "columns": range(1, 21)}
    parameters |= {f"a_rather_long_name_{number}": [0] for number in range(12)}
    parameters["options"] = ["-cl-fast-relaxed-math-and-a-very-long-tail" * 2, "none"]

    def timing(rows_in_each_work_group, columns, **_):
        return Status.WRONG if columns == 7 else rows_in_each_work_group * columns * 1e-6

    study = replay_study(folder, parameters, timing)
    return autotune.run(study, strategy="exhaustive").report(folder / "study.html")


@pytest.mark.parametrize("medium", ["screen", "print"])
def test_nothing_is_cut_off(show, each, medium):
    assert cut_off(show(each), medium) == []


@pytest.mark.parametrize("medium", ["screen", "print"])
def test_nothing_is_cut_off_in_a_wide_study_whichever_pair_is_mapped(show, wide, medium):
    page = show(wide)
    for down, across in itertools.permutations(
        ["columns", "rows_in_each_work_group", "options"], 2
    ):
        page.emulate_media(media="screen")
        page.select_option("#rows", down)
        page.select_option("#columns", across)
        assert cut_off(page, medium) == []


def test_printing_opens_what_is_folded_and_keeps_the_winner_among_the_rows(show, wide):
    page = show(wide)
    page.click("#table th button:text-is('search time')")
    page.click("#table th button:text-is('search time')")
    seen = """() => addEventListener("beforeprint", () => window.printed = [
        document.querySelectorAll("details:not([open])").length,
        document.querySelectorAll("#table .is-winner").length,
    ])"""
    page.evaluate(seen)
    assert page.pdf().startswith(b"%PDF")
    assert page.evaluate("window.printed") == [0, 1]
    assert page.locator("#table .trial").count() == 25 and listed(page) == 800
