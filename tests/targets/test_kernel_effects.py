"""A parameter that cannot reach its kernel is pointed out with the cause, and no other one is."""

import json

import numpy as np
import pytest

import autotune
from autotune.api.loading import load_study
from autotune.api.setup import _assignment
from autotune.model import Device
from autotune.study.case import Case
from autotune.targets.device.effects import idle as effects
from autotune.targets.opencl.target import OpenCLTarget

DEVICE = Device("test", "gpu", limits={"max_work_group_size": 256, "global_mem_size": 2**32})
NUMBERS, SWITCH, WORDS = [1, 2, 4], [False, True], ["fast", "slow"]
CAT = "#define CAT2(a, b) a##b\n#define CAT(a, b) CAT2(a, b)\n"


def kernel(body="", before=""):
    """The first line of `before` is line 1. Without it, the first line of `body` is line 2."""
    return f"{before}__kernel void k(__global float *y) {{\n{body}\n}}\n"


@pytest.fixture
def warnings_of(project, monkeypatch):
    monkeypatch.setattr(effects, "BUDGET_S", 0.05)

    def warnings_of(source, values=NUMBERS, others=None, table="", launch="local = 1", rule="true"):
        parameters = {"SIZE": values, **(others or {})}
        listed = "\n".join(f"{name} = {json.dumps(own)}" for name, own in parameters.items())
        firsts = "\n".join(f"{name} = {json.dumps(own[0])}" for name, own in parameters.items())
        args = "" if "args" in launch else 'args = ["y"]'
        launches = f'[[opencl.launches]]\nkernel = "k"\nglobal = 64\n{args}\n{launch}'
        (project.path / "k.cl").write_text(source)
        study = project.write(
            "study.toml",
            f'[parameters]\n{listed}\n[baseline]\n{firsts}\n[constraints]\nrule = "{rule}"\n'
            f'[opencl]\nsource = "k.cl"\nreference = "baseline"\n{table}\n'
            '[opencl.buffers]\ny = { dtype = "float32", shape = 64, role = "output" }\n'
            + ("" if "plan" in table else launches),
        )
        case = Case(load_study(study), DEVICE, {})
        target = OpenCLTarget(case.spec.target_table)
        assignment = _assignment(case, target, DEVICE, project.path)
        found = effects.idle_warnings(assignment, target.table, case.baseline)
        return [warning for warning in found if warning.split()[0] not in (others or {})]

    return warnings_of


