import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

import autotune
from autotune.cli import app


@pytest.fixture
def init(tmp_path):
    """Copies a bundled study as `autotune init` does, with other values in its [baseline]."""

    def copy(name: str, **baseline: object) -> Path:
        folder = tmp_path / name
        assert CliRunner().invoke(app, ["init", name, str(folder)]).exit_code == 0
        study = folder / f"{name}.toml"
        head, mark, tail = study.read_text().partition("[baseline]")
        for parameter, value in baseline.items():
            tail, found = re.subn(rf"(?m)^{parameter} = .*", f"{parameter} = {value!r}", tail)
            assert found == 1
        study.write_text(head + mark + tail)
        return study

    return copy


@pytest.fixture
def run_baseline():
    """Runs a study's baseline on its problem and its checks, and raises if it fails one."""

    def run(study: Path, **problem: object) -> autotune.Result:
        result = autotune.run(study, trials=1, confirm=False, device="cpu", problem=problem)
        assert result.to_dict()["counts"] == {"ok": 1}
        return result

    return run
