import copy
import json
import tomllib

import numpy as np
import pytest
from typer.testing import CliRunner

import autotune
from autotune.api.converting import convert_t1
from autotune.api.loading import load_study
from autotune.cli import app
from autotune.formats.t1.values import read_values
from autotune.study.expression import Expression

SOURCE = """
kernel void scale(global float *y, global const float *x, global const float *b, float a) {
    int i = get_global_id(0);
    y[i] = a * x[i] + b[i] + BIAS;
}
"""
VECTOR = {"Type": "float", "MemoryType": "Vector", "Size": "ProblemSize[0]"}
INPUT = VECTOR | {"AccessType": "ReadOnly"}
T1 = {
    "ConfigurationSpace": {
        "TuningParameters": [
            {"Name": "WG", "Type": "int", "Values": "[2**i for i in range(4, 6)]", "Default": 16},
            {"Name": "BIAS", "Type": "int", "Values": "[0, 1]", "Default": [0]},
        ],
        "Conditions": [{"Expression": "WG < 32 && !(BIAS > 1)", "Parameters": ["WG", "BIAS"]}],
    },
    "Budget": [{"Type": "ConfigurationFraction", "BudgetValue": 1.0}],
    "KernelSpecification": {
        "Language": "OpenCL",
        "KernelName": "scale",
        "KernelFile": "scale.cl",
        "ProblemSize": [256],
        "GlobalSize": {"X": "256"},
        "LocalSize": {"X": "WG", "Y": "1"},
        "Arguments": [
            VECTOR | {"Name": "y", "AccessType": "WriteOnly"},
            INPUT | {"Name": "x", "FillType": "BinaryRaw", "DataSource": "x's.bin"},
            INPUT | {"Name": "b", "FillType": "Constant", "FillValue": 0.5},
            {"Name": "a", "Type": "float", "MemoryType": "Scalar", "FillValue": 2},
        ],
        "ReferenceArguments": [
            {"Name": "r", "TargetName": "y", "FillType": "BinaryRaw", "DataSource": "y.bin"}
        ],
    },
}


def converted(folder, t1=T1, **kernel):
    t1 = t1 | {"KernelSpecification": t1["KernelSpecification"] | kernel}
    (folder / "t1.json").write_text(json.dumps(t1))
    _, notes = convert_t1(folder / "t1.json", folder / "study.toml")
    return tomllib.loads((folder / "study.toml").read_text()), "\n".join(notes)


def test_the_converted_study_runs_and_rejects_the_wrong_variant(tmp_path, monkeypatch):
    x = np.arange(256, dtype=np.float32)
    x.tofile(tmp_path / "x's.bin")
    (2 * x + 0.5).tofile(tmp_path / "y.bin")
    (tmp_path / "scale.cl").write_text(SOURCE)
    (tmp_path / "scale.T1.json").write_text(json.dumps(T1), encoding="utf-8-sig")
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    done = CliRunner().invoke(app, ["convert", "../scale.T1.json"])
    assert (done.exit_code, "warning" in done.stderr) == (0, False)
    trials = autotune.run("scale.toml", device="cpu", confirm=False).trials()
    assert trials[["WG", "BIAS", "status"]].values.tolist() == [[16, 0, "ok"], [16, 1, "wrong"]]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("[1, 2] + list(range(32, 64+1, 32))", [1, 2, 32, 64]),
        ("[a * b for a in (1, 10) for b in range(1, 4) if b != 2]", [1, 3, 10, 30]),
        ("range(3, 0, -1)", [3, 2, 1]),
        ("['a', True, -0.5]", ["a", True, -0.5]),
    ],
)
def test_values_are_read_as_python_would(text, values):
    assert read_values(text) == values


@pytest.mark.parametrize(
    "text",
    [
        "[print('ran')]",
        "np.arange(4)",
        "[9**9**9]",
        "range(10**30)",
        "[0 for a in range(9999) for b in range(9999) if a < 0]",
        "range(1, 5, 0)",
        "[1, 2",
    ],
)
def test_code_and_endless_values_are_refused(text, capsys):
    with pytest.raises(autotune.AutotuneError):
        read_values(text)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("kernel", "items"),
    [
        ({}, 256),
        ({"GlobalSizeType": "CUDA", "GlobalSize": {"X": "3 + 1"}}, 64),
        ({"GridDivX": ["WG", "2 + 1"], "ProblemSize": [100]}, 48),
        ({"GridDivX": ["WG"], "ProblemSize": 100}, 112),
        ({"Language": "Vulkan"}, 256 * 16),
    ],
)
def test_each_way_of_giving_the_grid_becomes_work_items(kernel, items, tmp_path):
    study, _ = converted(tmp_path, **kernel)
    (size,) = study["opencl"]["launches"][0]["global"]
    assert Expression(str(size))({"WG": 16, **study["problem"]}) == items


def test_what_cannot_be_carried_over_is_named_and_the_rest_loads(tmp_path):
    t1 = copy.deepcopy(T1) | {"Search": {"Name": "pso"}, "Extra\n[x]": 1}
    t1["ConfigurationSpace"]["TuningParameters"][0]["Default"] = 32
    t1["ConfigurationSpace"]["Conditions"].append({"Expression": "WG.bit_count() == 1"})
    arguments = [
        {"Name": "y", "Type": "float16", "MemoryType": "Vector", "Size": "max(WG)"},
        INPUT | {"Name": "x", "FillType": "Script"},
        {"Name": "table", "Type": "float", "MemoryType": "Symbol"},
        {"Type": "double", "MemoryType": "Local", "Size": "WG"},
    ]
    study, notes = converted(
        tmp_path,
        t1,
        Language="Vulkan",
        CompilerOptions=["-DN=1", "-std=c++11"],
        LocalSize={"X": "block"},
        SharedMemory=64,
        Arguments=arguments,
        ReferenceArguments=[],
    )
    named = "Vulkan -std=c++11 `block` SharedMemory Script `table` bit_count pso Extra WG=16"
    assert [word for word in named.split() if word not in notes] == []
    assert study["opencl"]["options"] == ["-DN=1"]
    assert study["opencl"]["buffers"]["y"] == {
        "dtype": "float32",
        "shape": "32 * 16",
        "role": "inout",
    }
    assert study["opencl"]["launches"][0]["args"] == ["y", "x", "local(WG * 8)"]
    assert load_study(tmp_path / "study.toml").spec.target_table.reference.text == "baseline"


@pytest.mark.parametrize(
    "text", ["", "[]", "{}", '{"ConfigurationSpace": {"TuningParameters": 1}}']
)
def test_another_kind_of_file_is_refused(text, tmp_path):
    (tmp_path / "t1.json").write_text(text)
    with pytest.raises(autotune.AutotuneError, match=r"t1\.json: not a T1 file"):
        convert_t1(tmp_path / "t1.json", tmp_path / "study.toml")


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "study_data.py").write_text("mine")
    with pytest.raises(autotune.AutotuneError, match="would overwrite"):
        converted(tmp_path)
    assert (tmp_path / "study_data.py").read_text() == "mine"
    assert not (tmp_path / "study.toml").exists()
