"""`tune` and `[python]` studies from end to end."""

import ctypes
import re
import sys
import time

import numpy as np

import autotune
from tests.manual.pages import ROOT, blocks_of

X = np.random.default_rng(0).random(100)


def test_the_manuals_study_is_run_verified_and_looked_up(project):
    for block in blocks_of(ROOT / "docs/functions.md"):
        if block.file_name:
            project.write(block.file_name, block.text)
    result = autotune.run("study.toml", device="all")
    assert result.to_dict()["counts"] == {"ok": 2}
    assert (
        autotune.lookup("study.sqlite", result.to_dict()["device"], {"n": 20000}) == result.config
    )
    assert autotune.verify("study.toml")
    project.edit("filters.py", "def signals", "convolve = lambda *_, method: method\ndef signals")
    losers = [method for method in ("direct", "fft") if method != result.config["method"]]
    project.edit("study.toml", 'method = "direct"', f"method = {losers[0]!r}")
    assert not autotune.verify("study.toml")


def test_each_way_to_fail_is_one_rejected_trial():
    def fragile(x, way):
        print("output " * 1000)
        failures = {
            "raises": lambda: 1 / 0,
            "exits": lambda: sys.exit(3),
            "crashes": lambda: ctypes.string_at(0),
            "hangs": lambda: time.sleep(60),
            "is greedy": lambda: np.ones(10**15),
        }
        return failures.get(way, x.sum)()

    ways = ["works", "raises", "exits", "crashes", "hangs", "is greedy"]
    result = autotune.tune(
        fragile, {"way": ways}, args=(X,), timeout=0.7, build_timeout=0.1, confirm=False
    )
    trials = result.trials().set_index("way").loc[ways]
    assert list(trials.status) == ["ok", *["crashed"] * 3, "timeout", "launch_failed"]
    assert re.fullmatch(
        r"raised ZeroDivisionError: .* \(test_functions.py, line \d+\)", trials.reason["raises"]
    )
