"""Tunes one kernel under eight names on PoCL, beside a busy process, and counts the verdicts.

    python -m benchmarks.equal_kernels [--studies 50]

No name is faster than another, so each `winner` or `tie` is a false one.
"""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import autotune

KERNEL = """
#define JOIN(a, b) a##b
#define NAMED(name) JOIN(body_, name)
float NAMED(NAME)(float x) {
    for (int i = 0; i < 8; i++) x = x * 0.5f + 1.0f;
    return x;
}
kernel void settle(global float *y, global const float *x) {
    y[get_global_id(0)] = NAMED(NAME)(x[get_global_id(0)]);
}
"""
REFERENCE = "def settle(x):\n    return {'y': 2 + (x - 2) / 2**8}\n"
STUDY = """
[parameters]
NAME = { min = 0, max = 7 }
[baseline]
NAME = 0
[opencl]
source = "settle.cl"
reference = "reference.py:settle"
[opencl.buffers]
x = { dtype = "float32", shape = 1_048_576 }
y = { dtype = "float32", shape = 1_048_576, role = "output" }
[[opencl.launches]]
kernel = "settle"
args = ["y", "x"]
global = 1_048_576
local = 256
"""


def write_study(folder: Path) -> Path:
    (folder / "settle.cl").write_text(KERNEL)
    (folder / "reference.py").write_text(REFERENCE)
    (folder / "study.toml").write_text(STUDY)
    return folder / "study.toml"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=50)
    verdicts: Counter[str] = Counter()
    busy = subprocess.Popen([sys.executable, "-c", "while True: pass"])
    try:
        with tempfile.TemporaryDirectory() as folder:
            study = write_study(Path(folder))
            for seed in range(parser.parse_args().studies):
                db = Path(folder) / f"{seed}.sqlite"
                verdicts[autotune.run(study, db=db, seed=seed, device="cpu").verdict] += 1
                print(dict(verdicts), flush=True)
    finally:
        busy.kill()
        busy.wait()


if __name__ == "__main__":
    main()
