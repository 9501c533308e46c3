import pickle
import tomllib
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autotune.errors import StudyError
from autotune.formats.flag_reader import FlagReader
from autotune.model import Config, Device
from autotune.strategies.bayes.candidates import Candidates
from autotune.study.case import Case
from autotune.study.expression import Expression
from autotune.study.inactive import value_if_any
from autotune.study.load import Study
from autotune.targets.command.argv import Commands
from autotune.targets.registry import read_spec

LONG = """
[parameters]
long = [false, true]
window = { values = [20, 24, 27], when = "long" }
level = [1, 9]
"""
COMMAND = """
[command]
program = ["sh"]
flags = ["-{level}", "--long {window}"]
"""
SERVICE = 'service = { start = ["sh"], port = "{port}" }'


def case_of(text, device="cpu"):
    data = tomllib.loads(text) if isinstance(text, str) else text
    study = Study("study", Path(), Path("study.sqlite"), data, read_spec(data))
    return Case(study, Device("test", device), {})


def configs_of(case):
    return [case.space.config(point) for chunk in case.space.chunks() for point in chunk]


def words_of(case, **values):
    commands = Commands(case.spec.target_table, Path(), case.constants)
    return commands.program(case.configure(values))[1:]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("gone", None),
        ("gone + 1 > a", None),
        ("gone if a > 5 else 7", 7),
        ("2 * (gone if a > 5 else 7) + a", 15),
        ("1 if gone else 1", None),
        ("gone > 2 and a > 2", False),
        ("gone > 2 and a < 2", None),
        ("gone > 2 or a < 2", True),
        ("not (gone > 2 or a > 2)", None),
        ("max(a, a > 2 and gone)", 1),
    ],
)
def test_an_expression_has_a_value_if_it_can_do_without_the_inactive_name(text, value):
    found = value_if_any(Expression(text), {"a": 1})
    assert (type(found), found) == (type(value), value)


CONDITIONS = ["a", "not a", "b > 1", "a and b == 1", "b == 2 or not a", "n > 5", "4 // (b - 1)"]


@settings(max_examples=40)
@given(st.sampled_from(["a", "not a", "true"]), st.sampled_from(CONDITIONS), st.booleans())
def test_the_space_holds_each_distinct_configuration_once(of_b, of_c, backwards):
    parameters = {
        "a": [False, True],
        "b": {"min": 1, "max": 3, "when": of_b},
        "c": {"values": ["x", 1, True], "when": of_c},
    }
    order = dict(reversed(parameters.items())) if backwards else parameters
    command = {"program": ["sh"], "flags": ["{a}", "{b}", "{c}"]}
    case = case_of({"parameters": order, "problem": {"n": 3}, "command": command})
    rows = (dict(zip(order, row, strict=True)) for row in product(*case.parameters.values()))
    distinct = set(map(case.conditions.active, rows))
    listed = configs_of(case)
    assert set(listed) == distinct
    assert len(listed) == len(distinct) == case.space.count.valid
    assert all(case.admits(c) and case.allows(c, listed=True) for c in listed)
    assert all(case.space.config(case.space.locate(config)) == config for config in listed)


def test_a_parameter_is_inactive_if_its_condition_needs_one_that_is():
    text = LONG + 'hash = { values = [1, 2], when = "window != 24" }' + COMMAND
    case = case_of(text.replace('"-{level}"', '"-{level}", "-h{hash}"'))
    assert case.space.count.valid == 2 * (1 + 1 + 2 * 2)
    assert words_of(case, long=False, window=20, level=1, hash=2) == ["-1"]
    assert words_of(case, long=True, window=20, level=1, hash=2) == ["-1", "-h2", "--long", "20"]


@pytest.mark.parametrize(("device", "count"), [("cpu", 2), ("gpu", 6)])
def test_a_condition_may_ask_for_the_device(device, count):
    text = LONG.replace("long = [false, true]", "").replace('"long"', "\"device.type == 'gpu'\"")
    case = case_of(text + COMMAND, device)
    assert case.space.count.valid == count
    assert not any("condition" in warning for warning in case.warnings)


@pytest.mark.parametrize(
    ("rule", "inactive", "active"),
    [
        ("window > 20", 2, 4),
        ("window > 99", 2, 0),
        ("level < 9 and window > 20", 1, 2),
        ("level + (window if long else 20) < 28", 1, 2),
        ("not long or window == 27", 2, 2),
    ],
)
def test_a_constraint_excludes_the_inactive_branch_only_by_its_other_parts(rule, inactive, active):
    case = case_of(f'{LONG}[constraints]\nrule = "{rule}"{COMMAND}')
    found = [config["long"] for config in configs_of(case)]
    assert (found.count(False), found.count(True)) == (inactive, active)


def test_a_limit_and_a_metric_do_without_an_inactive_parameter():
    tables = """
    [metrics]
    bits = "window * 8"
    size = "window if long else 1"
    [limits]
    small = "bits < 200 and time_s < 2"
    """
    goal, off = case_of(LONG + tables + COMMAND).goal, Config({"long": False, "level": 1})
    assert goal.metrics(off, {"time_s": 1.0}) == {"size": 1.0}
    assert goal.broken_limit(off, {"time_s": 1.0}) is None
    assert "time_s = 3" in goal.broken_limit(off, {"time_s": 3.0})
    assert goal.broken_limit(Config({**off, "long": True, "window": 27}), {"time_s": 1.0})


def test_an_objective_may_say_what_stands_for_an_inactive_parameter():
    goal = case_of(f'{LONG}[search]\nobjective = "time_s * (window if long else 3)"{COMMAND}').goal
    assert goal.value(Config({"long": False, "level": 1}), {"time_s": 2.0}) == 6.0


