"""Whole runs of `tune_kernel` from a script, each in an interpreter of its own."""

import json
import re
import subprocess
import sys
from pathlib import Path

SCRIPT = """
import json, sys
import numpy as np
import autotune

assert "__main__" == __name__, "a worker has imported the script"
x = np.random.default_rng(0).random(256, np.float32)
kinds = {"right", "wrong", "barred"}

def closures(slack):
    def source(KIND):
        assert KIND in kinds
        return "kernel void k(global float *y, global const float *x) {"\\
            f"y[get_global_id(0)] = {3 if KIND == 'wrong' else 2} * x[get_global_id(0)]; }}"
    return source, lambda actual, x: bool(abs(actual["y"] - 4 * x).max() <= slack)

source, compare = closures(float(sys.argv[1]))
result = autotune.tune_kernel(
    source, {"y": x, "t": x, "x": x}, {"KIND": sorted(kinds)},
    global_size="x_size", launches=lambda: [{"args": ["t", "x"]}, {"args": ["y", "t"]}],
    roles={"y": "output", "t": "scratch"}, compare=compare, cache="cold",
    metrics={"rate": "x_size / time_s"}, objective={"maximize": "rate"},
    limits="KIND != 'barred' or time_s < 0", db="k.sqlite", device="cpu",
)
trials = result.trials().set_index("KIND")
print(json.dumps({
    "config": result.config, "rate": trials.rate["right"] * trials.time_s["right"],
    "reason": trials.reason["wrong"], "started": trials.started_at.astype(str).tolist(),
    "warnings": result.warnings,
    "cuda": [name for name in sys.modules if name.split(".")[0] in ("cuda", "cupy", "torch")],
}))
"""


def test_a_script_of_closures_resumes_until_a_value_in_one_changes(project):
    def run(slack, above=""):
        project.write("script.py", above + SCRIPT)
        return json.loads(subprocess.check_output([sys.executable, "script.py", slack]))

    first = run("1e-6")
    assert (first["config"], round(first["rate"])) == ({"KIND": "right"}, 256)
    assert first["reason"] == "`compare` returned False"
    assert first["cuda"] == []
    assert run("1e-6", above="# Every line moves down.\n")["started"] == first["started"]
    changed = run("1e-5")
    assert not set(changed["started"]) & set(first["started"])
    assert "pickled" not in str(changed["warnings"])


def test_the_manuals_example_of_several_launches_finds_a_winner():
    manual = (Path(__file__).parents[2] / "docs/python.md").read_text(encoding="utf-8")
    example = re.search(r"### Several launches.*?```python\n(.*?)```", manual, re.DOTALL)[1]
    exec(example, names := {})
    assert names["result"].trials().status.tolist() == ["ok", "ok"]
    assert names["result"].config["UNROLL"] in (4, 64)
