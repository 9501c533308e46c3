"""An export holds all that the winner was built from, and only while its files are unchanged."""

import pytest

import autotune
from autotune.errors import AutotuneError

STUDY = """
[parameters]
N = [2, 3]
[opencl]
join = ["first.cl", "gen.py:make"]
options = ["-DT='unsigned short'", "-DSAME(a)=a", "-I 'my dir'", { text = "-w", when = "N == 2" }]
reference = "gen.py:twos"
buffers = { y = { dtype = "float32", shape = 1, role = "output" } }
launches = [{ kernel = "k", global = 1, args = ["y"] }]
"""
FUNCTIONS = """
from pathlib import Path

def make(N):
    return (Path(__file__).parent / "kernel.in").read_text().replace("@", str(N))

def twos():
    return {"y": [2.0]}
"""
KERNEL = "__kernel void k(__global float *y) { *y = SAME(@) * sizeof(T) / N * ONE * @ / 2; }"
OPTIONS = r"""
#define T unsigned short
#define SAME(a) a
#define AUTOTUNE_BUILD_OPTIONS "-I\042my dir\042 -w"
"""


def test_a_generated_source_and_its_options_are_exported(project):
    project.write("gen.py", FUNCTIONS)
    project.write("kernel.in", KERNEL)
    (project.path / "first.cl").write_bytes(b"#define ONE 1 // \xb5")
    project.write("study.toml", STUDY)
    project.autotune("run", "study.toml", "--device", "cpu", "--no-confirm")
    result = autotune.open_result("study.toml")
    assert result.export(format="header").endswith(f"#define N 2{OPTIONS}")

    project.autotune("export", "study.toml", "--format", "files", "-o", "tuned")
    written = (project.path / "tuned" / "k.cl").read_bytes()
    assert all(part in written for part in (OPTIONS.encode(), b"// \xb5", b"SAME(2)"))
    alone = 'source = "tuned/k.cl"\n' + STUDY[STUDY.index("reference") :]
    project.write("alone.toml", f"[parameters]\nM = [1]\n[opencl]\n{alone}")
    project.autotune("check", "alone.toml", "--device", "cpu")

    with pytest.raises(AutotuneError, match="needs the study file"):
        autotune.open_result("study.sqlite").export("other", format="files")
    project.edit("kernel.in", "ONE", "0")
    with pytest.raises(AutotuneError, match=r"Changed since the last run: kernel\.in"):
        result.export("other", format="files")
    assert not (project.path / "other").exists()
