"""Makes the README's terminal session and its picture of the report, from a real run.

    .venv/bin/python docs/make_pictures.py

It needs a C compiler, Playwright, and Chromium on PATH. Run it on an idle machine.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from autotune.report.summary import folded

DOCS = Path(__file__).parent
STUDY = "compiler-flags"
COMMANDS = (f"run {STUDY}", f"report {STUDY}")
COLUMNS, PIXELS = 100, 1150


def session(folder: Path) -> str:
    """Gives what the commands print, without the progress bar that a terminal shows meanwhile."""
    lines = []
    for command in COMMANDS:
        words = [sys.executable, "-m", "autotune", *command.split()]
        printed = subprocess.run(words, cwd=folder, check=True, stdout=subprocess.PIPE, text=True)
        lines += [f"$ autotune {command}", *printed.stdout.splitlines()]
    return "".join(f"{folded(line, COLUMNS)}\n" for line in lines)


def photograph(report: Path, picture: Path) -> None:
    """Takes the page from its top to the end of the section on the gain."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": PIXELS, "height": 800})
        page.goto(report.as_uri())
        page.wait_for_selector("body[data-ready]")
        last = page.locator("#gain").bounding_box()
        assert last
        height = last["y"] + last["height"] + 10
        area = {"x": 0, "y": 0, "width": PIXELS, "height": height}
        page.screenshot(path=picture, full_page=True, clip=area)


def main() -> None:
    readme = DOCS.parent / "README.md"
    with tempfile.TemporaryDirectory() as folder:
        block = f"```console\n{session(Path(folder))}```"
        photograph(Path(folder, f"{STUDY}.html"), DOCS / "images/report.png")
    text = readme.read_text(encoding="utf-8")
    text = re.sub(r"```console\n.*?```", lambda _: block, text, count=1, flags=re.DOTALL)
    readme.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
