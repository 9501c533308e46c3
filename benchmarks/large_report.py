"""The size of a report of 100,000 trials, and how long it takes to write, open and filter.

    python -m benchmarks.large_report

It needs Playwright, and Chromium on PATH. The real tuner plays back a made-up recording of 16
parameters, in which one configuration in eight fails.
"""

import argparse
import json
import math
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

import autotune

NAMES = [f"parameter_{number}" for number in range(16)]
FILTERS = ("parameter_3=8 passed", "parameter_0 * parameter_1 >= 512", "#99999")


def write_study(folder: Path, trials: int) -> Path:
    rng, cache = random.Random(0), {}
    while len(cache) < trials:
        values = [2 ** rng.randrange(7) for _ in NAMES]
        logs = sum(abs(math.log2(value) - 3) / (4 + 4 * n) for n, value in enumerate(values))
        outcome: dict[str, object] = {"times": [math.exp(logs + rng.gauss(0, 0.01))] * 2}
        if values[0] * values[1] >= 1024:
            outcome = {"__error__": "CorrectnessFailed"}
        cache[str(values)] = dict(zip(NAMES, values, strict=True)) | outcome
    recording = {"device_name": "A made-up GPU", "tune_params_keys": NAMES, "cache": cache}
    (folder / "recording.json").write_text(json.dumps(recording))
    first = next(line for line in cache.values() if "times" in line)
    baseline = "".join(f"{name} = {first[name]}\n" for name in NAMES)
    study = folder / "large.toml"
    study.write_text(f'[baseline]\n{baseline}[replay]\nfile = "recording.json"\n')
    return study


def time_in_browser(report: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(3):
            page, started = browser.new_page(), time.perf_counter()
            page.goto(report.as_uri())
            page.wait_for_selector("body[data-ready]")
            print(f"opened in {time.perf_counter() - started:.1f} s")
        for typed in FILTERS:
            started = time.perf_counter()
            page.fill("#filter", typed)
            shown = page.text_content("#shown")
            print(f"`{typed}` gave {shown} in {time.perf_counter() - started:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100_000)
    with tempfile.TemporaryDirectory() as folder:
        study = write_study(Path(folder), parser.parse_args().trials)
        autotune.run(study, strategy="exhaustive")
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", "autotune", "report", study], check=True)
        report, took_s = study.with_suffix(".html"), time.perf_counter() - started
        print(f"{report.stat().st_size / 1e6:.1f} MB, written in {took_s:.0f} s")
        time_in_browser(report)


if __name__ == "__main__":
    main()
