"""Configurations that give the same command, and conditional parameters, on a simulated clock."""

import csv
import io
import json
from itertools import product
from unittest import mock

import pytest

import autotune
from autotune.api.result import Result
from autotune.model import Config, Status
from autotune.report.analysis.effects import effects_of
from autotune.report.analysis.grid import Grid
from autotune.report.data import read_dataset
from autotune.targets.command.target import CommandTarget
from benchmarks.simulation import Machine

PLAIN = {"long": [False, True], "window": [20, 22, 24, 27]}
CONDITIONAL = {**PLAIN, "window": {"values": PLAIN["window"], "when": "long"}}
FLAGS = [{"text": "--long={window}", "when": "long"}]
UNREPEATED = {"confirm": False, "keys": {"warmup": 0}}
"""Neither a race nor the search for slow first runs repeats a trial."""


def seconds(request):
    config = request.config
    return 17 - config["window"] / 7 if config["long"] else 10.0


def tune(db, parameters=PLAIN, flags=FLAGS, program=seconds, tables=(), keys=(), **options):
    """Returns the findings, and the configurations that were run. `keys` go into [command]."""
    machine = Machine(program)
    command = {"program": ["{python}"], "flags": flags, "expect": [{"equals": "right"}]}
    command |= dict(keys)
    with mock.patch("benchmarks.simulation._program", lambda *_: {"command": command}):
        findings = machine.tune(db, {"parameters": parameters, **dict(tables)}, **options)
    return findings, list(dict.fromkeys(call.config for call in machine.calls))


def as_released():
    return mock.patch.object(CommandTarget, "invocation", lambda *_: None)


def baseline(**values):
    return {"baseline": values}


@pytest.fixture
def db(tmp_path):
    return tmp_path / "study.sqlite"


@pytest.mark.parametrize(
    ("parameters", "flags", "tables", "distinct"),
    [
        ({"n": {"min": 0, "max": 7}}, ["{n // 2}"], {}, 4),
        ({"a": [1, 2, 3], "b": [1, 2, 3]}, ["{min(a, b)}"], {}, 3),
        ({"n": [1, "1", 1.0, True, "true"]}, ["{n}"], {}, 3),
        ({"a": ["", "x"], "b": ["", "x"]}, ["-{a}{b}"], {}, 3),
        ({"n": [4, 8, 16]}, ["{min(n, m)}"], {"problem": {"m": 4}}, 1),
        ({"n": [4, 8, 16]}, ["{min(n, m)}"], {"problem": {"m": 4}, "checks": [{"m": 8}]}, 2),
        ({"n": [2, 3]}, ["{n // 2}"], {"search": {"objective": "time_s * n"}}, 2),
        ({"n": [2, 3]}, ["{n // 2}"], {"limits": {"odd": "n > 2"}}, 2),
        ({"n": [2, 3]}, ["{n // 2}"], {"metrics": {"each": "time_s / n"}}, 2),
    ],
)
def test_each_command_is_one_trial(db, parameters, flags, tables, distinct):
    findings, run = tune(db, parameters, flags, lambda _: 100.0, tables, confirm=False)
    assert len(run) == sum(findings.counts.values()) == distinct
    assert findings.search.space == {"valid": distinct, "exact": True}


@pytest.mark.parametrize("strategy", ["auto", "random", "tpe"])
def test_the_baseline_stands_for_its_duplicates_and_the_budget_counts_commands(db, strategy):
    tables = baseline(long=False, window=24)
    _, first = tune(db, tables=tables, strategy=strategy, trials=3, confirm=False)
    findings, second = tune(db, tables=tables, strategy=strategy)
    assert len(first) == 3
    assert [config for config in {*first, *second} if not config["long"]] == [tables["baseline"]]
    assert (findings.verdict.kind, findings.counts) == ("baseline", {Status.OK: 5})
    assert findings.verdict.no_effect == ()


@pytest.mark.parametrize("parameters", [PLAIN, CONDITIONAL])
def test_a_strategy_of_ones_own_is_told_an_outcome_for_each_proposal(db, parameters):
    asked, told = [], {}

    class Product:
        def __init__(self, brief):
            rows = product(*brief.space.values)
            self.left = [Config(dict(zip(brief.space.names, row, strict=True))) for row in rows]

        def ask(self, count):
            batch, self.left = self.left[:3][:count], self.left[min(count, 3) :]
            asked.extend(batch)
            return batch

        def tell(self, observation):
            told[observation.config] = observation

    _, run = tune(db, parameters, strategy=Product, confirm=False)
    assert (len(asked), len(run)) == (8, 5)
    assert [told[config].cost for config in asked[:4]] == [10.0] * 4
    assert set(asked) <= told.keys()


