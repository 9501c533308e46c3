"""What every kernel target guarantees on every driver. `languages.py` says how to choose one."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

import autotune
from autotune.api import setup
from autotune.errors import StudyError
from autotune.model import Config
from tests.targets.device import faulty
from tests.targets.device.faulty import EXPECTED, evaluator_of, measure, next_finished
from tests.targets.device.languages import LANGUAGE, SELECTOR

AT_FIRST_LAUNCH = [v for v in EXPECTED if v not in ("even_only", "rare", "wild", "endless")]


def test_each_fault_gets_its_status_and_spoils_no_later_trial(project, worker_for):
    worker = worker_for(faulty.write_study(project, AT_FIRST_LAUNCH))
    assert worker.first({"V": "slow"}).reason is None
    for variant in AT_FIRST_LAUNCH:
        outcome, must_be_replaced = worker.answer({"V": variant})
        faulty.assert_as_expected(variant, outcome.status, outcome.reason)
        assert must_be_replaced or variant not in ("overrun", "underrun")
        worker = worker.replacement() if must_be_replaced else worker
        assert worker.measure({"V": "good"}).reason is None, variant


def test_a_compilers_message_keeps_the_users_line_number(project, worker_for):
    worker = worker_for(faulty.write_study(project, ["slow", "bad_syntax"]))
    line = project.lines(f"triple{LANGUAGE.suffix}").index("    no such statement;") + 1
    reason = worker.measure({"V": "bad_syntax"}).reason
    assert any(f"triple{LANGUAGE.suffix}{at}" in reason for at in (f":{line}:", f"({line})"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"spare", ', "", "takes 5 arguments"),
        ('"int32(n)"', '"float32(n)"', r"`int n`.*pass int32"),
        ('x = { dtype = "float32"', 'x = { dtype = "int32"', "holds int32"),
        ('kernel = "triple"', 'kernel = "tripel"', "did you mean `triple`"),
    ],
)
def test_a_study_that_does_not_fit_its_kernel_is_refused(project, worker_for, old, new, message):
    study = faulty.write_study(project, ["slow"])
    assert old in study
    with pytest.raises(StudyError, match=message):
        worker_for(study.replace(old, new)).first({"V": "slow"})


def test_every_type_is_compared_on_the_device(project, worker_for, device):
    doubles = () if device.limits["has_fp64"] else ("float64", "complex128")
    types = {dtype: name for dtype, name in LANGUAGE.types.items() if dtype not in doubles}
    arguments, body, buffers = "int which", "const int i = $index;", ""
    for number, (dtype, name) in enumerate(types.items()):
        arguments += f", $global {name} *out_{dtype}, $global const {name} *in_{dtype}"
        body += f"""{{
            $global {name} *to = out_{dtype};
            $global const {name} *from = in_{dtype};
            const int off = which == {number} && i == 2;
            {LANGUAGE.copy(dtype)}
        }}"""
        buffers += f'in_{dtype} = {{ dtype = "{dtype}", shape = 5 }}\n'
        buffers += f'out_{dtype} = {{ dtype = "{dtype}", shape = 5, role = "output" }}\n'
    kernel = f"$half_header\n$kernel void copy({arguments}) {{ {body} }}"
    project.write(f"copy{LANGUAGE.suffix}", LANGUAGE.spell(kernel))
    project.write(
        "r.py",
        "def same(**given):\n    return {'out' + n[2:]: given[n] for n in given if n[0] == 'i'}",
    )
    args = ["int32(bad)", *(f"{way}_{dtype}" for dtype in types for way in ("out", "in"))]
    study = (
        f'[parameters]\nbad = [-1]\n[$table]\nsource = "copy$suffix"\nreference = "r.py:same"\n'
        f"[$table.buffers]\n{buffers}[[$table.launches]]\n"
        f'kernel = "copy"\nglobal = 5\nlocal = 5\nargs = {args}'
    )
    worker = worker_for(LANGUAGE.spell(study))
    reasons = [worker.measure({"bad": n}).reason for n in range(-1, len(types))]
    assert reasons[0] is None
    assert [reason.partition(" =")[0] for reason in reasons[1:]] == [f"out_{t}[2]" for t in types]


def test_a_run_resumes_crowns_the_right_kernel_and_exports_it(project, device):
    """The faulty variants are the fastest, and two of them pass their first launch."""
    if "rusticl" in device.platform:
        pytest.skip("llvmpipe ends every loop after 65,535 steps, so no variant can be slow")
    variants = ["slow", "good", "off", "even_only", "rare"]
    steps = 1000 if "Oclgrind" in device.name else 10_000 if device.type == "gpu" else 100_000
    faulty.write_study(project, variants, LANGUAGE.ticks(device), steps)

    autotune.run("study.toml", device=SELECTOR, trials=1, confirm=False)
    result = autotune.run("study.toml", device=SELECTOR)

    assert (result.verdict, result.config) == ("winner", {"V": "good"})
    trials = project.json("trials", "study.toml")
    assert sorted(trial["config"]["V"] for trial in trials) == sorted(variants)
    for trial in trials:
        faulty.assert_as_expected(trial["config"]["V"], trial["status"], trial["reason"])
    assert "-DV=good" in result.export().split()
    assert "#define V good\n" in result.export(format="header")
    with closing(sqlite3.connect("study.sqlite")) as database:
        query = "SELECT count(*), count(DISTINCT worker) FROM samples WHERE stage = 'confirm'"
        launches, workers = database.execute(query).fetchone()
    assert launches >= 50
    assert workers > 1


def test_a_wild_write_and_an_endless_kernel_cost_only_their_worker(project, device):
    if device.type != "cpu" or "rusticl" in device.platform:
        pytest.skip("these could take down a real GPU, and Oclgrind and llvmpipe hide them")
    faulty.write_study(project, ["slow", "wild", "endless"])
    with evaluator_of("study.toml") as evaluator:
        for variant in ("wild", "endless", "slow"):
            outcome = measure(evaluator, timeout_s=1 if variant == "endless" else 60, V=variant)
            faulty.assert_as_expected(variant, outcome.status, outcome.reason)
            assert not outcome.warnings


SHARING = """
typedef struct { float by; } step_t;
enum { ONE = 1 };
$constant float bias[] = {0.0f};
#define APPLY(v) add(v, step)
$function float add(float v, step_t step) { return v + step.by + bias[0]; }

