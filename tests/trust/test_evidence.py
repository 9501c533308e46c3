"""A configuration that has been wrong or has crashed is handed out by no command."""

import numpy as np
import pytest

import autotune
from autotune import AutotuneError

STUDY = """
[parameters]
k = [3, 2, 1]
[problem]
n = 10
[baseline]
k = 3
[command]
program = ["./app"]
flags = ["{k}"]
env = { N = "{n}" }
time = { pattern = 'took (\\S+)' }
[[command.expect]]
pattern = 'answer (\\d+)'
"""
WRONG = 'echo "took 1 answer 0"; exit'


@pytest.fixture
def app(project):
    """Writes a program whose best setting is k = 1, and which first does `trouble`."""

    def write(trouble, study=STUDY):
        project.script(
            f'echo "$1" >> "$HERE/runs.log"\n{trouble}\necho "took $1 answer 42"\n',
        )
        project.write("study.toml", study)
        return project

    return write


def looked_up(**problem):
    device = autotune.open_result("study.sqlite").to_dict()["device"]
    return autotune.lookup("study.sqlite", device, problem)


@pytest.mark.parametrize("fault", [WRONG, "kill -SEGV $$"])
def test_a_fault_on_one_problem_counts_for_the_others(app, fault):
    project = app(f"[ $1 = 1 ] && [ $N = 7 ] && {{ {fault}; }}")
    assert autotune.run("study.toml").config == looked_up(n=10) == {"k": 1}
    assert autotune.run("study.toml", problem={"n": 7}, confirm=False).config == {"k": 2}

    assert looked_up(n=10) is None
    for name in ("study.toml", "study.sqlite"):
        stored = autotune.open_result(name, problem={"n": 10})
        assert stored.config is None
        with pytest.raises(AutotuneError, match=r"k=1, (was wrong|crashed) .in the run for n=7"):
            stored.export()
    assert stored.trials().set_index("k").status[1] in ("wrong", "crashed")
    stored.report("page.html")
    assert "in the run for n=7" in (project.path / "page.html").read_text()
    assert not autotune.verify("study.toml", problem={"n": 10})

    race = autotune.compare("study.toml", ["k=1", "k=2"])
    assert race.config == {"k": 2}
    assert any("k=1" in warning and "cannot win" in warning for warning in race.warnings)
    assert autotune.run("study.toml").config == looked_up(n=10) == {"k": 2}


def test_a_timeout_counts_only_for_its_own_problem(app):
    app("[ $1 = 1 ] && [ $N = 7 ] && sleep 60", STUDY + "[search]\ntimeout = 1")
    assert autotune.run("study.toml", problem={"n": 7}, confirm=False).config == {"k": 2}
    assert autotune.run("study.toml", confirm=False).config == {"k": 1}


def test_a_fault_is_forgotten_once_the_program_is_mended(app):
    project = app(f"[ $1 = 1 ] && [ $N = 7 ] && {{ {WRONG}; }}")
    assert autotune.run("study.toml", problem={"n": 7}, confirm=False).config == {"k": 2}
    project.edit("app", "$N = 7", "$N = 0")
    assert autotune.run("study.toml", confirm=False).config == {"k": 1}


def test_removing_the_check_that_showed_a_fault_does_not_undo_it(app):
    project = app(f"[ $1 = 1 ] && [ $N = 7 ] && {{ {WRONG}; }}", STUDY + "[[checks]]\nn = 7")
    assert autotune.run("study.toml", confirm=False).config == {"k": 2}
    project.write("study.toml", STUDY)
    assert autotune.run("study.toml", confirm=False).config == {"k": 2}