def test_an_inactive_parameter_does_not_excuse_a_metric_that_has_no_value():
    tables = '[metrics]\nrate = "1 / cpu_s"\n[limits]\nbusy = "rate < 9 and window < 25"'
    goal = case_of(LONG + tables + COMMAND).goal
    with pytest.raises(StudyError, match="`1 / cpu_s` has no value"):
        goal.broken_limit(Config({"long": False, "level": 1}), {"cpu_s": 0.0})


@pytest.mark.parametrize("window", ["", "window = 24", "window = 0", 'window = "none"'])
def test_the_baseline_may_leave_out_an_inactive_parameter_or_give_it_any_value(window):
    case = case_of(f"{LONG}[baseline]\nlong = false\nlevel = 1\n{window}{COMMAND}")
    assert case.baseline == {"long": False, "level": 1}


def test_options_and_variables_are_left_out_unless_they_say_what_stands_for_the_parameter():
    case = case_of(
        LONG
        + """
        [command]
        program = ["sh", "--long={window}", "{window if long else 0}"]
        flags = ["-l {level}", { text = "-big", when = "window > 20" }]
        env = { W = "{window}", L = "{window if long else level}" }
        """
    )
    assert words_of(case, long=False, level=9) == ["0", "-l", "9"]
    assert words_of(case, long=True, window=24, level=9) == ["--long=24", "24", "-l", "9", "-big"]
    commands = Commands(case.spec.target_table, Path(), case.constants)
    assert commands.environment({"long": False, "level": 9}) == {"L": "9"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"long" }', '"lung" }', "window.when: unknown name `lung`.*did you mean `long`"),
        ('"long" }', '"window > 1" }', r"circle \(window needs window\)"),
        ("[false, true]", '{ values = [true], when = "window" }', "go in a circle"),
        ("when =", "wen =", "unknown key `wen`; did you mean `when`"),
        ("values = [20, 24, 27],", "", "either `values` or a range"),
        ("when =", "max = 3, when =", "either `values` or a range"),
        ('"long" }', "\"long and level == '1'\" }", "parameters.window.when"),
        ('["sh"]', '["sh", "-w", "{window}"]', "command.program: .* inactive with long=false"),
        ('["sh"]', '["sh", "{window if level > 1 else 0}"]', "needs window"),
        ('["sh"]', '["sh", "--options={flags}"]', "program: .* is a part of a word"),
        ('["sh"]', '["sh"]\nbuild = ["sh", "CFLAGS={flags}"]', "build: .* is a part of a word"),
        ('["sh"]', f'["sh"]\nbuild = ["sh", "-D{{port}}"]\n{SERVICE}', "a build cannot use it"),
        ("[command]", '[search]\nobjective = "time_s * window"\n[command]', "objective: .* needs"),
        (
            "[command]",
            "[baseline]\nlong = true\nlevel = 1\n[command]",
            "window too, because `long`",
        ),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(old, new, message):
    with pytest.raises(StudyError, match=message):
        _ = case_of((LONG + COMMAND).replace(old, new)).baseline


def test_a_switch_whose_values_are_words_gets_a_warning():
    case = case_of((LONG + COMMAND).replace("[false, true]", '["off", "on"]'))
    assert "The condition of window, `long`, always holds" in case.warnings[0]


def test_a_reference_that_asks_a_service_needs_settings_that_are_trusted():
    text = f'{LONG}{COMMAND}reference = ["sh"]\n{SERVICE}\n'
    assert "Add a [baseline]" in case_of(text).warnings[0]
    assert "Add a [baseline]" not in case_of(f"{text}[baseline]\nlong=false\nlevel=1").warnings[0]


def test_a_worker_gets_the_conditions_with_the_parameters():
    parameters = pickle.loads(pickle.dumps(case_of(LONG + COMMAND).parameters))
    assert (parameters["window"], parameters["window"].when.text) == ((20, 24, 27), "long")


def test_the_model_can_switch_off_many_parameters_in_one_move_and_back():
    parameters = {"on": [False, True]} | {n: {"min": 1, "max": 9, "when": "on"} for n in "abcd"}
    command = {"program": ["sh"], "flags": ["{a} {b} {c} {d}"]}
    space = case_of({"parameters": parameters, "command": command}).space
    candidates = Candidates(space, np.random.default_rng(0))

    def around(**values):
        return set(map(space.config, candidates.around(np.array([space.locate(values)]))))

    assert Config({"on": False}) in around(on=True, a=5, b=6, c=7, d=8)
    assert Config({"on": True, "a": 1, "b": 1, "c": 7, "d": 1}) in around(on=False)


@pytest.mark.parametrize("long", [False, True])
def test_a_logged_flag_shows_whether_its_condition_held(long):
    conditions = (case := case_of(LONG + COMMAND)).conditions
    reader = FlagReader(case.spec.target_table.flags, case.parameters, {"long": long}, {})
    assert reader.read(["-9", "--long", "24"]) == {"long": True, "window": 24, "level": 9}
    assert conditions.active(reader.read(["-9"])) == {"long": False, "level": 9}


def test_a_tight_constraint_on_conditional_parameters_is_solved_exactly():
    parameters = {"on": [False, True]} | {n: {"min": 1, "max": 1024, "when": "on"} for n in "abc"}
    command = {"program": ["sh"], "flags": ["{a} {b} {c}"]}
    constraints = {"tight": "a * b * c == 2**10"}
    case = case_of({"parameters": parameters, "constraints": constraints, "command": command})
    assert (case.space.count.valid, case.space.count.exact) == (1 + 66, True)
