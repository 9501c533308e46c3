"""The study's constraints mean the same in the rule, in Python and in C."""

import os
import random
from contextlib import suppress
from itertools import product

import pytest

from autotune.dispatch import Row, Rule, Validity, c_source, fit, python_source
from autotune.dispatch.residual import reduced
from autotune.errors import StudyError
from autotune.model import Config
from autotune.study.conditional_rules import where_active
from autotune.study.conditions import ConditionalValues, Conditions
from autotune.study.constraint import from_expression
from autotune.study.expression import Expression
from tests.dispatch.exported import answers, cc

KINDS = {"M": int, "N": int, "x": float, "on": bool, "way": str}
DEVICE = {"device.units": 12, "device.name": "a"}
WHOLES = [0, 1, -1, 2, 3, -7, 12, 64, 1000, 1024, 2**31, 2**53 + 1, 2**63 - 1, -(2**63)]
REALS = [0.0, 0.1, 0.5, -2.5, 3.0, 2.0**53, 2.0**63, 1e300, -1e-300]
LEAVES = ["M", "N", "M", "N", "x", "on", "B", "device.units", "true", "0", "2", "-3", "7", "0.5"]
RARE = ["2**64", "-(2**70) - 1", "1e308", "1e999", "1024", "(way < 'b')", "(way == device.name)"]
SIGNS = "+ - * / // % ** << >> & | < <= > >= == != and or"
FORMS = [
    *(
        f"({{}} {sign} {{}})"
        for sign in [
            "+",
            "-",
            "*",
            "/",
            "//",
            "%",
            "**",
            "<<",
            ">>",
            "&",
            "|",
            "<",
            "<=",
            ">",
            ">=",
            "==",
            "!=",
            "and",
            "or",
        ]
    ),
    *("(-{})", "(+{})", "(not {})", "abs({})", "ceil({})", "floor({})", "log2({})"),
    *("min({}, {})", "max({}, {}, {})", "({} if {} else {})", "({} < {} <= {})"),
    *("({} in [{}, {}])", "({} not in ({},))", "({} in [])", "({} or {} or {})"),
]
SEEDS = range(int(os.environ.get("DISPATCH_SEEDS", "2")))


def formula(rng, depth, leaves=LEAVES):
    if not depth or rng.random() < 0.15:
        return f"({rng.choice(RARE if rng.random() < 0.1 else leaves)})"
    form = rng.choice(FORMS)
    return form.format(*(formula(rng, depth - 1, leaves) for _ in range(form.count("{}"))))


def problem(rng):
    wholes = [rng.choice([rng.choice(WHOLES), rng.randint(-9, 9)]) for _ in "MN"]
    values = [*wholes, rng.choice(REALS), rng.random() < 0.5, rng.choice(["", "a", "b", "é"])]
    return dict(zip(KINDS, values, strict=True))


def study_allows(validity, config, values):
    """The study's own answer, or None where it would stop with an error."""
    constants = values | DEVICE
    parameters = {"B": (4,)}
    parameters |= {n: ConditionalValues.of([3], when) for n, when in validity.conditions.items()}
    conditions = Conditions(parameters, constants)
    with suppress(StudyError):
        rules = [
            where_active(from_expression(name, rule, list(parameters), constants), rule, conditions)
            for name, rule in validity.constraints.items()
        ]
        whole = conditions.completed(config)
        return conditions.fits(config) and all(rule.holds(whole) for rule in rules)
    return None


def check(cases, folder):
    """Each case is a device of its own, so that one compilation serves them all."""
    rules, asked, expected = [], [], []
    for text, when, config, problems in cases:
        conditions = {"S": Expression(when)} if when else {}
        validity = Validity({"rule": Expression(text)}, conditions, DEVICE)
        device = f"{len(rules)}: {text} with {config} when {when}"
        rules.append(Rule(device, (config,), validity, KINDS, {}, (0,), {}))
        asked += [(device, values) for values in problems]
        expected += [study_allows(validity, config, values) for values in problems]
    for question, wanted, got in zip(asked, expected, answers(rules, asked, folder), strict=True):
        assert wanted in (None, got is not None), question
    assert min(expected.count(True), expected.count(False)) > len(expected) / 10


