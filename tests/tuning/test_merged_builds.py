"""A merged build can neither reject nor crown, and trials that are sent ahead take no blame."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import autotune
from autotune.targets import registry

TARGET = "tests.tuning.merging_target:MergingTarget"


@pytest.fixture
def study(project, monkeypatch):
    """The smaller k, the faster. The right result is 42."""
    monkeypatch.setitem(registry.TARGETS, "formula", TARGET)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)
    project.write("answer.txt", "42")
    text = """
        parameters.k = [8, 7, 6, 5, 4, 3, 2, 1]
        baseline.k = 8
        problem.merged = false
        formula = {{ seconds = "k / 1e5", result = "{}", expected_in = "answer.txt" }}
    """
    return lambda result: project.write("study.toml", text.format(result))


def statuses(result):
    trials = result.trials()
    return dict(zip(trials.k, trials.status, strict=True))


@pytest.mark.parametrize("failure", [0, -1], ids=["wrong", "crash"])
def test_what_fails_only_when_merged_is_not_rejected(study, failure):
    result = autotune.run(study(f"{failure} if merged and k < 3 else 42"), strategy="exhaustive")
    assert set(statuses(result).values()) == {"ok"}
    assert result.config == {"k": 1}
    assert any("failed once while it was built in one program" in w for w in result.warnings)
    assert (result.samples().k == 1).sum() >= 2000


def test_several_problems_share_the_builders_and_win_only_as_built_alone(study, project):
    study("0 if (merged and k == 2) or (k == 1 and not merged and n == 8) else 42")
    project.edit("study.toml", "baseline.k = 8", "baseline.k = 8\nproblems = [{ n = [2, 8, 32] }]")
    result = autotune.run("study.toml", trials=7)
    assert (result.verdict, result.config) == ("winner", {"k": 2})


def test_what_fails_either_way_is_rejected(study):
    result = autotune.run(study("0 if k == 1 else 42"), strategy="exhaustive")
    assert (statuses(result)[1], result.config) == ("wrong", {"k": 2})


@pytest.mark.parametrize("confirm", [True, False])
def test_what_passes_only_when_merged_never_wins(study, confirm):
    path = study("42 if merged or k > 2 else 0")
    result = autotune.run(path, strategy="exhaustive", confirm=confirm)
    assert result.config == {"k": 3}
    assert (statuses(result)[1], statuses(result)[2]) == ("wrong", "wrong")


def run_in_a_process(path):
    script = (
        "import autotune; from autotune.targets import registry\n"
        f"registry.TARGETS['formula'] = {TARGET!r}\n"
        f"autotune.run({str(path)!r}, strategy='exhaustive')"
    )
    return subprocess.run([sys.executable, "-c", script], timeout=120).returncode


@pytest.mark.skipif(sys.platform == "win32", reason="it needs SIGKILL")
def test_only_the_trial_that_kills_the_tuner_is_blamed(study):
    path = study("-2 if k == 4 else 0 if not merged and k in (5, 6, 7) else 42")
    assert run_in_a_process(path) == -9
    # What has passed only as part of a merged build is not exported meanwhile.
    assert autotune.open_result(path).config == {"k": 8}
    assert [run_in_a_process(path) for _ in range(2)] == [-9, 0]
    result = autotune.open_result(path)
    assert [k for k, status in statuses(result).items() if status == "crashed"] == [4]
    assert result.config == {"k": 1}
