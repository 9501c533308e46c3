"""These tests run in a Windows Python. `make test-wine` provides one."""

import sys
import textwrap

import pytest

collect_ignore_glob = [] if sys.platform == "win32" else ["test_*.py"]

PRELUDE = """
import os, subprocess, sys, time
from pathlib import Path
k, here = int(sys.argv[1]), Path(os.environ["HERE"])
with open(here / "runs.log", "a") as log:
    print(k, file=log)
"""


@pytest.fixture(autouse=True)
def temporary(tmp_path_factory, monkeypatch):
    """The folder for the work folders of this test's runs."""
    folder = tmp_path_factory.mktemp("temporäry files")
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


@pytest.fixture
def study(project):
    """Writes a study of a script that runs `body`, and then prints `k` as its time."""

    def write(body="", values=(3, 2, 1), command='flags = ["{k}"]', program='"{python}", "app.py"'):
        ending = 'print("took", k)\nprint("answer 42")\n'
        project.write("app.py", "\n".join([PRELUDE, textwrap.dedent(body), ending]))
        lines = [
            f"parameters.k = {list(values)}",
            f"baseline.k = {values[0]}",
            "[command]",
            f"program = [{program}]",
            "time = { pattern = 'took (\\S+)' }",
            "expect = [{ pattern = 'answer (\\d+)' }]",
            textwrap.dedent(command),
        ]
        project.write("study.toml", "\n".join(lines))
        return project

    return write
