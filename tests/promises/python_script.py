"""What a script that imports autotune sees. Add to these scenes, and never change one."""

import io
from contextlib import redirect_stderr
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import optuna

import autotune
from tests.promises.answers import TIMES, VARYING, columns, exported, is_page, outline, steady
from tests.promises.containment import growing
from tests.promises.shell_script import in_some_hours

SOURCE = """
kernel void other(global float *y) { y[0] = 0; }
kernel void add(global float *y, global const float *x, global float *spare, int n) {
    const int i = get_global_id(0);
    if (i >= n) return;
    volatile float value = 0;
    for (int turn = 0; turn < SPIN; turn++) value = FACTOR * x[i] + ERROR;
    spare[i] = value;
    y[i] += value;
}
"""


def results(client):
    client.take("replay")
    with redirect_stderr(io.StringIO()) as progress:
        result = client.call(
            autotune.run,
            "study.toml",
            db=Path("own.sqlite"),
            time="1h",
            until=in_some_hours(),
            strategy="exhaustive",
            seed=1,
            device=["cpu"],
            scheduler="inproc://",
            jobs=0,
            problem={"most_s": 0.5},
            progress=True,
        )
    seen = steady(client.read(result, "verdict", "config", "time_s", "speedup", "warnings"))
    seen["progress"] = bool(progress.getvalue())
    seen["types"] = isinstance(result, autotune.Result), type(result.config).__name__
    seen["to_dict"] = steady(client.call(result.to_dict))
    trials, samples = client.call(result.trials), client.call(result.samples)
    seen["trials"] = columns(trials), sorted(trials[["x", "y", "status"]].values.tolist())
    seen["samples"] = columns(samples), growing({"search", "confirm"} & set(samples["stage"]))
    seen["export"] = client.call(result.export)
    header = client.call(result.export, "best.h", format="header")
    seen["export to a file"] = exported(header, "header"), Path("best.h").read_text() == header
    seen["report"] = is_page(client.call(result.report, "page.html"))
    race = client.call(
        autotune.compare,
        "study.toml",
        [{"x": 2}, "x=3,y=b"],
        db="own.sqlite",
        time=600,
        until=in_some_hours(),
        seed=2,
        device="cpu",
        problem={"least": 2},
        progress=False,
    )
    seen["compare"] = steady(race.to_dict())
    seen["the last run"] = outline(client.call(autotune.open_result, "own.sqlite").to_dict())
    chosen = {"db": "own.sqlite", "device": "recording", "problem": {"least": 1}}
    seen["another"] = outline(client.call(autotune.open_result, "study.toml", **chosen).to_dict())
    nothing = autotune.run("study.toml", problem={"most_s": 1e-9})
    seen["none"] = client.read(nothing, "verdict", "config", "time_s", "speedup")
    try:
        autotune.run("missing.toml")
    except autotune.AutotuneError as error:
        seen["error"] = client.read(error, "exit_status", of=autotune.AutotuneError)
        seen["error names the file"] = "missing.toml" in str(error)
    return seen


def lookups(client):
    client.take("replay")
    autotune.run("study.toml")
    autotune.run("study.toml", problem={"least": 3})
    autotune.run("study.toml", problem={"least": 2}, confirm=False)

    def find(device, *problem, db="study.sqlite", **keywords):
        return client.call(autotune.lookup, db, device, *problem, **keywords)

    name = "recording.json"
    return {
        "any problem": find(name),
        "one problem": find(name, {"least": 3}),
        "unconfirmed": find(name, {"least": 2}),
        "untuned": find(name, {"least": 4}, fallback={"x": 9}),
        "nearest": find(name, {"least": 4}, nearest=True),
        "another device": find("another"),
        "a device object": find(SimpleNamespace(name=name, driver_version=""), {"least": 1}),
        "another driver": find(SimpleNamespace(name=name, driver_version="2"), {"least": 1}),
        "no file": find(name, db=Path("none.sqlite"), fallback={"x": 9}),
    }


