"""Has a release write its databases, and turns them into text that names no machine."""

import json
import platform
import re
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from tests.promises import homes
from tests.promises.answers import WINNER_FORMATS
from tests.promises.python_script import string_arguments, tune_string

RUN = ("run", "study.toml", "--device", "cpu")


def _finished_program(client):
    client.command("import", "study.toml", "bench.log")
    client.command(*RUN)


def _interrupted_program(client):
    with client.interrupted(3, *RUN):
        pass


def _two_trials(client):
    client.command(*RUN, "--strategy", "exhaustive", "--trials", 2)


DATABASES = {
    "kernel-finished": lambda client: client.command(*RUN),
    "kernel-half": _two_trials,
    "program-finished": _finished_program,
    "program-half": _interrupted_program,
    "referenced-half": _two_trials,
}
"""A name starts with the folder of its study."""


def make(name, client):
    """Returns what the release reads from the database and finds on a resume, and the dump."""
    study = name.partition("-")[0]
    client.take(study)
    DATABASES[name](client)
    with closing(sqlite3.connect("study.sqlite")) as written:
        dump = _dump(written, homes.opencl_cpu(client) if study == "kernel" else homes.host())
    status = client.json("status", "study.toml")
    answers = {"status": status, "trials": client.json("trials", "study.toml")}
    answers["exports"] = {f: client.text("export", "study", "--format", f) for f in WINNER_FORMATS}
    resumed = client.json(*RUN)
    answers["resumed"] = {key: resumed[key] for key in ("verdict", "counts", "state")}
    answers["resumed line"] = client.text("export", "study.toml")
    text = json.dumps(answers).replace(status["device"], homes.NOWHERE["name"])
    return json.loads(text), dump


def make_by_call(client):
    """`tune_kernel` has no study file, but its database must resume all the same."""
    tune_string(client, string_arguments(512))
    with closing(sqlite3.connect("study.sqlite")) as written:
        return _dump(written, homes.opencl_cpu(client))


def _dump(written, home):
    with closing(sqlite3.connect(":memory:")) as copy:
        written.backup(copy)
        fingerprints = "SELECT fingerprint FROM searches"
        homes.rehome(copy, home)
        same = copy.execute(fingerprints).fetchall() == written.execute(fingerprints).fetchall()
        assert same, "homes.py does not state this release's fingerprint"
        homes.rehome(copy, homes.NOWHERE)
        private = "'$.host', 'host', '$.os', 'Linux', '$.environment', json('{}')"
        copy.execute(f"UPDATE runs SET system = json_set(system, {private})")
        lines = list(copy.iterdump())
    for pragma in ("application_id", "user_version"):
        lines.append(f"PRAGMA {pragma} = {written.execute(f'PRAGMA {pragma}').fetchone()[0]};")
    text = "".join(f"{line.rstrip()}\n" for line in "\n".join(lines).splitlines())
    for name in (str(Path.cwd()), tempfile.gettempdir(), platform.node(), home["name"]):
        assert not re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text), f"the dump holds {name}"
    return text
