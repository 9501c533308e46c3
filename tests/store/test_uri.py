import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import autotune
from autotune.store import database

NAMES = ["a#b", "a?mode=ro", "100%20", "two words é", os.fsdecode(b"latin-\xe9")]


@pytest.mark.parametrize("name", NAMES)
def test_a_database_opens_under_any_name(tmp_path, name):
    path = Path(f"/{tmp_path}", f"{name}.sqlite")  # Two slashes start a UNC path too.
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript((Path(__file__).parent / "format-0002.sql").read_text())
    with database.writing(path):
        device = autotune.open_result(path).to_dict()["device"]
    assert autotune.lookup(path, device) == {"k": 1}
    assert {file.name.partition(".sqlite")[0] for file in tmp_path.iterdir()} == {name}
