import logging
import sqlite3
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest

import autotune
from autotune.api.lookup import APPLICATION_ID, FORMAT
from autotune.store import schema
from tests.report.studies import replay_study

FALLBACK = {"WG": 1}


def tune(folder, n, *, timing=lambda WG: 1 / WG, **options):
    """The best is the largest WG that is at most n."""
    tables = '[problem]\nn = 1\nkind = "a"\n[constraints]\nfits = "WG <= n"'
    study = replay_study(folder, {"WG": [2, 16, 128]}, timing, tables)
    autotune.run(study, problem={"n": n}, **options)
    return study.with_suffix(".sqlite")


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd name #1?")
    tune(folder, 20)
    return tune(folder, 1000)


@pytest.mark.parametrize(
    ("device", "problem", "nearest", "expected"),
    [
        ("Test GPU", {"n": 20}, False, 16),
        (" test gpu ", {"n": 1000, "kind": "a"}, False, 128),
        ("Test GPU", None, False, 128),
        (SimpleNamespace(name="Test GPU", driver_version=""), {"n": 20}, False, 16),
        (SimpleNamespace(name="Test GPU", driver_version="2.0"), {"n": 20}, False, 1),
        ("Test", {"n": 20}, False, 1),
        ("Test GPU", {"n": 100}, False, 1),
        ("Test GPU", {"n": 100}, True, 16),
        ("Test GPU", {"n": 200}, True, 128),
        ("Test GPU", {"n": 20, "kind": "b"}, True, 1),
        ("Test GPU", {"m": 20}, True, 1),
    ],
)
def test_the_device_and_the_problem_choose_the_result(db, device, problem, nearest, expected):
    found = autotune.lookup(db, device, problem, fallback=FALLBACK, nearest=nearest)
    assert found == {"WG": expected}


def test_a_result_from_before_an_edit_is_never_returned(tmp_path, caplog):
    tune(tmp_path, 20)
    db = tune(tmp_path, 1000)
    tune(tmp_path, 1000, timing=lambda WG: float(WG), confirm=False)
    with caplog.at_level(logging.INFO, "autotune"):
        assert autotune.lookup(db, "Test GPU", {"n": 1000}) is None
        assert autotune.lookup(db, "Test GPU", {"n": 20}) is None
    assert "confirmed no configuration" in caplog.messages[0]
    assert "recording.json changed" in caplog.messages[1]
    tune(tmp_path, 1000, timing=lambda WG: float(WG))
    assert autotune.lookup(db, "Test GPU", {"n": 1000}) == {"WG": 2}


def test_a_database_that_cannot_be_used_gives_the_fallback_and_is_left_alone(db, tmp_path):
    (tmp_path / "text").write_text("not a database " * 20)
    (tmp_path / "empty").touch()
    (tmp_path / "newer").write_bytes(db.read_bytes())
    with closing(sqlite3.connect(tmp_path / "newer")) as connection:
        connection.execute(f"PRAGMA user_version = {FORMAT + 1}")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for path in (*before, tmp_path / "missing", tmp_path):
        assert autotune.lookup(path, "Test GPU", fallback=FALLBACK) == FALLBACK
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_it_keeps_step_with_the_databases_format():
    assert (schema.APPLICATION_ID, len(schema.REVISIONS)) == (APPLICATION_ID, FORMAT)


def test_it_needs_only_the_standard_library(db):
    script = (
        "import sys; before = set(sys.modules); import autotune;"
        "print(autotune.lookup(sys.argv[1], 'Test GPU'));"
        "new = {name.split('.')[0] for name in sys.modules.keys() - before};"
        "print(new - sys.stdlib_module_names)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, db], text=True)
    assert printed.splitlines() == ["{'WG': 128}", "{'autotune'}"]