$kernel void shift($global float *x, const float by) {
    const step_t step = {by * ONE};
    x[$index] = APPLY(x[$index]) + ERROR;
}
"""
SHARING_STUDY = """
[parameters]
ERROR = [0, 1]
[$table]
source = "shift$suffix"
reference = "reference.py:shifted"
[$table.buffers]
x = { dtype = "float32", shape = 64, role = "inout" }
[[$table.launches]]
kernel = "shift"
global = 64
local = 16
args = ["x", "float32(2)"]
"""


def test_builders_share_builds_and_a_bad_member_spoils_only_itself(project, monkeypatch):
    """A processor is passed off as a GPU, since only there are binaries handed between workers."""
    choose = setup.choose_all
    monkeypatch.setattr(setup, "choose_all", lambda *a: [replace(choose(*a)[0], type="gpu")])
    project.write(f"shift{LANGUAGE.suffix}", LANGUAGE.spell(SHARING))
    project.write("reference.py", "def shifted(x):\n    return {'x': x + 2}")
    with evaluator_of(project.write("study.toml", LANGUAGE.spell(SHARING_STUDY)), jobs=1) as queue:
        statuses = {}
        for batch in (["0", "1", "0.0f"], ["nonsense", "-0"]):
            queue.submit([Config({"ERROR": error}) for error in batch], 0)
            while not statuses.keys() >= set(batch):
                if finished := next_finished(queue):
                    statuses[finished.config["ERROR"]] = finished.outcome.status
        shared = list(queue._builds._assignment.work.glob("*.shared.program"))
    assert statuses == {
        "0": "ok",
        "1": "wrong",
        "0.0f": "ok",
        "nonsense": "build_failed",
        "-0": "ok",
    }
    if LANGUAGE.table == "opencl":
        assert len(shared) == 3
