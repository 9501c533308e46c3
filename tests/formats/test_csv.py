import csv
import io

import pytest

import autotune
from tests.report.studies import replay_study

FORMULAS = ["=1+1", "+1", "-O2", "@SUM(A1)", " =1", "'quoted"]


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    parameters = {"text": [*FORMULAS, 'a,"b"', "größe"], "shift": [-1], "fast": [True]}
    result = autotune.run(replay_study(tmp_path, parameters, lambda **_: 0.25), confirm=False)
    text = result.export(tmp_path / "trials.csv", format="csv")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert {row["text"] for row in rows} == {*(f"'{f}" for f in FORMULAS), 'a,"b"', "größe"}
    assert {(row["shift"], row["fast"], row["status"]) for row in rows} == {("-1", "true", "ok")}
    assert float(rows[0]["time_s"]) == pytest.approx(0.25, rel=0.002)
    assert list(rows[0]) == list(result.trials().columns)
    assert (tmp_path / "trials.csv").read_text(encoding="utf-8") == text


def test_an_edited_studys_trials_are_exported_only_from_the_database(tmp_path):
    study = replay_study(tmp_path, {"x": [1, 2]}, lambda x: 1.0)
    autotune.run(study, confirm=False)
    replay_study(tmp_path, {"x": [1, 2]}, lambda x: 2.0)
    with pytest.raises(autotune.AutotuneError, match="name the database"):
        autotune.open_result(study).export(format="csv")
    assert autotune.open_result(study.with_suffix(".sqlite")).export(format="csv").count("\n") == 3
