"""The report in a real browser."""

import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from itertools import product

import pytest
from typer.testing import CliRunner

import autotune
from autotune.cli import app
from tests.report.studies import replay_study

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
SECTIONS = [
    "verdict",
    "finalists",
    "progress",
    "effects",
    "pair",
    "rejections",
    "drift",
    "phases",
    "trials",
    "system",
]
MARKUP = "</script><img src=x onerror=alert(1)>"
PROGRAM = """\
#!/bin/sh
[ "$1" = 3 ] && { echo "$2 $(printf '\\033')[2J" >&2; exit 1; }
echo "took $(( $1 < 5 ? 10 - $1 : 90 ))"
"""
COMMAND_STUDY = f"""
[parameters]
block = [1, 2, 3, 8]
text = ['{MARKUP}', '$x_{{ 名']
[command]
program = ["./program"]
flags = ["{{block}} {{text}}"]
time = {{ pattern = 'took (\\d+)' }}
"""


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"]
        )


@pytest.fixture
def show(browser):
    """Opens a report. The test fails on any script error, dialog or request for another file."""
    page, trouble = browser.new_page(), []
    page.on("pageerror", trouble.append)
    page.on("dialog", trouble.append)
    page.on("console", trouble.append)
    page.on(
        "request",
        lambda r: r.url.startswith("data:") or r.is_navigation_request() or trouble.append(r),
    )

    def open_(path):
        page.goto(path.as_uri())
        return page

    yield open_
    page.close()
    assert not trouble


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    tables = '[baseline]\nWG = 32\nTILE = 1\nMODE = "plain"\n[metrics]\n"GB/s" = "0.004 / time_s"'
    study = replay_study(tmp_path_factory.mktemp("report"), tables=tables)
    autotune.run(study)
    assert CliRunner().invoke(app, ["report", str(study)]).exit_code == 0
    return study


def column(page, name):
    place = page.locator("#table th").all_text_contents().index(name) + 1
    return page.locator(f"#table .trial td:nth-child({place})").all_text_contents()


def test_the_page_answers_the_mornings_questions_in_order(show, study):
    page = show(study.with_suffix(".html"))
    assert page.locator("section").evaluate_all("all => all.map(s => s.id)") == SECTIONS
    assert page.text_content("h1").startswith("Winner: WG=64,TILE=4,MODE=fast, 2.8")
    assert page.text_content("#line") == "-DWG=64 -DTILE=4 -DMODE=fast"
    places = page.locator("#finalists .tag").all_text_contents()
    assert (places[0], places[-1]) == ("best", "baseline")
    assert page.locator("#effects figcaption code").all_text_contents() == ["WG", "TILE", "MODE"]
    assert page.locator(".heat .all-rejected").count() == 3
    assert page.text_content(".heat .holds-best") == "1.000 ms"
    assert page.text_content(".rule code") == "WG * TILE >= 512"
    assert "Test GPU" in page.text_content("#system")
    assert all(chart.bounding_box()["height"] > 80 for chart in page.locator("svg").all())


def test_the_table_sorts_filters_and_turns_pages(show, study):
    page = show(study.with_suffix(".html"))
    page.click("#table th button:text-is('time')")
    assert column(page, "time")[:2] == ["1.000 ms", "1.050 ms"]
    page.click("#table th button:text-is('WG')")
    page.click("#table th button:text-is('WG')")
    assert column(page, "WG")[0] == "128"
    page.click("#next")
    assert page.text_content("#shown") == "26–32 of 32"
    page.fill("#filter", "wrong tile=8")
    assert column(page, "WG") == ["128", "128", "64", "64"]
    page.click("#copy")
    assert page.evaluate("getSelection().toString()") == "-DWG=64 -DTILE=4 -DMODE=fast"


