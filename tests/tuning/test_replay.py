import gzip
import json

import pytest

import autotune
from autotune.errors import AutotuneError
from benchmarks import scale

FAILURES = {(0, 0): "CompilationFailedConfig", (1, 0): 1e20}


@pytest.fixture
def recorded(project):
    cache = {}
    for a in range(12):
        for b in range(12):
            time = FAILURES.get((a, b), 1 + abs(a - 7) + abs(b - 3))
            times = [] if (a, b) in FAILURES else [time * 0.999, time * 1.001]
            cache[f"{a},{b}"] = {"a": a, "b": b, "time": time, "times": times}
    data = {"device_name": "card", "tune_params_keys": ["a", "b"], "cache": cache}
    (project.path / "cache.json.gz").write_bytes(gzip.compress(json.dumps(data).encode()))
    return project.write("study.toml", '[replay]\nfile = "cache.json.gz"')


def test_a_recording_supplies_the_space_the_failures_and_the_noise(recorded):
    result = autotune.run(recorded, strategy="exhaustive")
    assert (result.verdict, result.config) == ("winner", {"a": 7, "b": 3})
    assert result.to_dict()["counts"] == {"ok": 142, "build_failed": 1, "launch_failed": 1}
    assert result.time_s == pytest.approx(1e-3, rel=0.002)


def test_without_a_budget_auto_stops_by_itself_and_says_so(project, recorded):
    output = project.autotune("run", "study.toml", "--json")
    counts = json.loads(output.stdout)["counts"]
    assert sum(counts.values()) < 144
    assert "unlikely" in output.stderr
    assert project.json("run", "study.toml")["counts"] == counts


@pytest.mark.parametrize("source", ["cache.json.gz", "first.sqlite"])
def test_a_prior_guides_the_search_but_its_timings_never_win(recorded, source):
    autotune.run(recorded, db="first.sqlite", strategy="exhaustive", confirm=False)
    guided = autotune.run(recorded, trials=6, priors=[source])
    assert guided.config == {"a": 7, "b": 3}
    assert sum(guided.to_dict()["counts"].values()) == 6


def test_a_users_strategy_is_held_to_valid_and_new_configurations(recorded):
    class Stubborn:
        proposal = (("a", 2), ("b", 2))

        def __init__(self, brief):
            self.tell = lambda observation: None

        def ask(self, count):
            return [dict(self.proposal)]

    assert autotune.run(recorded, strategy=Stubborn, trials=9).to_dict()["counts"] == {"ok": 1}
    Stubborn.proposal = (("a", 99), ("b", 2))
    with pytest.raises(AutotuneError, match="not valid"):
        autotune.run(recorded, strategy=Stubborn, trials=9)


def test_a_long_search_keeps_only_its_best_trials_in_memory(tmp_path):
    marks = scale.replay(tmp_path, trials=1500, marks=3)
    assert marks[-1].objects - marks[0].objects < 200
