"""Runs the manual's example, in which Kernel Tuner simulates a search over an exported cache."""

import re
import runpy
from pathlib import Path

import pytest

import autotune
from tests.report.studies import TILES, replay_study, tiles

MANUAL = (Path(__file__).parents[2] / "docs/formats.md").read_text()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("parameters", "timing"), [(TILES, tiles), ({"x": range(1, 20)}, lambda x: x * 1e-3)]
)
def test_kernel_tuner_finds_the_same_winner_in_a_partial_search(project, parameters, timing):
    pytest.importorskip("kernel_tuner")
    result = autotune.run(replay_study(project.path, parameters, timing), trials=12, confirm=False)
    result.export("cache.json", format="kernel-tuner")
    (example,) = re.findall(r"```python\n(import json, kernel_tuner.*?)```", MANUAL, re.DOTALL)
    simulated = runpy.run_path(str(project.write("example.py", example)))
    assert len(simulated["results"]) == 12
    assert {name: simulated["env"]["best_config"][name] for name in parameters} == result.config
