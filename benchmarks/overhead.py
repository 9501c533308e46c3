"""What the engine adds to each run of a trivial program, beside a bare loop over the same program.

    python -m benchmarks.overhead [--trials 1000]

The engine's figure is a whole `autotune run`, start-up included, with an input file, a checked
pattern and a durable commit before and after every run.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

STUDY = """
[parameters]
k = {{ min = 1, max = {trials} }}
[command]
program = ["echo", "answer 42"]
flags = ["{{k}}"]
files = {{ "in.dat" = "study.toml" }}
[[command.expect]]
pattern = 'answer (\\d+)'
equals = 42
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials
    started = time.perf_counter()
    for k in range(trials):
        subprocess.run([shutil.which("echo"), "answer 42", str(k)], stdout=subprocess.DEVNULL)
    bare_ms = (time.perf_counter() - started) / trials * 1e3
    with tempfile.TemporaryDirectory(dir=".") as folder:
        (Path(folder) / "study.toml").write_text(STUDY.format(trials=trials))
        run = ["run", f"{folder}/study.toml", "--strategy", "exhaustive", "--no-confirm"]
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", "autotune", *run], check=True, capture_output=True)
        ours_ms = (time.perf_counter() - started) / trials * 1e3
    print(f"bare loop {bare_ms:.2f} ms a run, autotune {ours_ms:.2f} ms")
    print(f"the engine adds {ours_ms - bare_ms:.2f} ms")


if __name__ == "__main__":
    main()
