"""Registers, spills and shared memory reach every place that shows a trial."""

import base64
import gzip
import json
import os
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

import autotune
from autotune.cli import app
from autotune.targets import registry

STUDY = """
parameters.k = [1, 2, 3, 4]
baseline.k = 1
limits.occupancy = "registers <= 64"
formula = { seconds = "12 / k", result = "0 if k == 3 else 42", expected_in = "answer.txt" }
"""
WINNER = "40 registers, 8 bytes spilled, 8,192 bytes of shared memory"


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("resources")
    (folder / "answer.txt").write_text("42")
    (folder / "study.toml").write_text(STUDY)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(registry.TARGETS, "formula", "tests.report.compiled:CompiledTarget")
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)
        yield folder / "study.toml", autotune.run(folder / "study.toml", strategy="exhaustive")


def printed(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout


def test_the_summary_gives_the_winners_once(tuned):
    summary = " ".join(printed("status", tuned[0]).split())
    assert f"Resources {WINNER}" in summary
    assert summary.count("registers") == 1


def test_the_list_of_trials_gives_those_of_each_that_ran_rightly(tuned):
    remarks = dict(re.findall(r"k=(\d)  (.*)", printed("trials", tuned[0])))
    assert (remarks["2"], remarks["3"]) == (WINNER, "gave 0, expected 42")
    assert re.match("80 registers, 24 bytes spilled, 16,384 .*occupancy", remarks["4"])


def test_the_data_frames_have_a_column_for_each(tuned):
    columns = ["registers", "spill_bytes", "shared_bytes"]
    for frame in (tuned[1].trials(), tuned[1].samples()):
        assert frame[frame.k == 2][columns].drop_duplicates().values.tolist() == [[40, 8, 8192]]


def test_the_page_gives_them_for_the_winner_the_finalists_and_each_trial(tuned, tmp_path):
    printed("report", tuned[0], "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    figures = dict(re.findall(r"<dt>(.*?)</dt><dd>(.*?)</dd>", page))
    assert (figures["Registers"], figures["Bytes of shared memory"]) == ("40", "8,192")
    assert "<td>20</td><td>0</td><td>4,096</td>" in page
    packed = re.search(r'id="data"[^>]*>(.*?)</script>', page)[1]
    table = json.loads(gzip.decompress(base64.b64decode(packed)))["columns"]
    (spilled,) = (column["numbers"] for column in table if column["name"] == "spill_bytes")
    assert sorted(spilled, key=str) == [0, 24, 8, None]