@pytest.mark.parametrize(
    ("source", "values", "cause"),
    [
        (kernel("#ifdef SIZE\n*y = 1;\n#endif"), SWITCH, "`#ifdef SIZE` (k.cl, line 2) only asks"),
        (kernel("#ifndef SIZE\n*y = 1;\n#endif"), [0, 1], "it always is"),
        (kernel("#if 0\n#elif defined SIZE\n*y = 1;\n#endif"), SWITCH, "line 3) only asks"),
        (kernel("#if defined(SIZE) && cl_khr_fp64\n*y = 1;\n#endif"), SWITCH, "only asks"),
        (kernel("*y = SIZE;", "#define SIZE 8\n"), NUMBERS, "(k.cl, line 1) overrides it"),
        (kernel("*y = SIZE;", "/*\n*/\n#undef SIZE\n#define SIZE 1\n"), NUMBERS, "line 4) over"),
        (kernel("#undef SIZE\n#if SIZE\n*y = 1;\n#endif"), SWITCH, "overrides it"),
        (kernel("#undef SIZE\nconst int SIZE = 2; *y = SIZE;"), NUMBERS, "overrides it"),
        (kernel("\n*y = Size;"), NUMBERS, "Did you mean `Size` (k.cl, line 3)?"),
        (kernel("*y = SIZ;", "#ifndef SIZ\n#define SIZ 1\n#endif\n"), NUMBERS, "mean `SIZ`"),
        (kernel("*y = 1;"), NUMBERS, "is it misspelt?"),
        (kernel("\n// *y = SIZE;"), NUMBERS, "comment or a string (k.cl, line 3)"),
        (kernel('printf("SIZE");'), NUMBERS, "comment or a string"),
        (kernel("#if 0\n#if 1\n*y = SIZE;\n#endif\n#endif"), NUMBERS, "`#if 0` (k.cl, line 2)"),
        (kernel("#ifdef TUNED\n*y = SIZE;\n#endif"), NUMBERS, "`#ifdef TUNED` (k.cl, line 2)"),
        (kernel("#if 1\n#elif SIZE\n*y = 1;\n#endif"), SWITCH, "(k.cl, line 3)"),
        (kernel("", "#define TILE (SIZE * 2)\n"), NUMBERS, "macro TILE (k.cl, line 1)"),
        (kernel("", "#ifndef SIZE\n#define SIZE 1\n#endif\n"), NUMBERS, "Nothing uses it"),
        (kernel("", "\nint unused() { return SIZE; }\n"), NUMBERS, "`unused` (k.cl, line 2)"),
        (kernel() + "kernel void k2(global int *y) { *y = SIZE; }", NUMBERS, "no launched kernel"),
        (kernel("", "typedef struct { int a[SIZE]; } row;\n"), NUMBERS, "no launched kernel"),
        (kernel("#if SIZE == fast\n*y = 1;\n#endif"), WORDS, "cannot tell `fast` from `slow`"),
        (kernel("#if SIZE > 0\n*y = 1;\n#endif"), NUMBERS, "line 2) is true for every one"),
        (kernel("#if SIZE\n*y = 1;\n#endif"), NUMBERS, "is true for every one"),
        (kernel("#if T == 3\n*y = 1;\n#endif", "#define T SIZE\n"), NUMBERS, "is false for"),
        (kernel("#if SIZE && __NV_CL_C_VERSION\n*y = 1;\n#endif"), NUMBERS, "(k.cl, line 2)"),
        (kernel("if (SIZE > 0) *y = 1;"), NUMBERS, "the same for every value"),
        (kernel("const int size = SIZE; *y = 1;"), NUMBERS, "(k.cl, line 2)"),
        (kernel("*y = F(1);", "#define F(SIZE) SIZE\n"), NUMBERS, "no effect"),
        (kernel("#ifdef __CUDACC__\n#include <cuda.h>\n#endif"), NUMBERS, "is it misspelt?"),
    ],
)
def test_a_parameter_without_effect_is_named_with_the_cause(warnings_of, source, values, cause):
    (warning,) = warnings_of(source, values)
    assert warning.startswith("SIZE has no effect")
    assert cause in warning


@pytest.mark.parametrize(
    ("source", "values"),
    [
        (kernel("*y = SIZE;", "#ifndef SIZE\n#define SIZE 8\n#endif\n"), NUMBERS),
        (kernel("*y = SIZE;", "#ifndef SIZE\n#error give it\n#endif\n"), SWITCH),
        (kernel("#if defined(SIZE) && SIZE\n*y = 1;\n#endif"), SWITCH),
        (kernel("#ifdef SIZE\n#if SIZE\n*y = 1;\n#endif\n#endif"), SWITCH),
        (kernel("*y = SIZE;") + "#undef SIZE\n", NUMBERS),
        (kernel("*y = CAT(SI, ZE);", CAT), NUMBERS),
        (kernel("CAT(float, SIZE) v = 0;", CAT), [2, 4]),
        (kernel("#pragma unroll SIZE\nfor (;;);"), NUMBERS),
        (kernel('_Pragma("unroll SIZE") for (;;);'), NUMBERS),
        (kernel("P(unroll SIZE) for (;;);", "#define P(x) _Pragma(#x)\n"), NUMBERS),
        (kernel("", "__attribute__((reqd_work_group_size(SIZE, 1, 1)))\n"), NUMBERS),
        (kernel("#ifdef __NV_CL_C_VERSION\n*y = SIZE;\n#endif"), NUMBERS),
        (kernel("#ifndef cl_khr_fp64\n*y = SIZE;\n#endif"), NUMBERS),
        (kernel("#if __OPENCL_VERSION__ > SIZE\n*y = 1;\n#endif"), [100, 200]),
        (kernel("*y = SIZE;", "#ifdef __AMD__\n#undef SIZE\n#define SIZE 1\n#endif\n"), NUMBERS),
        (kernel("#if SIZE == fast\n*y = 1;\n#endif", "#define fast 1\n#define slow 2\n"), WORDS),
        (kernel("#if SIZE\n*y = 1;\n#endif"), ["true", "false"]),
        (kernel("SIZE(y);", "void fast(global float *y) {}\nvoid slow(global int *y) {}\n"), WORDS),
        (kernel("*y = f();", "int g() { return SIZE; }\nint f() { return g(); }\n"), NUMBERS),
        (kernel("*y = B;", "enum { A = SIZE, B };\n"), NUMBERS),
        (kernel("row r;", "typedef half (*row)[SIZE];\n"), NUMBERS),
        (kernel("*y = f();", "int f()\n#if __X\n#endif\n{ return SIZE; }\nvoid g() {}\n"), NUMBERS),
        (kernel("#if __X\nif (1) {\n#else\n{\n#endif\n*y = SIZE; }"), NUMBERS),
        (kernel("if (SIZE > 1) *y = 1;"), NUMBERS),
        (kernel("#if SIZE == 17\n*y = 1;\n#endif"), list(range(40))),
        (kernel("#if SIZE > 776 && SIZE < 779\n*y = 1;\n#endif"), list(range(9000))),
        (kernel("#if SIZE > 0\n*y = SIZE;\n#endif"), NUMBERS),
        (kernel("*y = SI\\\nZE;"), NUMBERS),
        (kernel(), [1]),
    ],
)
def test_a_parameter_that_reaches_the_kernel_is_not_doubted(warnings_of, source, values):
    assert warnings_of(source, values) == []


