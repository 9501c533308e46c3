"""The rules for Windows that any machine can test. `tests/windows` has the rest."""

import sys

import pytest

from autotune.targets.command import windows
from autotune.targets.processes import SENT_FROM_OUTSIDE, describe_exit
from autotune.targets.reads.mentions import mentioned


@pytest.mark.parametrize(
    ("platform", "pathext", "written", "found"),
    [
        ("win32", ".COM;.EXE;.BAT;.PY", "./app", "app.exe"),
        ("win32", ".PY;.BAT;.EXE", "./app", "app.bat"),
        ("win32", "", "./app", "app.exe"),
        ("win32", ".EXE", "./app_7.10", "app_7.10.exe"),
        ("win32", ".EXE", "./app.bat", "app.bat"),
        ("win32", ".EXE", "./missing", "missing"),
        ("linux", ".EXE", "./app", "app"),
    ],
)
def test_a_program_is_found_by_pathext(tmp_path, monkeypatch, platform, pathext, written, found):
    for name in ("app", "app.exe", "app.bat", "app.py", "app_7.10.exe", "app.bat.exe"):
        (tmp_path / name).touch()
    monkeypatch.setenv("PATHEXT", pathext)
    monkeypatch.setattr(sys, "platform", platform)
    assert windows.locate(written, tmp_path) == tmp_path / found


def test_a_batch_file_is_not_given_what_cmd_would_change(tmp_path):
    (tmp_path / "a.bat").touch()
    with pytest.raises(PermissionError, match="without the batch file"):
        windows.command(["./a.bat", "%PATH%"], tmp_path, {})


def test_a_status_of_windows_is_explained():
    assert describe_exit(0xC0000135).endswith("0xC0000135 (a DLL was not found)")
    assert describe_exit(3) == "exited with status 3"
    assert (0xC000013A in SENT_FROM_OUTSIDE, 0xC0000005 in SENT_FROM_OUTSIDE) == (True, False)


def test_a_url_in_a_script_is_not_looked_up_as_a_share(tmp_path, monkeypatch):
    script, asked = tmp_path / "app.py", []
    script.write_text("# see https://server/share/page.html")
    monkeypatch.setattr(type(script), "is_file", lambda path: asked.append(path) or path == script)
    mentioned([str(script), "https://server/share/data"], [], [tmp_path])
    assert len(asked) > 1
    assert not [path for path in asked if str(path).startswith("//")]