@pytest.mark.skipif(sys.platform == "win32", reason="the program is a shell script")
def test_a_programs_cliffs_show_and_its_values_and_output_stay_text(show, tmp_path):
    (tmp_path / "program").write_text(PROGRAM)
    (tmp_path / "program").chmod(0o755)
    (tmp_path / "study.toml").write_text(COMMAND_STUDY, encoding="utf-8")
    result = autotune.run(tmp_path / "study.toml", confirm=False)
    page = show(result.report(tmp_path / "page.html"))
    assert page.locator("img").count() == 0
    assert MARKUP in column(page, "text")
    assert MARKUP in page.text_content("#rejections")
    assert "\x1b" not in page.text_content("#rejections")
    assert "$x_{ 名" in page.text_content("#effects svg[aria-label$=' text']")
    cliff = page.text_content("svg[aria-label='Time and context switches against block']")
    assert "context switches" in cliff
    assert "50 s" in cliff


def edited(study, folder, *statements):
    """A copy of the study's database after some SQL, as a result."""
    copy = shutil.copy(study.with_suffix(".sqlite"), folder / "copy.sqlite")
    with closing(sqlite3.connect(copy)) as connection, connection:
        for statement, rows in statements:
            connection.executemany(statement, rows)
    return autotune.open_result(copy)


def test_a_study_without_trials_has_every_section(show, study, tmp_path):
    tables = ("samples", "readings", "races", "trials")
    none = "json_set(verdict, '$.kind', 'none', '$.best', NULL, '$.finalists', json('[]'))"
    result = edited(
        study,
        tmp_path,
        *((f"DELETE FROM {table}", [()]) for table in tables),
        (f"UPDATE searches SET verdict = {none}", [()]),
        ("UPDATE runs SET ended_at = NULL, ending = 'the baseline failed', phases = '{}'", [()]),
    )
    page = show(result.report(tmp_path / "page.html"))
    assert page.locator("section").count() == len(SECTIONS)
    assert page.text_content("h1").startswith("No valid result")
    assert "the baseline failed" in page.text_content(".warnings")
    assert page.text_content("#trials .empty") == "No trial has finished."


def test_a_large_study_on_several_devices_stays_small(show, study, tmp_path):
    count = int(os.environ.get("AUTOTUNE_TEST_TRIALS", 10_000))
    trials = [
        (
            json.dumps({"MODE": "plain", "TILE": tile, "WG": wg}),
            json.dumps({"time_s": wg * tile * 1e-5}),
            f"{tile % 2}: Test GPU",
        )
        for wg, tile in product(range(200, 200 + count // 100), range(1, 101))
    ]
    new_trial = (
        "INSERT INTO trials (config, summary, unit, search_id, status, runs, checks, pace, quiet, "
        "running, deaths, started_at) VALUES (?, ?, ?, 1, 'ok', 1, '[]', 1, 0, 0, 0, 0)"
    )
    new_reading = "INSERT INTO telemetry (sensors, at, run_id, trial_id) VALUES (?, ?, 1, 1)"
    readings = [('{"temperature_c": 70}', 2e9 + at) for at in range(2000)]
    result = edited(study, tmp_path, (new_trial, trials), (new_reading, readings))
    path = result.report(tmp_path / "page.html")
    assert path.stat().st_size < 1e6 + 50 * count
    page = show(path)
    assert page.locator("*").count() < 6000
    assert "Temperature" in page.text_content("#drift")
    page.click("#table th button:text-is('time')")
    page.click("#table th button:text-is('time')")
    assert page.text_content("#shown") == f"1–25 of {count + 32:,}"
    assert (column(page, "TILE")[0], column(page, "device")[0]) == ("100", "0: Test GPU")


def test_a_report_replaces_an_earlier_one_but_loses_no_other_file(tmp_path):
    study = replay_study(tmp_path, {"x": [1]}, lambda x: 1.0)
    result, path = (
        autotune.run(study, db=tmp_path / "trials.db", confirm=False),
        tmp_path / "a.html",
    )
    path.write_text("notes")
    result.report(path)
    path.write_text(path.read_text(encoding="utf-8") + "older", encoding="utf-8")
    result.report(path)
    assert [backup.read_text() for backup in tmp_path.glob("*.bak*")] == ["notes"]
    with pytest.raises(autotune.AutotuneError, match="is a database"):
        result.report(tmp_path / "trials.db")
