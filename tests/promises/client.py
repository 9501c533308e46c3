"""Uses autotune as a user's script does, and notes which parts of the interface were used."""

import gc
import inspect
import io
import json
import re
import runpy
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/interface.json"))
COMMAND = [sys.executable, "-m", "autotune"]


@dataclass
class Client:
    """Works in the current folder, on the studies of one release."""

    release: Path
    used: set[str] = field(default_factory=set)

    def take(self, study):
        shutil.copytree(self.release / study, Path.cwd(), dirs_exist_ok=True)

    def command(self, *words, status=0):
        """Runs `python -m autotune` in this process, which saves a second of imports each time."""
        words = self.note(words)
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
        threshold, code = gc.get_threshold(), 0
        try:
            with (
                mock.patch.object(sys, "argv", ["autotune", *words]),
                redirect_stdout(out),
                redirect_stderr(err),
            ):
                runpy.run_module("autotune", run_name="__main__")
        except SystemExit as ending:
            code = ending.code or 0
        finally:
            # The command tunes the garbage collector for a process that is about to end.
            gc.set_threshold(*threshold)
            gc.unfreeze()
        stdout, stderr = (stream.buffer.getvalue().decode() for stream in (out, err))
        assert status in (None, code), f"autotune {' '.join(words)} gave {code}:\n{stdout}{stderr}"
        return subprocess.CompletedProcess(words, code, stdout, stderr)

    def text(self, *words):
        return self.command(*words).stdout

    def json(self, *words, status=0):
        return json.loads(self.command(*words, "--json", status=status).stdout)

    def status(self, *words):
        return self.command(*words, status=None).returncode

    def process(self, *words, shell=()):
        """Runs a real process, for what a driver or a shell decides once in each."""
        done = subprocess.run(
            [*shell, *COMMAND, *self.note(words)], capture_output=True, text=True, timeout=240
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    @contextmanager
    def interrupted(self, k, *words):
        """Holds a run of the program study at `k`, and presses Ctrl-C when the block ends."""
        log = Path("held.log").absolute()
        log.write_text("")
        with mock.patch.dict("os.environ", APP_HOLD=str(k), APP_LOG=str(log)):
            run = subprocess.Popen([*COMMAND, *self.note(words)], stderr=subprocess.DEVNULL)
        try:
            deadline = time.monotonic() + 90
            while str(k) not in log.read_text().split():
                assert run.poll() is None and time.monotonic() < deadline, f"{k} was never run"
                time.sleep(0.02)
            yield run
        finally:
            run.send_signal(signal.SIGINT)
            run.wait(60)

    def note(self, words):
        words = [str(word) for word in words]
        command = "autotune" if words[0].startswith("-") else f"autotune {words[0]}"
        flags = [word for word in words if re.match("--?[a-z]", word)]
        self.used |= {command, *(f"{command} {flag}" for flag in flags)}
        return words

    def call(self, function, *arguments, **keywords):
        name = function.__name__
        if inspect.ismethod(function):
            name = f"{type(function.__self__).__name__}.{name}"
        given = inspect.signature(function).bind(*arguments, **keywords).arguments
        self.used |= {name, *(f"{name}({parameter})" for parameter in given)}
        return function(*arguments, **keywords)

    def read(self, owner, *names, of=None):
        kind = (of or type(owner)).__name__
        self.used |= {kind, *(f"{kind}.{name}" for name in names)}
        return {name: getattr(owner, name) for name in names}
