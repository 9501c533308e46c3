"""The short names of objectives."""

import pytest

from autotune.errors import StudyError
from autotune.targets.registry import read_spec

COMMAND = {"program": ["true", "{k}"]}


def objectives(objective, **tables):
    data = {"parameters": {"k": [1, 2]}, "command": COMMAND, "search": {"objective": objective}}
    spec = read_spec({key: table for key, table in (data | tables).items() if table})
    return [(one.expression.text, one.maximize) for one in spec.search.objective]


def test_memory_is_the_peak_memory_of_a_program():
    assert objectives(["time", "memory"]) == [("time_s", False), ("peak_memory_bytes", False)]
    assert objectives({"maximize": "memory"}) == [("peak_memory_bytes", True)]
    with pytest.raises(StudyError, match="listed twice"):
        objectives(["memory", "peak_memory_bytes"])


@pytest.mark.parametrize(
    "tables",
    [
        {"metrics": {"memory": "k * 1024"}},
        {"parameters": {"k": [1, 2], "memory": [1]}},
        {"problem": {"memory": 1}},
        {"command": COMMAND | {"measure": {"memory": {"from": "stdout", "pattern": r"(\d+)"}}}},
    ],
)
def test_a_memory_of_the_study_keeps_its_meaning(tables):
    assert objectives("memory", **tables) == [("memory", False)]


def test_memory_is_unknown_where_it_is_not_measured():
    python = {"function": "f.py:f", "reference": "f.py:g"}
    with pytest.raises(StudyError, match="unknown name `memory`"):
        objectives("memory", command=None, python=python)
