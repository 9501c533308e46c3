"""Reads the manual's pages and runs their examples. docs/contributing.md says how to write one."""

import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MARKDOWN = MarkdownIt("commonmark").enable("table")
_FILE_NAME = re.compile(r"(?:#!.*\n)?(?:#|//) ([\w./-]+\.\w+)\n")


@dataclass(frozen=True)
class Block:
    """A fenced block. Its info string is a language and marks, as in `sh run prints=Winner`."""

    language: str
    marks: dict[str, str]
    text: str
    section: int
    """How many second-level headings stand before it."""

    @property
    def file_name(self):
        named = _FILE_NAME.match(self.text)
        return named and named[1]


def tokens_of(page):
    return MARKDOWN.parse(page.read_text(encoding="utf-8"))


def blocks_of(page):
    blocks, section = [], 0
    for token in tokens_of(page):
        section += token.type == "heading_open" and token.tag == "h2"
        if token.type == "fence":
            language, *marks = shlex.split(token.info) or [""]
            named = dict(mark.partition("=")[::2] for mark in marks)
            blocks.append(Block(language, named, token.content, section))
    return blocks


def run_examples(page, folder, having=()):
    """Saves the page's files and runs its blocks in order, and gives back what each one printed.

    A block that `needs` something is run only if that is among `having`.
    """
    printed = []
    for block in blocks_of(page):
        if block.file_name:
            path = folder / block.file_name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(block.text, encoding="utf-8")
            path.chmod(0o755 if block.text.startswith("#!") else 0o644)
        if "run" in block.marks and block.marks.get("needs") in (None, *having):
            printed.append(_run(block, folder))
    return printed


def _run(block, folder):
    if block.language == "python":
        script = folder / (block.file_name or "example.py")
        script.write_text(block.text, encoding="utf-8")
        words = [sys.executable, script]
    else:
        words = ["bash", "-e", "-o", "pipefail", "-c", block.text]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    homes = {f"XDG_{kind}_HOME": str(folder / f".{kind.lower()}") for kind in ("CACHE", "STATE")}
    environment = os.environ | homes | {"PATH": path}
    done = subprocess.run(
        words,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=240,
    )
    story = f"{block.text}\nprinted:\n{done.stdout}"
    assert done.returncode == 0 and "Traceback" not in done.stdout, story
    assert re.search(block.marks.get("prints", ""), done.stdout), story
    return done.stdout
