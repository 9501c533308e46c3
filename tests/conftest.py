import json
import os
import subprocess
import sys
import textwrap
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
from hypothesis import settings

from autotune.errors import AutotuneError
from autotune.targets.cuda.driver import CUDA

settings.register_profile("quick", max_examples=150, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

# Workers run without pyopencl's cache. It reads this once, when any test module imports it.
os.environ["PYOPENCL_NO_CACHE"] = "1"

SYSTEM_POCL = Path("/etc/OpenCL/vendors/pocl.icd")
NVIDIA_OPENCL = "libnvidia-opencl.so.1"
"""A container often has this library without the .icd file that names it."""


def pytest_collection_modifyitems(items):
    """Skip the tests that need an NVIDIA card where there is none, and say why."""
    marked = [item for item in items if item.get_closest_marker("gpu")]
    try:
        if marked:
            CUDA.list_devices()
    except AutotuneError as error:
        for item in marked:
            item.add_marker(pytest.mark.skip(reason=str(error)))


@pytest.fixture(scope="session", autouse=True)
def _one_driver_with_its_own_cache(request, tmp_path_factory):
    os.environ["POCL_CACHE_DIR"] = str(tmp_path_factory.mktemp("pocl"))
    if all(item.get_closest_marker("gpu") for item in request.session.items):
        os.environ.setdefault("OCL_ICD_VENDORS", NVIDIA_OPENCL)
    elif SYSTEM_POCL.exists():  # Naming it hides the wheel's PoCL, which fails on new processors.
        os.environ.setdefault("OCL_ICD_VENDORS", str(SYSTEM_POCL))


@dataclass
class Project:
    """A user's folder, with the command line run in it as a real process."""

    path: Path
    mark: str

    def write(self, name, text, executable=False):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        if executable:
            file.chmod(0o755)
        return file

    def edit(self, name, old, new):
        text = (self.path / name).read_text()
        assert old in text
        (self.path / name).write_text(text.replace(old, new))

    def script(self, body, name="app"):
        return self.write(name, "#!/bin/sh\n" + textwrap.dedent(body), executable=True)

    def start(self, *words, env=None, **popen):
        return subprocess.Popen(
            [sys.executable, "-m", "autotune", *map(str, words)],
            cwd=self.path,
            env={**os.environ, "TEST_MARK": self.mark, "HERE": str(self.path), **(env or {})},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **popen,
        )

    def autotune(self, *words, status=0, **options):
        process = self.start(*words, **options)
        out, err = process.communicate(timeout=240)
        assert "Traceback" not in err, err
        assert process.returncode == status, out + err
        return subprocess.CompletedProcess(words, status, out, err)

    def json(self, *words, **options):
        return json.loads(self.autotune(*words, "--json", **options).stdout)

    def trials(self, parameter, study="study.toml"):
        return {trial["config"][parameter]: trial for trial in self.json("trials", study)}

    def lines(self, name):
        file = self.path / name
        return file.read_text().splitlines() if file.exists() else []

    def processes(self):
        """Everything that the commands started here have left running."""
        # Wine cannot give the name of a process.
        found = psutil.process_iter(["environ"] if sys.platform == "win32" else ["environ", "name"])
        return [p for p in found if (p.info["environ"] or {}).get("TEST_MARK") == self.mark]

    @staticmethod
    def wait_for(condition, seconds=90):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < deadline, "waited in vain"
            time.sleep(0.02)
        return value


@pytest.fixture
def project(tmp_path, monkeypatch):
    made = Project(tmp_path, uuid.uuid4().hex)
    monkeypatch.setenv("HERE", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    yield made
    for process in made.processes():
        process.kill()


@pytest.fixture
def counted_program(timed_program):
    """For tests that count runs. A run is repeated if watching its files has cost 1% of its time,
    which a busy machine can bring about. So this program prints 1,000 times `k`."""
    timed_program.edit("app", "took $1", "took ${1}000")
    return timed_program


@pytest.fixture
def timed_program(project):
    """A study of a script that logs each run and prints `k` as its time; k = 1 is the best."""
    project.script("""
        echo "$1" >> "$HERE/runs.log"
        [ -e "$HERE/hold-$1" ] && sleep 600
        echo "took $1 answer 42"
    """)
    project.write(
        "study.toml",
        """
        [parameters]
        k = [5, 4, 3, 2, 1]
        [baseline]
        k = 5
        [command]
        program = ["./app"]
        flags = ["{k}"]
        time = { pattern = 'took (\\S+)' }
        [[command.expect]]
        pattern = 'answer (\\d+)'
        """,
    )
    return project