@pytest.mark.parametrize(
    ("body", "study"),
    [
        ("", {"launch": 'local = "SIZE"'}),
        ("", {"launch": 'args = ["y", "int32(SIZE)"]'}),
        ("", {"launch": 'args = ["y", "local(4 * SIZE)"]'}),
        ("*y = OWN;", {"launch": 'defines = { OWN = "SIZE" }'}),
        ("*y = TWICE;", {"table": 'defines = { TWICE = "2 * SIZE" }'}),
        ("*y = N;", {"table": 'options = ["-D N={SIZE}"]'}),
        ("*y = N;", {"table": 'options = ["-DN=SIZE"]'}),
        ("*y = SIZE;", {"table": 'options = ["-DSIZE={SIZE}"]'}),
        ("", {"table": 'options = [{ text = "-cl-mad-enable", when = "SIZE > 2" }]'}),
        ("#ifdef B\n*y = 1;\n#endif", {"table": 'options = [{ text = "-DB", when = "SIZE > 2" }]'}),
        ("", {"table": 'plan = "plan.py:plan"'}),
        ("*y = A; // 2 * SIZE", {"others": {"A": [2, 4, 8]}, "rule": "A == 2 * SIZE"}),
        ("#if A == 4\n*y = SIZE;\n#endif", {"others": {"A": NUMBERS}}),
        (f"{CAT}*y = CAT(SI, A);", {"others": {"A": ["GN", "ZE"]}}),
        (
            "#if A == 77 && B == 78\n*y = SIZE;\n#endif",
            {"others": {"A": list(range(200)), "B": list(range(200))}},
        ),
    ],
)
def test_a_parameter_may_matter_elsewhere_or_beside_others(project, warnings_of, body, study):
    launch = '{"kernel": "k", "global": 64 // config["SIZE"], "args": ["y"]}'
    project.write("plan.py", f"def plan(config):\n    return [{launch}]")
    assert warnings_of(kernel(body), **study) == []


