import json
import signal
from types import SimpleNamespace

import pytest

from autotune.api import following
from autotune.cli.watching import show_changes
from autotune.errors import StoreError
from autotune.report.commands import Invocation


def test_a_watch_waits_for_a_run_prints_each_change_and_ends_when_it_is_killed(timed_program):
    project = timed_program
    project.write("hold-3", "")
    run = project.start("run", "study.toml", "--strategy", "exhaustive")
    watch = project.start("status", "study", "--watch", "--json")
    seen = [json.loads(watch.stdout.readline())]
    project.wait_for(lambda: "3" in project.lines("runs.log"))
    run.send_signal(signal.SIGSTOP)  # Otherwise it would cut the held run off after two seconds.

    interrupted = project.start("status", "study.sqlite", "--watch")
    line = interrupted.stdout.readline()
    assert line == "2 of 5 configurations (running): 2 ok; leader 4.000 s k=4\n"
    interrupted.send_signal(signal.SIGINT)
    assert (*interrupted.communicate(timeout=60), interrupted.returncode) == ("", "", 130)

    run.kill()
    seen += map(json.loads, watch.stdout)
    assert (watch.wait(timeout=60), run.wait()) == (0, -signal.SIGKILL)
    assert [one["state"] for one in seen] == ["running"] * (len(seen) - 1) + ["killed"]
    assert len(set(map(json.dumps, seen))) == len(seen)
    assert seen[-1]["counts"] == {"ok": 2}
    # With no run under way, there is one reading, and nothing to wait for.
    assert [found.state for found in following.follow("study.toml", None, None, {})] == ["killed"]


def test_a_watch_gives_up_on_a_run_that_never_starts(timed_program, monkeypatch):
    monkeypatch.setattr(following, "GRACE_S", 0.0)
    with pytest.raises(StoreError, match="no database"):
        list(following.follow("study.toml", None, None, {}))


def test_a_run_that_is_ending_is_not_awaited_again(capsys):
    running, done = (SimpleNamespace(as_json=lambda s=s: s) for s in ("running", "done"))
    show_changes(iter([None, running, None, done]), Invocation("study.toml"), as_json=True)
    assert tuple(capsys.readouterr()) == ('"running"\n"done"\n', "Waiting for the run to start.\n")
