"""Nothing outlives its run, and no interruption costs a finished trial."""

import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

import autotune

SEARCH = ("run", "study.toml", "--no-confirm", "--strategy", "exhaustive")
# The grandchild's parent has gone, and it holds the run folder and a file in it open.
LEAVE_AN_ORPHAN = """
hold = "import time; held = open('held', 'w'); time.sleep(600)"
start = f"import subprocess, sys; subprocess.Popen([sys._base_executable, '-Sc', {hold!r}])"
subprocess.run([sys._base_executable, "-Sc", start])
while not os.path.exists("held"):
    time.sleep(0.01)
if (here / f"hold-{k}").exists():
    (here / "holding").touch()
    time.sleep(600)
"""
# This has a console of its own, and presses Ctrl-C in it once the program is waiting.
KEYBOARD = """
import ctypes, os, signal, subprocess, sys, time
ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)
signal.signal(signal.SIGINT, lambda *_: None)
tuner = subprocess.Popen([sys.executable, "-m", "autotune", *sys.argv[1:]], stderr=sys.stderr)
while not os.path.exists("holding") and tuner.poll() is None:
    time.sleep(0.05)
os.kill(0, signal.CTRL_C_EVENT)
sys.exit(tuner.wait())
"""


def test_a_cut_off_and_an_ordinary_end_leave_nothing_running(study, temporary):
    project = study(LEAVE_AN_ORPHAN)
    project.write("hold-2", "")
    result = project.json(*SEARCH)
    assert (result["best"]["config"], result["counts"]) == ({"k": 1}, {"ok": 2, "cut_off": 1})
    assert project.processes() == []
    assert list(temporary.iterdir()) == []


def stored():
    return autotune.open_result("study.toml").to_dict()


def held_study(study):
    project = study(LEAVE_AN_ORPHAN)
    # With this objective nothing is cut off, however long the test takes to interrupt it.
    project.edit("study.toml", "[command]", 'search.objective = "size"\n[command]')
    project.edit("study.toml", "time = {", "measure.size = {")
    project.write("hold-1", "")
    return project


def resumes(project, temporary):
    project.wait_for(lambda: not project.processes())
    assert stored()["counts"] == {"ok": 2}
    (project.path / "hold-1").unlink()
    result = project.json(*SEARCH)
    assert (result["best"]["config"], result["counts"]) == ({"k": 1}, {"ok": 3})
    assert list(temporary.iterdir()) == []


@pytest.mark.parametrize("workers_too", [False, True])
def test_a_killed_tuner_takes_its_programs_with_it_and_resumes(study, temporary, workers_too):
    project = held_study(study)
    tuner = project.start(*SEARCH)
    project.wait_for((project.path / "holding").exists)
    assert stored()["state"] == "running"
    assert "another autotune" in project.autotune(*SEARCH, status=2).stderr
    workers = [p for p in project.processes() if "autotune.workers.child" in p.cmdline()]
    for worker in workers * workers_too:
        worker.suspend()  # so that it cannot clean up
    tuner.kill()
    for worker in workers * workers_too:
        with suppress(psutil.NoSuchProcess):
            worker.kill()
    resumes(project, temporary)


def test_ctrl_c_stops_the_run_and_blames_no_configuration(study, temporary, monkeypatch):
    project = held_study(study)
    monkeypatch.setenv("TEST_MARK", project.mark)
    done = subprocess.run(
        [sys.executable, "-c", KEYBOARD, *SEARCH],
        creationflags=subprocess.CREATE_NO_WINDOW,
        capture_output=True,
        text=True,
        timeout=120,
    )
    monkeypatch.delenv("TEST_MARK")
    assert (done.returncode, "the same command resumes" in done.stderr) == (130, True), done.stderr
    resumes(project, temporary)