@pytest.mark.parametrize(
    ("body", "study", "cause"),
    [
        ("#if A > 4\n*y = SIZE;\n#endif", {"others": {"A": NUMBERS}}, "`#if A > 4` (k.cl, line 2)"),
        ('#include "fixed.h"\n*y = SIZE;', {}, "(fixed.h, line 2) overrides"),
        ('#define H "fixed.h"\n#include H\n*y = SIZE;', {}, "(fixed.h, line 2) overrides"),
        ("*y = SIZE;", {"table": 'options = ["-D SIZE=8"]'}, "-DSIZE=8 defines the parameter"),
        ("", {"table": 'defines = { TWICE = "2 * SIZE" }'}, "opencl.defines.TWICE"),
        ("", {"launch": 'local = "min(SIZE, 1)"'}, "opencl.launches[1].local"),
        ("", {"table": 'options = [{ text = "-I a", when = "SIZE > 1" }]'}, "-I folder"),
        (
            "#if 0\n*y = SIZE;\n#endif",
            {"others": {"A": NUMBERS}, "rule": "A < SIZE + 1"},
            "`#if 0`",
        ),
        ("", {"rule": "SIZE < 4"}, "is it misspelt?"),
        (
            "#ifndef Size\n#define Size 1\n#endif\n*y = Size * A;",
            {"others": {"A": NUMBERS}, "rule": "A * SIZE < 9"},
            "Did you mean `Size`",
        ),
        (
            "#ifdef SIZE\n*y = 1;\n#endif",
            {"values": SWITCH, "table": 'options = [{ text = "-DSIZE", when = "SIZE" }]'},
            "it always is",
        ),
        (
            "#define SIZE 1\n*y = SIZE;",
            {"launch": 'local = "SIZE"'},
            "changes the launches, but the kernel sees another value. `#define SIZE 1` (k.cl, line",
        ),
        (
            "#if SIZE > 2\n#undef SIZE\n#define SIZE 2\n#endif\n*y = SIZE;",
            {"launch": 'local = "SIZE"'},
            "sees another value",
        ),
        (
            "#define BLOCK 1\n*y = BLOCK;",
            {"launch": 'local = "SIZE"', "table": 'defines = { BLOCK = "SIZE" }'},
            "sees another value. `#define BLOCK 1`",
        ),
        (
            "#ifdef BIG\n*y = 1;\n#endif",
            {"table": 'defines = { BIG = "SIZE > 2" }'},
            "as in `#if BIG`",
        ),
        ("#ifdef SIZE\n*y = 1;\n#endif\n*y += SIZE;", {"values": SWITCH}, "one of its tests"),
        (
            "SIZE v = 0;\n#if SIZE == double\n*y = v;\n#endif",
            {"values": ["float", "double"]},
            "cannot tell `double` from `float`",
        ),
    ],
)
def test_the_cause_may_lie_in_the_study_or_spoil_only_a_part(
    project, warnings_of, body, study, cause
):
    project.write("fixed.h", "#undef SIZE\n#define SIZE 8\n")
    (warning,) = warnings_of(kernel(body), **study)
    assert cause in warning


def test_a_plan_may_fail_on_what_the_constraints_exclude(project, warnings_of):
    launch = '{"kernel": "k", "global": 64, "args": ["y"]}'
    project.write("plan.py", f"def plan(A, B):\n    assert A <= B\n    return [{launch}]")
    study = {"others": {"A": NUMBERS, "B": NUMBERS}, "rule": "A <= B"}
    (warning,) = warnings_of(kernel(), table='plan = "plan.py:plan"', **study)
    assert "is it misspelt?" in warning


def test_tune_kernel_warns_and_still_measures_every_configuration():
    result = autotune.tune_kernel(
        kernel("#ifdef QUICK\ny[get_global_id(0)] = 1;\n#endif"),
        {"y": np.zeros(16, np.float32)},
        {"QUICK": SWITCH},
        global_size=16,
        reference={"y": np.ones(16, np.float32)},
        device="cpu",
        trials=2,
    )
    assert any("`#ifdef QUICK` (kernel.cl, line 2)" in warning for warning in result.warnings)
    assert len(result.trials()) == 2


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("#if TILED\n*y = SIZE;\n#endif", None),
        ("#ifdef SIZE\n*y = SIZE;\n#endif", None),
        ("#ifndef SIZE\n#define SIZE 3\n#endif\n*y = SIZE;", None),
        ("if (TILED) *y = SIZE;", "SIZE is inactive with TILED=false, so it is not defined"),
        ("#if TILED\n*y = 1;\n#endif", "SIZE has no effect"),
    ],
)
def test_a_conditional_macro_is_undefined_where_inactive_and_judged_where_active(
    project, body, cause
):
    project.write("k.cl", kernel(body))
    study = """
        [parameters]
        TILED = [false, true]
        SIZE = { values = [1, 2, 4], when = "TILED" }
        [baseline]
        TILED = false
        [opencl]
        source = "k.cl"
        reference = "baseline"
        defines = { HALF = "SIZE // 2" }
        buffers = { y = { dtype = "float32", shape = 64, role = "output" } }
        launches = [{ kernel = "k", global = 64, args = ["y"] }]
    """
    case = Case(load_study(project.write("study.toml", study)), DEVICE, {})
    target = OpenCLTarget(case.spec.target_table)
    assert target.exports({}).words(case.baseline) == ["-DTILED=0"]
    assignment = _assignment(case, target, DEVICE, project.path)
    found = effects.idle_warnings(assignment, target.table, case.baseline)
    assert [warning[: len(cause or "")] for warning in found] == ([cause] if cause else [])