def own_strategies(client):
    client.take("replay")
    briefs, told = [], {}

    class LargestFirst:
        def __init__(self, brief):
            briefs.append(brief)
            space = brief.space
            configs = [space.config(point) for chunk in space.chunks() for point in chunk]
            self.untried = dict.fromkeys(sorted(configs, key=str))

        def ask(self, count):
            return [self.untried.popitem()[0] for _ in range(min(count, len(self.untried)))]

        def tell(self, observation):
            self.untried.pop(observation.config, None)
            told[str(observation.config)] = observation

    def observed(observation):
        config, status, cost = client.read(observation, "config", "status", "cost").values()
        kinds = {autotune.Observation: observation, autotune.Config: config}
        typed = all(isinstance(value, kind) for kind, value in kinds.items())
        return dict(config), status.name, cost, typed

    chosen = {"trials": 7, "seed": 5, "priors": ["recording.json"], "confirm": False}
    result = client.call(autotune.run, "study.toml", strategy=LargestFirst, **chosen)
    seen = {"order": result.trials()[["x", "y"]].values.tolist(), "verdict": result.verdict}
    seen["told"] = {name: observed(observation) for name, observation in told.items()}
    space, seed, trials, priors = client.read(
        briefs[0], "space", "seed", "trials", "priors"
    ).values()
    seen["brief"] = isinstance(briefs[0], autotune.Brief), seed, trials, list(map(len, priors))
    config = client.call(autotune.Config, values={"x": 1, "on": True})
    made = client.call(autotune.Observation, config, autotune.Status("ok"), 0.5)
    brief = client.call(autotune.Brief, space, 3, 4, [[made]])
    seen["made by hand"] = brief.seed, brief.trials, observed(brief.priors[0][0])
    seen["config"] = {
        "text": str(config),
        "views": [list(client.call(view)) for view in (config.keys, config.values, config.items)],
        "get": [config["x"], client.call(config.get, "z", 2), len(config)],
        "equal": [config == {"x": 1, "on": True}, config == autotune.Config({"x": 1, "on": 1})],
        "hashed": len({config, autotune.Config({"on": True, "x": 1})}),
    } | client.read(config, "key")
    names = ("OK", "WRONG", "BUILD_FAILED", "LAUNCH_FAILED", "CRASHED", "TIMEOUT", "CUT_OFF")
    seen["statuses"] = client.read(autotune.Status, *names, of=autotune.Status)
    strategy = client.call(autotune.optuna_strategy, sampler=optuna.samplers.RandomSampler(seed=1))
    seen["optuna"] = outline(autotune.run("study", db="o.sqlite", strategy=strategy).to_dict())
    return seen


def string_arguments(n):
    x = np.arange(n, dtype=np.float32)
    return {"y": np.ones_like(x), "x": x, "spare": np.zeros_like(x), "n": np.int32(n)}


def tune_string(client, given):
    # The kernel is off by 0.25, so that nothing passes unless the tolerance arrives.
    return client.call(
        autotune.tune_kernel,
        SOURCE,
        given,
        {"SPIN": [20000, 1, 0, 7, 9], "WG": range(16, 17)},
        global_size="n",
        local_size="WG",
        reference=lambda x, y: {"y": y + 2 * x},
        kernel="add",
        roles={"spare": "scratch"},
        defines={"FACTOR": 2},
        options=["-DERROR=0.25f"],
        rtol=1e-6,
        atol=0.5,
        constraints=["SPIN != 7", lambda SPIN: SPIN != 9],
        baseline={"SPIN": 20000, "WG": 16},
        checks=[string_arguments(37)],
        db="study.sqlite",
        trials=3,
        time="1h",
        strategy="exhaustive",
        seed=1,
        device="cpu",
        jobs=0,
        progress=False,
    )


def kernel_string(client):
    given = string_arguments(512)
    result = tune_string(client, given)
    verdict = result.to_dict()
    return {
        "to_dict": steady(verdict, VARYING | TIMES),
        "trials": sorted(result.trials()[["SPIN", "status"]].values.tolist()),
        "columns": [columns(result.trials()), columns(result.samples())],
        "exports": {f: exported(result.export(format=f), f) for f in ("cmdline", "env", "header")},
        "lookup": autotune.lookup("study.sqlite", verdict["device"], {"n": 512}),
        "arrays are unchanged": bool((given["y"] == 1).all()),
    }


SCENES = [results, lookups, own_strategies, kernel_string]