@pytest.mark.parametrize("seed", SEEDS)
def test_random_expressions_have_exactly_the_studys_value(seed, tmp_path):
    rng, cases = random.Random(seed), []
    for _ in range(90):
        text, problems = formula(rng, rng.randint(1, 3)), [problem(rng) for _ in range(8)]
        # A truth alone would hide an error in the last bit, so the values themselves are tested.
        results = (reduced(Expression(text).tree, {"B": 4} | DEVICE | p) for p in problems[:4])
        values = [repr(getattr(result, "value", 0)) for result in results]
        values = [value for value in values if len(value) < 99 and "n" not in value]
        text = f"{text} in [{', '.join(values)}]" if rng.random() < 0.8 else text
        cases.append((text, "", Config({"B": 4}), problems))
    check(cases, tmp_path)


@pytest.mark.parametrize("seed", SEEDS)
def test_inactive_parameters_and_conditions_on_the_problem_count_as_in_the_study(seed, tmp_path):
    rng, cases = random.Random(seed), []
    for _ in range(60):
        parts = [formula(rng, rng.randint(0, 2), [*LEAVES, *"SSSSS"]) for _ in range(3)]
        form = rng.choice(["{} or {} or {}", "{} and {} or {}", "({} if {} else {}) > 0"])
        when = rng.choice(["B == 5", "B == 5", "M > 2", "8 // N"])
        config = Config({"B": 4} if when == "B == 5" or rng.random() < 0.6 else {"B": 4, "S": 3})
        cases.append((form.format(*parts), when, config, [problem(rng) for _ in range(6)]))
    check(cases, tmp_path)


def test_the_cases_in_which_c_differs_from_python(tmp_path):
    texts = [
        *("M // B == -2", "M % B == 1", "M % -B == -1", "M % B == 0", "M % B != 0", "-7 % N == 2"),
        *("M / N == -7 / 3", "M / 3 == 3002399751580331", "M // N or true", "M ** -1 < 1"),
        *("M * N * M > 2**127", "M * N % 7 == 0", "M + 1 > M", "-M > 0", "M == 2.0**53"),
        *("0 < M < N", "M in [3, -7]", "M not in [3, 0.0]", "M >> 1 == -4", "1 << N > 0"),
        *("2 ** N > 0", "M ** 0.5 >= 0", "ceil(M / B) * B - M < 2", "way in ['a', 'é']"),
        *("way > 'b' or not on", "way != 3", "(way or 'b') == 'b'", "N != 0 and M % N == 0"),
    ]
    rng, sizes = random.Random(0), [0, 3, -7, 1025, 2**53 + 1, 2**63 - 1, -(2**63)]
    problems = [problem(rng) | {"M": m, "N": n} for m, n in product(sizes, sizes)]
    check([(text, "", Config({"B": 4}), problems) for text in texts], tmp_path)
    cc("-fsyntax-only", "-x", "c++", tmp_path / "user.c", compiler="c++")


def test_a_configuration_that_breaks_a_constraint_falls_back_and_at_last_none_fits(tmp_path):
    wide, narrow = Config({"B": 64}), Config({"B": 8})
    validity = Validity({"whole": Expression("K % B == 0")})
    rows = [Row({"M": m, "K": 128}, {wide: 1, narrow: 2}) for m in (1, 2)]
    asked = [("", {"M": 1, "K": k}) for k in (128, 72, 7)]
    assert answers([fit(rows, [narrow, wide], validity)], asked, tmp_path) == [wide, narrow, None]


def test_what_cannot_be_translated_is_refused_by_name():
    config = Config({"B": 4})

    def rules(validity):
        return [Rule("", (config,), validity, KINDS, {}, (0,), {})]

    joined = rules(Validity({"joined": Expression("way + 'b' == 'ab'")}))
    assert "p['way'] + 'b'" in python_source(joined)
    with pytest.raises(StudyError, match=r"constraints\.joined: .*arithmetic on text"):
        c_source(joined)
    with pytest.raises(StudyError, match=r"constraints\.own: .*write it as an expression"):
        python_source(rules(Validity(functions=("own",))))
    with pytest.raises(StudyError, match=r"constraints\.odd: unknown name `device\.cores`"):
        python_source(rules(Validity({"odd": Expression("M < device.cores")})))
