"""The page as a whole: its sections, its size, and that a study's text stays text."""

import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from itertools import product

import pytest

import autotune
from tests.report.browser.reading import column, found
from tests.report.studies import TILES, replay_study

SECTIONS = [
    "verdict",
    "gain",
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


def test_the_page_answers_the_mornings_questions_in_order(show, full):
    page = show(full)
    assert page.locator("section").evaluate_all("all => all.map(s => s.id)") == SECTIONS
    assert page.text_content("h1").startswith("Winner: WG=64,TILE=4,MODE=fast, 2.8")
    assert page.text_content(".export .copy code") == "-DWG=64 -DTILE=4 -DMODE=fast"
    places = page.locator("#finalists .tag").all_text_contents()
    assert (places[0], places[-1]) == ("winner", "baseline")
    assert page.text_content(".heat .holds-best") == "1.000 ms"
    assert "Test GPU" in page.text_content("#system")
    assert all(chart.bounding_box()["height"] > 80 for chart in page.locator("svg:visible").all())


@pytest.mark.skipif(sys.platform == "win32", reason="the program is a shell script")
def test_a_programs_cliffs_show_and_its_values_and_output_stay_text(show, tmp_path):
    (tmp_path / "program").write_text(PROGRAM)
    (tmp_path / "program").chmod(0o755)
    (tmp_path / "study.toml").write_text(COMMAND_STUDY, encoding="utf-8")
    result = autotune.run(tmp_path / "study.toml", confirm=False)
    page = show(result.report(tmp_path / "page.html"))
    assert page.locator("img").count() == 0
    assert MARKUP in column(page, "text") and len(found(page, f"text={MARKUP}")) == 4
    assert MARKUP in page.text_content("#rejections")
    assert "\x1b" not in page.text_content("#rejections")
    assert "$x_{ 名" in page.text_content("#effects svg[aria-label$=' text']")
    cliff = page.text_content("svg[aria-label='Time and context switches against block']")
    assert "context switches" in cliff
    assert "50 s" in cliff


def edited(project, folder, *statements):
    """A copy of the study's database after some SQL, as a result."""
    copy = shutil.copy(project.path / "study.sqlite", folder / "copy.sqlite")
    with closing(sqlite3.connect(copy)) as connection, connection:
        for statement, rows in statements:
            connection.executemany(statement, rows)
    return autotune.open_result(copy)


def test_a_study_without_trials_has_every_section(show, full, tmp_path):
    tables = ("samples", "readings", "races", "trials")
    none = "json_set(verdict, '$.kind', 'none', '$.best', NULL, '$.finalists', json('[]'))"
    result = edited(
        full,
        tmp_path,
        *((f"DELETE FROM {table}", [()]) for table in tables),
        (f"UPDATE searches SET verdict = {none}", [()]),
        ("UPDATE runs SET ended_at = NULL, ending = 'the baseline failed', phases = '{}'", [()]),
    )
    page = show(result.report(tmp_path / "page.html"))
    assert page.locator("section").count() == len(SECTIONS)
    assert page.text_content("h1").startswith("Unfinished: the run stopped with an error")
    assert "the baseline failed" in page.text_content(".warnings")
    assert page.text_content("#trials .empty") == "No trial has finished."


def test_a_large_study_on_several_devices_stays_small(show, full, tmp_path):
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
    values = {"WG": [*TILES["WG"], *range(200, 200 + count // 100)], "TILE": list(range(1, 101))}
    listed = "UPDATE searches SET parameters = ?", [(json.dumps(TILES | values),)]
    result = edited(full, tmp_path, (new_trial, trials), (new_reading, readings), listed)
    path = result.report(tmp_path / "page.html")
    assert path.stat().st_size < 1e6 + 50 * count
    page = show(path)
    assert page.locator("*").count() < 6000
    assert page.locator("#quick .excluded").count() == 0
    assert "Temperature" in page.text_content("#drift")
    page.click("#table th button:text-is('search time')")
    page.click("#table th button:text-is('search time')")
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
