"""The exported files, as their users meet them."""

import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from autotune.dispatch import FAILED, Row, Validity, c_source, fit, python_source, select
from autotune.errors import StudyError
from autotune.model import Config
from autotune.study.expression import Expression
from tests.dispatch.exported import answers, cc, in_python

A, B = Config({"TILE": 16}), Config({"TILE": 64})
AWKWARD = '*/ "q" \'s\' ??/ \\n é😀1 %s {x} """\t\\'


def small_then_large(device="", first=A, second=B):
    rows = [Row({"M": 16, "K": 64}, {first: 1, second: 2}), Row({"M": 64, "K": 64}, {second: 1})]
    return fit(rows, [first, second], device=device)


def printed(header, statements, folder):
    """Builds a program of one C file and one C++ file, which both include the header twice."""
    (folder / "dispatch.h").write_text(header, encoding="ascii")
    start = '#include <stdio.h>\n#include <errno.h>\n#include "dispatch.h"\n#include "dispatch.h"\n'
    (folder / "main.c").write_text(f"{start}int main(void) {{ {statements} return 0; }}\n")
    (folder / "other.cpp").write_text(start)
    cc("-c", folder / "other.cpp", "-o", folder / "other.o", compiler="c++")
    cc("-O2", folder / "main.c", folder / "other.o", "-o", folder / "main", "-lm")
    return subprocess.check_output([folder / "main"]).decode()


@pytest.mark.parametrize("seed", range(4))
def test_both_files_agree_with_the_rule_on_random_tables(seed, tmp_path):
    rng, configs = random.Random(seed), [Config({"T": 2**n, "deep": n % 2 == 0}) for n in range(7)]
    rules = {"fits": Expression("K % T == 0 or deep and M * T <= device.units")}

    def problem(ways=("f16", "f32", AWKWARD)):
        return {
            "M": rng.choice([rng.randint(-5, 20), rng.randint(0, 5000)]),
            "K": rng.choice([7, 24, 64, 96]),
            "density": rng.choice([0, 0.25, 1, rng.random()]),
            "flipped": rng.random() < 0.5,
            "way": rng.choice(ways),
        }

    dispatchers, tuned = [], []
    for device, units in (("one", 100), (AWKWARD, 9000)):
        costs = [FAILED, *(rng.uniform(1, 2) for _ in range(4))]
        rows = [
            Row(problem(), {c: rng.choice(costs) for c in rng.sample(configs, 3)}, rng.randrange(3))
            for _ in range(60)
        ]
        rows = list({tuple(row.problem.values()): row for row in rows}.values())
        validity = Validity(rules, constants={"device.units": units})
        dispatchers.append(fit(rows, select(rows, 5).configs, validity, device, margin=seed / 50))
        tuned += [(device, row) for row in rows]
    asked = [(device, row.problem) for device, row in tuned]
    asked += [(rng.choice(["one", AWKWARD, "?"]), problem(["f16", "new"])) for _ in range(400)]
    found = answers(dispatchers, asked, tmp_path)
    assert len(set(found)) > 3
    for (_, row), config in zip(tuned, found, strict=False):
        assert config is None or row.costs.get(config, FAILED if row.weight else 1) != FAILED


def test_awkward_names_and_text_stay_what_they_were(tmp_path):
    first = Config({"int": 1, "int_": 2, "class": AWKWARD, "mixed": 1, "x": 2, "index": 2**40})
    second = Config({**first, "mixed": "auto", "x": 0.1, "errno": True})
    rows = [
        Row({"double": size, "p": AWKWARD, "configs": size, "math": 1}, {config: 1})
        for size, config in ((1, first), (2, second))
    ]
    validity = Validity({"a": Expression(f"ceil(math / 2) == 1 and p == {AWKWARD!r}")})
    dispatcher = fit(rows, [first, second], validity, AWKWARD)
    assert Config(in_python([dispatcher])["choose"](double=2, configs=2)) == second
    assert answers([dispatcher], [(AWKWARD, rows[0].problem)], tmp_path) == [first]
    header = c_source([dispatcher], {first: f"-DX={AWKWARD}", second: ""}, prefix="gemm")
    text = "".join(f"\\{byte:03o}" for byte in AWKWARD.encode())
    statements = f"""const gemm_config *c = gemm_choose(1, "{text}", 1, 1);
        printf("%d %d %s|%s|%g %lld %d %s", c->int__, c->int_, c->class_, c->mixed, c->x,
            c->index_, c->has_errno, c->options);"""
    assert printed(header, statements, tmp_path) == f"1 2 {AWKWARD}|1|2 {2**40} 0 -DX={AWKWARD}"


@pytest.mark.parametrize("name", ["größe", "a b", "*/", "__x", "2d"])
def test_a_name_that_c_cannot_have_is_refused_and_still_works_in_python(name):
    rules = [fit([Row({name: 1}, {A: 1}), Row({name: 2}, {B: 1})], [A, B])]
    assert in_python(rules)["choose"](**{name: 2}) == B
    with pytest.raises(StudyError, match="cannot be a name in C"):
        c_source(rules)


def test_one_problem_needs_no_arguments(tmp_path):
    assert answers([fit([Row({"M": 4}, {A: 1})], [A])], [("", {})], tmp_path) == [A]


def test_python_names_what_is_wrong_with_a_call():
    module = in_python([small_then_large("H200"), small_then_large("A100", B, A)])
    choose = module["choose"]
    assert (choose("H200", M=np.int32(8)), choose(device="A100", M=8, K=7)) == (A, B)
    choose("H200", M=8).clear()
    assert choose("H200", M=8) == A
    for device in (None, "T4"):
        with pytest.raises(LookupError, match=r"only \['H200', 'A100'\] were tuned"):
            choose(device, M=8)
    for problem in ({}, {"M": 1, "m": 1}):
        with pytest.raises(TypeError, match=r"needs \['M'\], may take \['K'\]"):
            choose("H200", **problem)


def test_rules_that_cannot_share_a_file_are_refused():
    with pytest.raises(StudyError, match="two devices are named `H200`"):
        python_source([small_then_large("H200")] * 2)
    with pytest.raises(StudyError, match="no configuration has passed"):
        c_source([fit([Row({"M": 1}, {A: FAILED})], [])])


def test_a_choice_that_changes_at_every_size_is_not_nested_too_deeply(tmp_path):
    rows = [Row({"M": m, "N": m}, {(A, B)[m % 7 % 2]: 1}) for m in range(400)]
    found = answers([fit(rows, [A, B])], [("", row.problem) for row in rows], tmp_path)
    assert found == [next(iter(row.costs)) for row in rows]


def test_a_stored_rule_is_consulted_without_any_library():
    code = (
        f"import sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r});"
        "from autotune.dispatch import Rule;"
        f"print(Rule.from_json({small_then_large().to_json()!r}).choose({{'M': 17}}))"
    )
    assert subprocess.check_output([sys.executable, "-S", "-c", code], text=True) == "TILE=64\n"