@pytest.mark.parametrize("confirm", [True, False])
def test_a_winner_that_is_wrong_once_in_forty_runs_loses(app, confirm):
    project = app(f'[ $1 = 1 ] && [ $(grep -cx 1 "$HERE/runs.log") = 40 ] && {{ {WRONG}; }}')
    result = autotune.run("study.toml", confirm=confirm)
    assert result.config == {"k": 2}
    validation = result.to_dict()["validation"]
    assert validation["checked_runs"] >= 60
    assert (1 - validation["failure_rate_below"]) ** validation["checked_runs"] == pytest.approx(
        0.05
    )
    said = project.autotune("status", "study.toml").stdout
    assert f"right in {validation['checked_runs']} runs, so it fails in under" in said


def test_a_winner_that_needs_the_cache_of_another_loses(app):
    app(
        f"[ $1 = 1 ] && [ ! -e table ] && {{ {WRONG}; }}\necho made > table",
        STUDY.replace("[command]", '[command]\nkeep = ["table"]'),
    )
    assert autotune.run("study.toml").config == {"k": 2}


def test_a_stored_winner_is_run_again_before_it_is_reported(app, monkeypatch):
    app(f'[ $1 = 1 ] && [ -n "$ROTTEN" ] && {{ {WRONG}; }}')
    assert autotune.run("study.toml").config == {"k": 1}
    monkeypatch.setenv("ROTTEN", "1")
    assert autotune.run("study.toml").config == {"k": 2}
    monkeypatch.delenv("ROTTEN")
    assert autotune.run("study.toml").config == looked_up() == {"k": 2}


@pytest.mark.parametrize("trouble", ['echo "no licence"; exit', "exit 3"])
def test_a_baseline_that_failed_for_an_outside_reason_is_tried_again(app, monkeypatch, trouble):
    app(f'[ -z "$LICENCE" ] && {{ {trouble}; }}')
    with pytest.raises(AutotuneError, match="the baseline failed"):
        autotune.run("study.toml")
    monkeypatch.setenv("LICENCE", "1")
    result = autotune.run("study.toml", confirm=False)
    assert (result.config, result.to_dict()["counts"]) == ({"k": 1}, {"ok": 3})


def test_nothing_is_exported_while_the_baseline_gives_another_answer(app, monkeypatch):
    app(f'[ -n "$CHANGED" ] && {{ {WRONG}; }}')
    autotune.run("study.toml", confirm=False)
    monkeypatch.setenv("CHANGED", "1")
    with pytest.raises(AutotuneError, match="start afresh with another --db"):
        autotune.run("study.toml", confirm=False)
    assert autotune.open_result("study.toml").config is None


def test_a_kernel_that_was_wrong_stays_out_when_only_its_data_changes(project):
    source = """kernel void twice(global float *y, global const float *x, int n) {
        int i = get_global_id(0);
        if (i < (ROUGH ? n / 64 * 64 : n)) y[i] = 2 * x[i];
    }"""

    def arguments(n, seed):
        x = np.random.default_rng(seed).random(n, np.float32)
        return {"y": np.empty_like(x), "x": x, "n": np.int32(n)}

    def tune(seed, checks):
        return autotune.tune_kernel(
            source,
            arguments(640, seed),
            {"ROUGH": [0, 1]},
            global_size="n",
            local_size=64,
            reference=lambda x: {"y": 2 * x},
            checks=checks,
            db="twice.sqlite",
            device="cpu",
        )

    tune(0, [arguments(100, 0)])
    assert tune(1, []).trials().set_index("ROUGH").status.to_dict() == {0: "ok", 1: "wrong"}


def test_a_wrong_candidate_is_not_cleared_by_making_it_the_baseline(app, monkeypatch):
    project = app(f'[ $1 = 1 ] && [ -n "$UNLUCKY" ] && {{ {WRONG}; }}')
    monkeypatch.setenv("UNLUCKY", "1")
    autotune.run("study.toml", confirm=False)
    monkeypatch.delenv("UNLUCKY")
    project.edit("study.toml", "k = 3\n", "k = 1\n")
    with pytest.raises(AutotuneError, match="k=1 is wrong"):
        autotune.run("study.toml")
