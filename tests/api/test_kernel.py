import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import autotune
from tests.manual.pages import ROOT, blocks_of

SOURCE = """
kernel void axpy(global float *y, global const float *x, float a, int n, local float *unused) {
    int i = get_global_id(0);
    if (i < (ROUNDED ? n / WG * WG : n)) y[i] += a * x[i] + OFFSET;
}
"""
SCRIPT = """
import autotune, numpy as np
source = "kernel void twice(global float *x) { x[get_global_id(0)] *= 2; }"
result = autotune.tune_kernel(
    source, {"x": np.ones(64, np.float32)}, {"WG": [32]}, global_size="x_size", local_size="WG",
    reference=lambda x: {"x": 2 * x}, confirm=False,
)
print(result.trials().WG.tolist())
"""
X = np.random.default_rng(0).random(4096, np.float32)


def arguments(n):
    x = X[:n]
    return {"y": np.ones_like(x), "x": x, "a": np.float32(0.1), "n": np.int32(n)}


def in_place(y, x, a, OFFSET):
    y += a * x + OFFSET
    return {"y": y}


def tune(**changes):
    call = {
        "source": SOURCE,
        "args": arguments(4096) | {"unused": "local(4 * WG)"},
        "parameters": {"WG": np.array([32, 64]), "ROUNDED": range(2)},
        "global_size": "y_size",
        "local_size": "WG",
        "reference": in_place,
        "defines": {"OFFSET": 2},
        "constraints": [lambda WG, n: n >= WG * 128],
        "device": "cpu",
    }
    return autotune.tune_kernel(**call | changes)


def test_the_manuals_example_takes_six_lines():
    assert len(blocks_of(ROOT / "docs/python.md")[0].text.splitlines()) <= 6


def test_a_script_without_a_database_leaves_nothing_behind(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (temporary := tmp_path / "tmp").mkdir()
    printed = subprocess.check_output(
        [sys.executable, "script.py"],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(temporary)},
        text=True,
    )
    assert printed == "[32]\n"
    assert not list(temporary.glob("autotune*"))


def test_a_second_call_resumes_and_its_check_rejects_what_the_timed_input_hid(tmp_path):
    db, args = tmp_path / "axpy.sqlite", arguments(4096) | {"unused": "local(4 * WG)"}
    first = tune(db=db, args=args, parameters={"WG": [32, 64], "ROUNDED": [1]})
    assert first.config == {"WG": 32, "ROUNDED": 1}
    assert (args["y"] == 1).all()
    started = first.trials()["started_at"][0]

    second = tune(db=db, checks=[arguments(1001)])
    trials = second.trials()
    assert trials["started_at"][0] == started
    assert trials["status"].tolist() == ["wrong", "ok"]
    assert "n=1001" in trials["reason"][0]
    assert second.config == {"WG": 32, "ROUNDED": 0}
    assert autotune.lookup(db, second.to_dict()["device"], {"n": 4096, "a": 0.1}) == second.config


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"args": [X]}, "args: give a dict"),
        ({"args": {"y": X, "n": [4096]}}, "args.n: give a numpy array or a real number"),
        ({"args": {"y": X[:0]}}, "args.y: the array is empty"),
        ({"args": {"y": X, "y_size": np.int32(1)}}, "`y_size` is taken"),
        ({"args": {"../y": X}, "reference": {"../y": X}}, "a name has only ASCII"),
        ({"source": "axpy.cl", "kernel": "axpy"}, "pathlib.Path"),
        ({"source": Path("missing.cl")}, "cannot read missing.cl"),
        ({"source": SOURCE + "kernel void other() {}"}, "axpy, other; choose one"),
        ({"reference": lambda xs: {}}, "unknown name `xs`; did you mean `x`"),
        ({"reference": lambda x: x}, "gives ndarray; give a dict"),
        ({"reference": lambda x: {"z": x}}, "`z` is not an array in args"),
        ({"reference": lambda x: {"y": x[:5]}}, r"shape \(5,\) for `y`"),
        ({"reference": "baseline"}, "roles: name what the baseline writes"),
        ({"reference": {"y": X}, "checks": [arguments(5)]}, "give a function"),
        ({"checks": [{"x": X.astype(float)}]}, r"checks\[1\].x: must be an array of float32"),
        ({"checks": [{"m": np.int32(1)}]}, "unknown argument `m`"),
        ({"roles": {"n": "scratch"}}, "`n` is not an array"),
        ({"parameters": {"WG": range(1, 10**12)}}, "at most 2,000,000 values"),
        ({"constraints": "WGG > 1"}, "did you mean `WG`"),
    ],
)
def test_a_mistake_is_named_before_anything_is_stored(changes, message, tmp_path):
    with pytest.raises(autotune.AutotuneError, match=message):
        tune(db=tmp_path / "new.sqlite", **changes)
    assert not list(tmp_path.iterdir())
