"""The package's names, and the command line's start."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import autotune
from autotune.api.exporting import FORMATS


@pytest.mark.parametrize("name", autotune.__all__)
def test_each_public_name_exists_and_is_in_the_manual(name):
    manual = (Path(__file__).parents[2] / "docs/python.md").read_text(encoding="utf-8")
    assert getattr(autotune, name).__name__ == name
    assert f"`{name}`" in manual


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "autotune", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "report" in done.stdout
    assert "typer" in loaded
    assert not loaded & {"numpy", "pydantic", "sqlalchemy", "pyopencl", "jinja2", "rich"}


@pytest.mark.parametrize(
    ("line", "offered"),
    [("autotune rep", ["report"]), ("autotune export study.toml --format ", list(FORMATS))],
)
def test_bash_completes_commands_and_every_format(line, offered):
    asked = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    environment = os.environ | asked | {"_AUTOTUNE_COMPLETE": "complete_bash"}
    printed = subprocess.check_output([sys.executable, "-m", "autotune"], env=environment)
    assert printed.decode().split() == offered
