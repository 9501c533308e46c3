"""What a script that calls the command line sees. Add to these scenes, and never change one."""

import json
import re
import sqlite3
import tomllib
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path
from unittest import mock

from tests.promises.answers import (
    WINNER_FORMATS,
    by_config,
    exported,
    is_page,
    kind,
    outline,
    steady,
    study_keys,
)
from tests.promises.containment import growing


def in_some_hours():
    return f"{datetime.now() + timedelta(hours=6):%H:%M}"


def commands_without_a_database(client):
    seen = {"version": bool(re.fullmatch(r"\d+\.\d+\S*\n", client.text("--version")))}
    devices = client.json("devices")
    cpu = next(device for device in devices if device["type"] == "cpu")
    seen["devices"] = kind(cpu), sum(device["default"] for device in devices)
    seen["devices as text"] = cpu["name"] in client.text("devices")
    seen["study keys"] = study_keys(json.loads(client.text("schema")))
    seen["bundled"] = growing(line.split()[0] for line in client.text("init").splitlines() if line)
    client.command("init", "reduction")
    client.command("init", "gemm", "copy")
    seen["init"] = [Path(name).is_file() for name in ("reduction/reduction.toml", "copy/gemm.toml")]
    seen["init overwrites nothing"] = client.status("init", "gemm", "copy")
    client.take("kernel")
    for flags in ([], ["-o", "short.toml"], ["--output", "long.toml"]):
        client.command("convert", "scale.T1.json", *flags)
    studies = [tomllib.loads(Path(f"{n}.toml").read_text()) for n in ("scale", "short", "long")]
    seen["convert"] = studies[0], studies[0] == studies[1] == studies[2]
    return seen


def completion(client):
    # The shell is found among the parent processes, so `exit` keeps it from becoming the command.
    shell = ["bash", "-c", '"$@"; exit $?', "bash"]
    with mock.patch.dict("os.environ", HOME=str(Path.cwd())):
        shown = client.process("--show-completion", shell=shell)
        client.process("--install-completion", shell=shell)
    return {"shown": "_AUTOTUNE_COMPLETE" in shown, "installed": Path(".bashrc").is_file()}


def program_commands(client):
    client.take("program")
    budget = ["--trials", 6, "--time", "1h", "--until", in_some_hours(), "--jobs", 1]
    where = ["--device", "cpu", "--set", "scale=2", "--db", "own.sqlite"]
    client.command("check", "study.toml", *budget, *where)
    seen = {"check stores nothing": not Path("own.sqlite").exists()}
    client.command("import", "study.toml", "bench.log", "--db", "own.sqlite")
    seen["import stores"] = Path("own.sqlite").exists()
    export = ["--export", "best.env", "--format", "env"]
    ran = client.json("run", "study.toml", *budget, *where, *export)
    seen["run"], seen["run --export"] = steady(ran), Path("best.env").read_text()
    seen["status"] = client.json("status", "study", *where)["best"] == ran["best"]
    seen["trials"] = by_config(client.json("trials", "study.toml", *where))
    listings = [client.text("trials", "own.sqlite", *flags) for flags in ([], ["--logs"])]
    seen["trials --logs"] = "out of range" in listings[1], len(listings[1]) > len(listings[0])
    for format in WINNER_FORMATS:
        text = client.text("export", "study.toml", "--format", format, *where)
        seen[f"export {format}"] = exported(text, format)
    Path("best.txt").write_text("earlier\n")
    client.command("export", "own.sqlite", "-o", "best.txt")
    seen["export -o"] = [Path(name).read_text() for name in ("best.txt", "best.txt.bak")]
    Path("timed.dat").write_text("43\n")
    seen["export after an edit"] = client.status("export", "study.toml", *where)
    return seen


def endings(client):
    client.take("program")
    with client.interrupted(6, "run", "study.toml") as run:
        seen = {"during": steady(client.json("status", "study.toml"))}
        seen["a second run"] = client.status("run", "study.toml")
    seen["interrupted"] = run.returncode, client.json("status", "study.toml")["state"]
    study = Path("study.toml").read_text()
    Path("failing.toml").write_text(study.replace("\nk = 6", "\nk = 1"))
    seen["failed"] = client.status("run", "failing.toml"), client.json("status", "failing")["state"]
    Path("wrong.toml").write_text(study.replace("[baseline]", "[basline]"))
    seen["a wrong study"] = client.status("run", "wrong.toml")
    seen["no database"] = client.status("status", "study.toml", "--db", "none.sqlite")
    return seen


