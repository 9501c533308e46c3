"""Options reach the compiler as they were meant, and a macro that is a double is pointed out."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from autotune.api.loading import load_study
from autotune.model import Config
from autotune.targets.cuda.options import macros_in, nvrtc_options
from autotune.targets.device.building.compilations import compilation_for
from autotune.targets.device.building.headers import HeaderSearch
from autotune.targets.device.effects.idle import idle_warnings

STUDY = """
[parameters]
P = {values}
[opencl]
source = "k.cl"
reference = "reference.py:twos"
options = {options}
buffers = {{ y = {{ dtype = "float32", shape = 1, role = "output" }} }}
launches = [{{ kernel = "k", global = 1, args = ["y"] }}]
"""


@pytest.fixture
def study(project):
    project.write("reference.py", "def twos():\n    return {'y': [2.0]}")

    def study(body, options=(), values=(1, 2), before=""):
        project.write("k.cl", f"{before}\n__kernel void k(__global float *y) {{ {body} }}")
        options = options if isinstance(options, str) else json.dumps(options)
        return STUDY.format(values=json.dumps(values), options=options)

    return study


@pytest.mark.parametrize(
    ("options", "value", "expected"),
    [
        (['-D X="a b"'], 1, ["-DX=a b"]),
        (["-D", "X='a b'", "-I", "'my dir'", "-Idir"], 1, ["-DX=a b", "-Imy dir", "-Idir"]),
        (["'-DX=\"a b\"'", "'-I \"my dir\"'"], 1, ["-DX=a b", "-Imy dir"]),
        (["-DX={P} -I {P}"], "a - b", ["-DX=a - b", "-Ia - b"]),
        (["{P}"], "-DA=1 -D B=a b -cl-mad-enable -w", ["-DA=1", "-DB=a b", "-cl-mad-enable", "-w"]),
        ([r"-DS=\"a b\"", r"'-DT=\"a\"'"], 1, ['-DS="a b"', '-DT="a"']),
        (["-DH='\"x.h\"'"], 1, ['-DH="x.h"']),
        (["--include-path=a --pre-include b.h -U X"], 1, ["-Ia", "-include b.h", "-UX"]),
    ],
)
def test_each_option_becomes_one_word(project, study, options, value, expected):
    table = load_study(project.write("study.toml", study("", options))).spec.target_table
    assert table.build_options({"P": value}) == expected


def test_cuda_keeps_spaces_and_quotes_in_a_macro():
    options = ["-DT=unsigned int", '-DS="a b"', "-Imy dir", "-maxrregcount", "32"]
    assert macros_in(options) == {"T": "unsigned int", "S": '"a b"'}
    assert nvrtc_options(options, "sm_90") == ["-arch=sm_90", "-maxrregcount=32"]


def test_spaces_and_quotes_reach_the_compiler(project, study, worker_for):
    project.write("it's here/one.h", "#define ONE 1")
    project.write("first.h", "#define ZERO 0")
    options = ["-D T='unsigned short'", r"-DH=\"one.h\"", '-I "it\'s here"', "-include first.h"]
    worker = worker_for(study("*y = ONE * sizeof(T) + ZERO;", options, before="#include H"))
    (work := project.path / "my work").mkdir()
    outcome = type(worker)(replace(worker.assignment, work=work)).measure({"P": 1})
    assert (outcome.status, outcome.reason) == ("ok", None)
    assert {"one.h", "first.h"} <= {Path(path).name for path in outcome.read}


def test_a_space_without_quotes_is_named_as_the_cause(study, worker_for):
    outcome = worker_for(study("T two = 2;", ["-DT=long number"])).measure({"P": 1})
    assert outcome.status == "build_failed"
    assert "write -D 'T=long number'" in outcome.reason


@pytest.mark.parametrize(
    "options",
    [
        '[{ text = "-I v1", when = "P == 1" }, { text = "-I usual", when = "P == 2" }]',
        '[{ text = "-I v1", when = "P == 1" }, "-I usual"]',
        '["-I v{P}", "-I usual"]',
    ],
)
def test_a_parameter_chooses_the_folder_of_a_header(project, study, worker_for, options):
    project.write("v1/two.h", "#define TWO 2")
    project.write("usual/two.h", "#define TWO 3")
    worker = worker_for(study("*y = TWO;", options, before='#include "two.h"'))
    assignment, table = worker.assignment, worker.assignment.target.table
    for value, folder in (1, "v1"), (2, "usual"):
        built = compilation_for(assignment, table, table.launches[0], Config({"P": value}), 0, {})
        assert HeaderSearch(assignment, table).read_by(built).folders == (project.path / folder,)


def test_a_double_that_does_not_build_is_named_as_the_cause(study, worker_for):
    outcome = worker_for(study("*y = fmax((float2)1, (double2)P).x;", values=[2.0])).measure(
        {"P": 2.0}
    )
    assert outcome.status == "build_failed"
    assert "P is 2.0, which C reads as a double" in outcome.reason


@pytest.mark.parametrize(
    ("body", "keys", "warns"),
    [
        ("*y = *y * P;", {}, True),
        ("*y = (1 - P) * *y;", {}, True),
        ("*y *= -P;", {}, True),
        ("*y = sqrt(P);", {}, True),
        ("*y = pow(*y, P);", {}, True),
        ("*y = TIMES(*y);", {"before": "#define TIMES(a) ((a) * (P))"}, True),
        ("*y = *y * P;", {"values": [1, 1e-5]}, True),
        ("*y = *y * S;", {"options": ["-DS={P}"]}, True),
        ("*y = *y * (float)P;", {}, False),
        ("*y = *y * (float)(2 * P) + (float)-P;", {}, False),
        ("const float p = P; *y *= p;", {}, False),
        ("*y = f(P);", {"before": "float f(float a) { return a; }"}, False),
        ("*y *= F(P);", {"before": "#define G(a) a##f\n#define F(a) G(a)"}, False),
        ("*y = *y * P;", {"values": ["0.5f", "1.5f"]}, False),
        ("*y = *y * P;", {"options": ["-cl-single-precision-constant"]}, False),
        ("double sum = *y * P; *y = sum;", {}, False),
    ],
)
def test_arithmetic_with_a_double_gets_a_warning(study, worker_for, body, keys, warns):
    keys = {"values": [0.5, 1.5], **keys}
    assignment = worker_for(study(body, **keys)).assignment
    found = idle_warnings(assignment, assignment.target.table, Config({"P": keys["values"][0]}))
    assert ["reads as a double" in warning for warning in found] == [True] * warns