@pytest.mark.parametrize("strategy", ["exhaustive", "auto"])
def test_a_space_too_large_to_list_is_used_up_without_a_repeat(db, strategy):
    with (
        mock.patch("autotune.tuning.identity.MAX_LISTED", 10),
        mock.patch("autotune.tuning.search.proposals.MAX_USELESS_ANSWERS", 5),
    ):
        parameters, options = {"n": {"min": 0, "max": 299}}, {"trials": 20, "confirm": False}
        findings, run = tune(
            db, parameters, ["{n // 100}"], lambda _: 100.0, strategy=strategy, **options
        )
    assert sorted(config["n"] // 100 for config in run) == [0, 1, 2]
    assert findings.search.space["valid"] == 3


def test_duplicates_that_the_release_measured_are_kept_but_no_longer_race(db):
    with as_released():
        before, _ = tune(db)
    findings, run = tune(db)
    assert (before.verdict.kind, len(before.verdict.tied)) == ("tie", 3)
    assert (findings.verdict.kind, findings.verdict.best.config) == (
        "winner",
        before.verdict.best.config,
    )
    assert findings.counts == {Status.OK: 8}
    assert [config for config in run if not config["long"]] in ([], [findings.verdict.best.config])


def test_a_fault_that_the_release_found_in_one_duplicate_holds_for_all(db):
    def flaky(request):
        return Status.WRONG if request.config == {"long": False, "window": 27} else seconds(request)

    with as_released():
        assert tune(db, program=flaky)[0].verdict.best.config["long"] is False
    findings, _ = tune(db)
    assert findings.verdict.best.config == {"long": True, "window": 27}
    assert findings.counts == {Status.OK: 4, Status.WRONG: 4}


def test_a_fault_on_another_problem_holds_under_every_name(db):
    def wrong_if_short(request):
        return seconds(request) if request.config["long"] else Status.WRONG

    small, large = {"problem": {"n": 1}}, {"problem": {"n": 2}}
    tune(db, tables=small)
    assert autotune.lookup(db, "simulated", {"n": 1}) == {"long": False, "window": 20}
    tune(db, {**PLAIN, "window": [27, 24]}, program=wrong_if_short, tables=large)
    assert autotune.lookup(db, "simulated", {"n": 1}) is None
    assert autotune.open_result(db, problem={"n": 1}).config is None


def test_no_edit_of_a_condition_a_list_or_the_baseline_measures_a_command_again(db):
    backwards = {"long": [True, False], "window": {"values": [27, 24, 22, 20], "when": "long"}}
    edits = [
        (PLAIN, baseline(long=False, window=22), {"long": False, "window": 22}),
        (CONDITIONAL, baseline(long=False), {"long": False}),
        (backwards, {}, {"long": False}),
        (PLAIN, baseline(long=False, window=0), {"long": False, "window": 0}),
    ]
    tune(db, **UNREPEATED)
    for parameters, tables, best in edits:
        findings, run = tune(db, parameters, tables=tables, **UNREPEATED)
        assert (findings.counts, findings.verdict.best.config) == ({Status.OK: 5}, best)
        assert all(config == best for config in run)


def test_a_new_condition_that_changes_a_command_has_it_measured(db):
    flags = ["{long}", "{window}"]
    tune(db, flags=flags, **UNREPEATED)
    findings, run = tune(db, CONDITIONAL, flags, **UNREPEATED)
    assert findings.verdict.best.config == {"long": False} == run[-1]
    assert findings.counts == {Status.OK: 9}


def test_every_way_out_leaves_out_an_inactive_parameter(db):
    findings, _ = tune(db, CONDITIONAL, ["-x", "--long={window}"])
    result = Result(findings)
    assert result.config == autotune.lookup(db, "simulated") == {"long": False}
    assert result.export() == "-x\n"
    assert "window" not in result.export(format="header")
    assert json.loads(result.export(format="json"))["config"] == {"long": False}
    rows = list(csv.DictReader(io.StringIO(result.export(format="csv"))))
    assert [row["window"] for row in rows] == ["", "20", "22", "24", "27"]
    recorded = json.loads(result.export(format="t4"))["results"]
    assert recorded[0]["configuration"] == {"long": False, "window": 20}
    assert len(json.loads(result.export(format="kernel-tuner"))["cache"]) == 5
    assert result.warnings == []


def test_effects_are_judged_only_where_a_parameter_is_active(db):
    def program(request):
        return (100.0 if request.config["long"] else 200.0) + 10 * request.config["k"]

    parameters = {**CONDITIONAL, "k": {"min": 0, "max": 4}}
    options = {"tables": {"search": {"objective": "cpu"}}}
    findings, _ = tune(db, parameters, [*FLAGS, "{k}"], program, **options)
    with findings.queries() as stored:
        effects = effects_of(Grid.of(read_dataset(findings, stored)), True)
    ratios = {effect.axis.name: effect.size.ratio for effect in effects.ranked}
    assert ratios["window"] < 1.01 < ratios["k"] < ratios["long"]
    assert {axis.name for axis in effects.pair} != {"long", "window"}
    assert findings.verdict.no_effect == ("window",)


def test_the_model_tries_a_branch_that_is_a_tiny_part_of_the_space(db):
    own = {
        f"{way}{n}": {"min": 1, "max": 9, "when": f"way == '{way}'"} for way in "ab" for n in "123"
    }
    parameters, flags = {"way": ["a", "b", "c"], **own}, [f"{{{name}}}" for name in ("way", *own)]
    _, run = tune(db, parameters, flags, lambda _: 100.0, strategy="auto", trials=3, confirm=False)
    assert {config["way"] for config in run} == {"a", "b", "c"}
