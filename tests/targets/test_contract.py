"""What holds for every target: the product's own, and one that is defined in these tests.

Each has a study in which k = 1 is the baseline, k = 2 is faster, and k = 3 is fastest but wrong.
"""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from typer.testing import CliRunner

import autotune
from autotune.cli import app
from autotune.targets import registry

ROOT = Path(__file__).parents[2]
SPACE = "[parameters]\nk = [1, 2, 3]\n[baseline]\nk = 1\n"
KERNEL = """
__kernel void count(__global uint *y) {
    uint state = get_global_id(0);
    for (int i = 0; i < 300000 / (k * k * k * k); i++) state = state * state + 1;
    y[get_global_id(0)] = (k == 3 ? 0 : 42) + (state == 12345);
}
"""
RECORDED = {1: 9.0, 2: 4.0, 3: "InvalidConfig"}


@dataclass(frozen=True)
class Example:
    files: dict[str, str]
    """The study comes first, and then a file that its timings depend on."""
    line: str
    rejected: str = "wrong"


EXAMPLES = {
    "opencl": Example(
        {
            "study.toml": f"""{SPACE}[opencl]
                source = "count.cl"
                reference = "baseline"
                buffers.y = {{ dtype = "uint32", shape = 8, role = "output" }}
                launches = [{{ kernel = "count", global = 8, args = ["y"] }}]""",
            "count.cl": KERNEL,
        },
        "-Dk=2",
    ),
    "cuda": Example(
        {
            "study.toml": f"""{SPACE}[cuda]
                source = "count.cu"
                reference = "baseline"
                buffers.y = {{ dtype = "uint32", shape = 8, role = "output" }}
                launches = [{{ kernel = "count", grid = 1, block = 8, args = ["y"] }}]""",
            "count.cu": KERNEL.replace("__kernel", "__global__")
            .replace("__global uint", "uint")
            .replace("uint", "unsigned")
            .replace("get_global_id(0)", "threadIdx.x"),
        },
        "-Dk=2",
    ),
    "command": Example(
        {
            "study.toml": f"""{SPACE}[command]
                program = ["./app"]
                flags = ["-k {{k}}"]
                time = {{ pattern = 'took (\\d+)' }}
                expect = [{{ pattern = 'answer (\\d+)' }}]""",
            "app": "#!/bin/sh\necho took $((12 / $2)) answer $(($2 == 3 ? 0 : 42))\n",
        },
        "-k 2",
    ),
    "python": Example(
        {
            "study.toml": f"""{SPACE}[python]
                function = "work.py:total"
                args = "work.py:inputs" """,
            "work.py": "import time\n"
            "def inputs(): return list(range(100))\n"
            "def total(x, k): time.sleep(0.004 / k**3); return sum(x) + (k == 3)\n",
        },
        "k=2",
    ),
    "replay": Example(
        {
            "study.toml": '[baseline]\nk = 1\n[replay]\nfile = "cache.json"',
            "cache.json": json.dumps(
                {
                    "device_name": "card",
                    "tune_params_keys": ["k"],
                    "cache": {str(k): {"k": k, "time": time} for k, time in RECORDED.items()},
                }
            ),
        },
        "-Dk=2",
        rejected="launch_failed",
    ),
    "formula": Example(
        {
            "study.toml": f"""{SPACE}[formula]
                seconds = "12 / k"
                result = "0 if k == 3 else 42"
                expected_in = "answer.txt" """,
            "answer.txt": "42",
        },
        "k:=2",
    ),
}
MARKS = {"cuda": pytest.mark.gpu}


@dataclass(frozen=True)
class Tuned:
    key: str
    study: Path
    result: autotune.Result
    example: Example


@pytest.fixture(scope="module", autouse=True)
def _formula_is_registered():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(registry.TARGETS, "formula", "tests.targets.formula:FormulaTarget")
        patch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
        yield


def run(study):
    device = None if "[cuda]" in study.read_text() else "cpu"
    return autotune.run(study, strategy="exhaustive", device=device)


@pytest.fixture(
    scope="module", params=[pytest.param(key, marks=MARKS.get(key, ())) for key in EXAMPLES]
)
def tuned(request, tmp_path_factory):
    folder, example = tmp_path_factory.mktemp(request.param), EXAMPLES[request.param]
    for name, text in example.files.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    return Tuned(request.param, folder / "study.toml", run(folder / "study.toml"), example)


@pytest.fixture
def copy(tuned, tmp_path):
    """The tuned study in another folder, where a test may change it."""
    return Path(shutil.copytree(tuned.study.parent, tmp_path / "copy")) / "study.toml"


def searched(result):
    samples = result.samples()
    return samples[samples.stage == "search"].time_s.tolist()


def test_every_registered_target_has_an_example():
    assert EXAMPLES.keys() == registry.TARGETS.keys()


def test_the_fastest_right_configuration_wins(tuned):
    assert (tuned.result.verdict, tuned.result.config) == ("winner", {"k": 2})
    assert tuned.result.speedup > 1.5
    assert tuned.result.to_dict()["counts"] == {"ok": 2, tuned.example.rejected: 1}


def test_a_second_run_resumes_and_searches_nothing_again(tuned, copy):
    again = run(copy)
    assert (again.verdict, again.config) == ("winner", {"k": 2})
    assert searched(again) == searched(tuned.result)


def test_the_winner_is_exported_in_the_targets_own_words(tuned):
    assert tuned.result.export() == tuned.example.line + "\n"
    assert "#define k 2" in tuned.result.export(format="header")
    assert f"<cmdline>{tuned.example.line}<" in tuned.result.export(format="boinc")
    assert json.loads(tuned.result.export(format="json"))["config"] == {"k": 2}
    assert len(tuned.result.export(format="csv").splitlines()) == 4


def test_the_database_alone_gives_the_winner(tuned):
    database = tuned.study.with_suffix(".sqlite")
    assert autotune.open_result(database).export() == tuned.example.line + "\n"
    assert autotune.lookup(database, tuned.result.to_dict()["device"]) == {"k": 2}


def test_the_report_names_the_winner(tuned, tmp_path):
    page = tuned.result.report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Winner: <code>k=2</code>" in page
    assert all(f"<span>{word}</span>" in page for word in tuned.example.line.split())


def test_an_edited_file_outdates_the_result(tuned, copy):
    _, name = tuned.example.files
    with copy.with_name(name).open("a") as file:
        file.write("\n")
    with pytest.raises(autotune.AutotuneError, match=f"Changed since the last run: (./)?{name}"):
        autotune.open_result(copy).export()


def test_a_misspelt_key_is_named_with_its_table(tuned, copy):
    copy.write_text(copy.read_text().replace(f"[{tuned.key}]", f"[{tuned.key}]\nfiel = 1"))
    with pytest.raises(autotune.AutotuneError, match=f"{tuned.key}: unknown key `fiel`"):
        run(copy)


def test_the_schema_describes_the_table(tuned):
    schema = json.loads(CliRunner().invoke(app, ["schema"]).stdout)
    assert schema["properties"][tuned.key]["description"].startswith("The target is")
    assert any(tuned.key in choice["required"] for choice in schema["oneOf"])


def test_knowing_the_targets_loads_no_heavy_library():
    script = """
import sys
from autotune.targets import registry
registry.target_types()
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "autotune.targets.opencl.target" in loaded
    assert not {"numpy", "pyopencl", "sqlalchemy"} & set(loaded)
