import os
import signal
import tempfile
import time

import psutil
import pytest

from autotune.workers.supervisor import Supervisor
from benchmarks.kills import torture


def hold_at(project, k, *flags):
    """Starts a run and returns when the program is stuck in configuration `k`."""
    before = project.lines("runs.log").count(str(k))
    project.write(f"hold-{k}", "")
    run = project.start("run", "study.toml", *flags)
    project.wait_for(lambda: project.lines("runs.log").count(str(k)) > before)
    project.wait_for(lambda: any(p.name() == "sleep" for p in project.processes()))
    (project.path / f"hold-{k}").unlink()
    return run


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_stopped_run_leaves_no_process_and_resumes_without_repeating(counted_program, name):
    project = counted_program
    run = hold_at(project, 2)
    run.send_signal(getattr(signal, name))
    run.communicate(timeout=60)
    assert run.returncode == (-9 if name == "SIGKILL" else 130)
    project.wait_for(lambda: not project.processes())
    status = project.json("status", "study.toml")
    assert (status["verdict"], status["counts"]) == ("unconfirmed", {"ok": 3})
    assert status["state"] == ("killed" if name == "SIGKILL" else "interrupted")

    assert project.json("run", "study.toml")["best"]["config"] == {"k": 1}
    assert [project.lines("runs.log").count(k) for k in "432"] == [1, 1, 2]


def test_what_was_running_at_two_deaths_of_the_tuner_is_given_up(timed_program):
    for _ in range(2):
        run = hold_at(timed_program, 3)
        run.kill()
        run.communicate()
        timed_program.wait_for(lambda: not timed_program.processes())
    timed_program.autotune("run", "study.toml")
    assert timed_program.trials("k")[3]["status"] == "crashed"


def test_a_worker_killed_from_outside_is_a_retry(timed_program):
    run = hold_at(timed_program, 3)
    (worker,) = psutil.Process(run.pid).children()
    worker.kill()
    run.communicate(timeout=60)
    assert timed_program.json("status", "study.toml")["counts"] == {"ok": 5}
    assert not timed_program.processes()


def test_a_second_run_is_refused_while_status_works(timed_program):
    timed_program.edit(
        "study.toml", "[command]", '[search]\nobjective = "time_s + 0"\ntimeout = 300\n[command]'
    )
    run = hold_at(timed_program, 2)
    assert "another autotune" in timed_program.autotune("run", "study.toml", status=2).stderr
    status = timed_program.json("status", "study.toml")
    assert (status["state"], status["best"]["config"]) == ("running", {"k": 3})
    run.terminate()
    run.communicate()


def test_an_abandoned_work_folder_is_removed_and_one_in_use_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    abandoned = tmp_path / "autotune-work-old"
    abandoned.mkdir()
    (abandoned / "in-use.lock").touch()
    with Supervisor(starts_programs=True) as working:
        for folder in (abandoned, working.work):
            os.utime(folder / "in-use.lock", (0, 0))
        with Supervisor(starts_programs=True):
            assert (abandoned.exists(), working.work.exists()) == (False, True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("scene", ["program search", "kernel race"])
def test_kills_at_random_moments_lose_and_repeat_nothing(tmp_path, scene):
    tally = torture(tmp_path, scene, kills=5, seed=1)
    assert (tally.lost, tally.repeated, tally.strays, tally.corrupt, tally.blamed) == (0,) * 5
    assert tally.trials > 0
    assert tally.restarted_races == 0


def test_what_outlived_both_the_tuner_and_its_worker_is_ended_by_the_next_run(timed_program):
    run = hold_at(timed_program, 3)
    (worker,) = psutil.Process(run.pid).children()
    for process in (psutil.Process(run.pid), worker):
        process.suspend()
    worker.kill()
    run.kill()
    run.communicate()
    time.sleep(1)
    timed_program.autotune("run", "study.toml")
    assert not timed_program.processes()
