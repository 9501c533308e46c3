"""`autotune verify` runs a winner against today's files, and never searches."""

import json
import shutil

import pytest

import autotune
from autotune import AutotuneError

APP = """
echo "$1 $2" >> "$HERE/runs.log"
answer=42; took=$1
echo "took $took answer $answer"
"""
STUDY = """
[parameters]
k = [3, 2, 1]
[problem]
n = 10
[[checks]]
n = 7
[baseline]
k = 3
[command]
program = ["./app"]
flags = ["{k}", "{n}"]
time = { pattern = 'took (\\S+)' }
[[command.expect]]
pattern = 'answer (\\d+)'
"""


@pytest.fixture
def tuned(project):
    project.script(APP)
    project.write("study.toml", STUDY)
    autotune.run("study.toml", confirm=False).export("best.json", format="json")
    (project.path / "runs.log").unlink()
    return project


def test_it_runs_the_winner_on_every_input_and_leaves_the_database_alone(tuned):
    before = (tuned.path / "study.sqlite").read_bytes()
    found = tuned.json("verify", "study.toml", "--max-slowdown", "5%")
    assert (found["passed"], found["config"], found["slowdown"]) == (True, {"k": 1}, 0)
    assert set(tuned.lines("runs.log")) == {"1 10", "1 7"}
    assert found["checked_runs"] <= tuned.lines("runs.log").count("1 10")
    assert (tuned.path / "study.sqlite").read_bytes() == before


def test_a_winner_that_an_edit_has_made_wrong_fails_and_is_withdrawn(tuned):
    tuned.edit("app", "took=$1", 'took=$1; [ "$1 $2" = "1 7" ] && answer=41')
    assert "k=1 is wrong: with n=7" in tuned.autotune("verify", "study.toml", status=1).stdout
    assert "2 10" not in tuned.lines("runs.log")
    assert not autotune.verify("study.toml")
    with pytest.raises(AutotuneError, match="found that k=1 fails"):
        autotune.open_result("study.sqlite").export()
    tuned.script(APP)
    assert autotune.open_result("study.toml").config == {"k": 1}, "the edit has been undone"
    assert autotune.open_result("study.sqlite").config is None
    assert autotune.verify("study.toml")
    assert autotune.open_result("study.sqlite").config == {"k": 1}


def test_it_verifies_the_winner_that_export_gives(tuned):
    tuned.edit("app", "took=$1", "took=$((9 - $1 % 3))")
    assert autotune.run("study.toml", confirm=False).config == {"k": 2}
    tuned.script(APP)
    assert autotune.verify("study.toml").config == autotune.open_result("study.toml").config


def test_an_exported_winner_must_be_right_on_the_problem_that_the_study_now_has(tuned):
    tuned.edit("app", "took=$1", 'took=$1; [ "$1 $2" = "1 20" ] && answer=41')
    tuned.edit("study.toml", "n = 10", "n = 20")
    assert autotune.verify("study.toml", config="best.json", problem={"n": 10}, db="none.sqlite")
    assert "with n=20" in autotune.verify("study.toml", config="best.json").reason


def test_a_failing_loser_does_not_hide_the_winner_and_a_failing_baseline_is_remembered(project):
    project.script(APP.replace("took=$1", "took=$1; [ $2 = 2$1 ] && answer=41"))
    project.write("study.toml", STUDY.replace("k = 3\n", "k = 1\n") + "equals = 42")
    result = autotune.run("study.toml", confirm=False)
    (project.path / "loser.json").write_text('{"k": 2}', encoding="utf-16")
    assert not autotune.verify("study.toml", config="loser.json", problem={"n": 22})
    assert autotune.open_result("study.toml").config == {"k": 1}
    assert not autotune.verify("study.toml", problem={"n": 21})
    for stored in (autotune.open_result("study.toml"), result):
        with pytest.raises(AutotuneError, match="k=1, was wrong"):
            stored.export()


def test_a_failure_that_every_configuration_shares_is_not_stored(project, monkeypatch):
    project.script(APP.replace("took=$1", 'took=$1; [ -n "$BROKEN" ] && exit 3'))
    project.write("study.toml", STUDY.replace("[baseline]\nk = 3\n", "") + "equals = 42")
    autotune.run("study.toml", confirm=False)
    monkeypatch.setenv("BROKEN", "1")
    assert "fails too" in autotune.verify("study.toml").warnings[0]
    monkeypatch.delenv("BROKEN")
    assert autotune.verify("study.toml")


def test_a_slower_winner_fails_only_beyond_the_limit(tuned):
    tuned.edit("app", "took=$1", "took=$1.08")
    slow = autotune.verify("study.toml", max_slowdown="5%")
    assert (slow.passed, slow.slowdown) == (False, pytest.approx(0.08))
    assert "8.0% slower" in slow.reason
    assert autotune.verify("study.toml", max_slowdown=0.1)


def test_an_exported_file_is_enough_in_a_fresh_checkout(tuned):
    checkout = tuned.path / "checkout"
    checkout.mkdir()
    for name in ("app", "study.toml", "best.json"):
        shutil.copy(name, checkout)
    found = autotune.verify("checkout/study.toml", config="checkout/best.json", max_slowdown="1%")
    assert (found.passed, found.stored_time_s) == (True, 1)
    assert not list(checkout.glob("*.sqlite*"))


def test_a_winner_that_breaks_a_new_constraint_fails_without_a_run(tuned):
    tuned.write("study.toml", STUDY + '[constraints]\nbig = "k > 1"')
    assert "no longer allowed" in autotune.verify("study.toml").reason
    assert not tuned.lines("runs.log")


def test_what_cannot_be_verified_is_an_error_and_no_pass(tuned):
    elsewhere = json.loads((tuned.path / "best.json").read_text()) | {"device": "another"}
    for text, limit, message in [
        ("-k 1", None, "is not JSON"),
        ("[1]", None, "holds no configuration"),
        ('{"other": 1}', None, "none of the study's parameters"),
        ('{"k": 1}', "5%", "the file holds no time"),
        (json.dumps(elsewhere), "5%", "the stored time is from another"),
        ('{"k": 1}', "5", "takes a percentage"),
    ]:
        tuned.write("given.json", text)
        with pytest.raises(AutotuneError, match=message):
            autotune.verify("study.toml", config="given.json", max_slowdown=limit)
    assert "no database" in tuned.autotune("verify", "study.toml", "--db", "x", status=2).stderr


def test_a_kernel_is_verified_after_its_source_is_edited(project):
    kernel = """
        kernel void twice(global float *y, global const float *x) {
            int i = get_global_id(0);
            y[i] = WAY ? x[i] + x[i] : 2 * x[i];
        }
    """
    project.write("twice.cl", kernel)
    project.write("reference.py", "def twice(x):\n    return {'y': 2 * x}")
    project.write(
        "study.toml",
        """
        [parameters]
        WAY = [0, 1]
        [opencl]
        source = "twice.cl"
        reference = "reference.py:twice"
        [opencl.buffers]
        x = { dtype = "float32", shape = 4096 }
        y = { dtype = "float32", shape = 4096, role = "output" }
        [[opencl.launches]]
        kernel = "twice"
        args = ["y", "x"]
        global = [4096]
        """,
    )
    project.write("best.json", '{"WAY": 1}')
    assert autotune.verify("study.toml", config="best.json", device="cpu").checked_runs >= 50
    project.edit("twice.cl", "x[i] + x[i]", "x[i] * x[i]")
    assert "is wrong" in autotune.verify("study.toml", config="best.json", device="cpu").reason
