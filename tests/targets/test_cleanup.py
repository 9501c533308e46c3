"""What is done with the record that a dead worker has left."""

import os

import pytest

from autotune.targets.cleanup import Cleanup, CleanupRecord, Command, clean_up_after, is_pending
from autotune.targets.processes import OWNER_VARIABLE

WORKER = "0123456789ab"


@pytest.fixture
def work(tmp_path, monkeypatch):
    """A folder whose record asks for a `stop` and a teardown, which add to the file `log`."""
    stop, teardown = (
        Command(["sh", "-c", "echo $STEP >> log"], str(tmp_path), {"STEP": step})
        for step in ("stop", "teardown")
    )
    (tmp_path / "log").touch()
    with monkeypatch.context() as patch:
        patch.setenv(OWNER_VARIABLE, WORKER)
        patch.setattr(CleanupRecord, "_start_guard", lambda *_: None)
        CleanupRecord(tmp_path).write(Cleanup(teardown, stop=stop, stop_timeout_s=60))
    return tmp_path


def test_the_teardown_is_run_once_and_a_service_that_has_gone_is_not_stopped(work):
    for _ in range(2):
        clean_up_after(work, WORKER)
    assert ((work / "log").read_text(), is_pending(work)) == ("teardown\n", False)


def test_another_users_record_is_not_carried_out(work, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: work.stat().st_uid + 1)
    clean_up_after(work, WORKER)
    assert (work / "log").read_text() == ""


def test_a_record_that_a_power_cut_has_emptied_is_dropped(work):
    (record,) = work.glob("*.cleanup")
    record.write_bytes(b"")
    clean_up_after(work, WORKER)
    assert not is_pending(work)
