"""However a run is ended, its service is stopped, its teardown is run, and nothing is left."""

import signal
import time

import psutil
import pytest

from tests.targets.serving import add_server, survivors

STUDY = """
[parameters]
k = [1]
[command]
setup = ["sh", "-c", 'echo setup >> "$HERE/log"; touch made']
program = ["sh", "-c", 'if rm "$HERE/hold"; then sleep 600; fi']
teardown = ["sh", "-c", '[ -e made ] && echo teardown {k} >> "$HERE/log"']
[command.service]
start = ["./server", "daemon", "{port}", "answer"]
"""


def hold(project, more="", *flags):
    """Returns the tuner and its worker when the client is stuck."""
    add_server(project)
    project.write("study.toml", STUDY + more)
    project.write("hold", "")
    (project.path / "tmp").mkdir()
    run = project.start("run", "study.toml", *flags, env={"TMPDIR": str(project.path / "tmp")})
    project.wait_for(lambda: not (project.path / "hold").exists() or run.poll())
    (worker,) = psutil.Process(run.pid).children()
    return run, worker


def is_clean(project):
    return not survivors(project) and not list((project.path / "tmp").iterdir())


@pytest.mark.parametrize(
    ("name", "stop", "ending"),
    [
        ("SIGINT", "", "terminated"),
        ("SIGTERM", 'stop = ["./server", "ask", "{port}", "q"]', "quit"),
    ],
)
def test_a_stopped_run_has_cleaned_up_when_it_returns(project, name, stop, ending):
    run, _ = hold(project, stop)
    run.send_signal(getattr(signal, name))
    run.communicate(timeout=60)
    assert (run.returncode, is_clean(project)) == (130, True)
    assert project.lines("log") == ["setup", ending, "teardown 1"]


@pytest.mark.parametrize("with_worker", [False, True])
def test_a_killed_run_is_cleaned_up_without_another(project, with_worker):
    run, worker = hold(project)
    if with_worker:
        psutil.Process(run.pid).suspend()
        worker.suspend()
    run.kill()
    run.communicate()
    if with_worker:
        worker.kill()
    project.wait_for(lambda: is_clean(project))
    # The server's files were being watched by the worker, but its log was open already.
    assert project.lines("log") == ["setup", "terminated", "teardown 1"]


def test_a_killed_worker_is_cleaned_up_before_the_retry(project):
    run, worker = hold(project, "", "--no-confirm")
    worker.kill()
    run.communicate(timeout=60)
    log = project.lines("log")
    assert (run.returncode, is_clean(project), len(log) > 3) == (0, True, True)
    assert log == ["setup", "terminated", "teardown 1"] * (len(log) // 3)


def test_the_next_run_cleans_up_if_even_the_guard_was_killed(project):
    run, worker = hold(project)
    guards = [p for p in project.processes() if p.environ().get("AUTOTUNE_WORKER", "")[12:]]
    psutil.Process(run.pid).suspend()
    for process in (*guards, worker, run):
        process.kill()
    run.communicate()
    time.sleep(1)  # A folder that is newer than this is not yet taken for abandoned.
    assert (project.lines("log"), is_clean(project)) == (["setup"], False)
    project.autotune("check", "study.toml", env={"TMPDIR": str(project.path / "tmp")})
    assert project.lines("log")[:4] == ["setup", "terminated", "teardown 1", "setup"]
    assert is_clean(project)