def several_models(client):
    client.take("referenced")
    with mock.patch.dict("os.environ", POCL_DEVICES="basic pthread"):
        devices = json.loads(client.process("devices", "--json"))
        indices = [device["index"] for device in devices if "Portable" in device["platform"]][:2]
        flags = [word for index in indices for word in ("--device", index)]
        flags += ["--no-confirm", "--export", "best.txt", "--json"]
        ran = json.loads(client.process("run", "study.toml", *flags))
    exports = [Path(f"best.device{index}.txt").read_text() for index in indices]
    return {"run": steady(ran), "exports": exports}


def verdicts(client):
    client.take("replay")
    seen = {"unconfirmed": steady(client.json("run", "study.toml", "--no-confirm"))}
    for least in (1, 2, 3):
        seen[f"least={least}"] = steady(client.json("run", "study.toml", "--set", f"least={least}"))
    seen["none"] = steady(client.json("run", "study.toml", "--set", "most_s=1e-9", status=1))
    seen["none exports nothing"] = client.status("export", "study.toml")
    chosen = ["--set", "least=1", "--set", "most_s=1", "--device", "recording"]
    seen["status chooses"] = outline(client.json("status", "study.sqlite", *chosen))
    seen["trials chooses"] = by_config(client.json("trials", "study.sqlite", *chosen))
    seen["export chooses"] = client.text("export", "study.sqlite", *chosen)
    for command in ("status", "trials", "export", "report"):
        misses = (["--device", "gpu"], ["--set", "least=9"], ["--db", "none.sqlite"])
        seen[f"{command} misses"] = [client.status(command, "study.toml", *miss) for miss in misses]
    flags = ["--time", 600, "--until", in_some_hours(), "--seed", 1, "--device", "cpu"]
    flags += ["--set", "least=2", "--db", "race.sqlite"]
    seen["compare"] = steady(client.json("compare", "study.toml", "x=2", "x=3,y=b", *flags))
    seen["compare --db"] = outline(client.json("status", "race.sqlite"))
    return seen


def searches(client):
    client.take("replay")

    def order(db, *flags):
        client.command("run", "study.toml", "--no-confirm", "--db", db, *flags)
        return [trial["config"] for trial in client.json("trials", db)]

    seen = {}
    for name in ("auto", "exhaustive", "random", "tpe"):
        tried = order(f"{name}.sqlite", "--strategy", name, "--trials", 4)
        seen[name] = len(tried), tried[0]
    seen["--trials counts across resumes"] = len(order("random.sqlite", "--trials", 7))
    first, same, other = (
        order(f"{number}.sqlite", "--strategy", "random", "--seed", seed)
        for number, seed in enumerate((1, 1, 2))
    )
    seen["--seed"] = first == same, first == other
    seen["--prior"] = len(order("led.sqlite", "--prior", "0.sqlite", "--prior", "recording.json"))
    # A recording needs no cluster, so nothing is contacted.
    seen["--scheduler"] = len(order("far.sqlite", "--scheduler", "inproc://", "--device", "all"))
    wrong = {"--trials": 0, "--time": "soon", "--until": "25:00", "--strategy": "best"}
    wrong |= {"--seed": -1, "--jobs": -1, "--set": "size=1", "--prior": "none.json"}
    seen["refused"] = {flag: client.status("run", "study", flag, v) for flag, v in wrong.items()}
    return seen


def data_exports(client):
    client.take("replay")
    client.command("run", "study.toml")
    seen = {}
    for format in ("csv", "t4", "kernel-tuner"):
        client.command("export", "study.toml", "--format", format, "--output", "data")
        seen[format] = exported(Path("data").read_text(), format)
    client.command("export", "study.toml", "--format", "optuna", "-o", "optuna.db")
    with closing(sqlite3.connect("optuna.db")) as storage:
        states = storage.execute("SELECT state, count(*) FROM trials GROUP BY state")
        values = storage.execute("SELECT value FROM trial_values ORDER BY value")
        names = storage.execute("SELECT key FROM trial_user_attributes")
        seen["optuna"] = dict(states), [v for (v,) in values], growing(n for (n,) in names)
    pages = {"study.html": [], "a.html": ["-o", "a.html"], "b.html": ["--output", "b.html"]}
    for page, flags in pages.items():
        client.command("report", "study.toml", "--db", "study.sqlite", "--set", "least=1", *flags)
        seen[page] = is_page(Path(page))
    return seen


SCENES = [
    commands_without_a_database,
    completion,
    program_commands,
    endings,
    several_models,
    verdicts,
    searches,
    data_exports,
]
