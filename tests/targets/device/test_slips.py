"""Slips that users make in a kernel's study, and what they are told."""

import pytest

from autotune.errors import StudyError

KERNEL = "kernel void k(global T *y, global const T *x) { y[get_global_id(0)] = x[0]; }"
STUDY = """
parameters.WG = [1, 2]
[opencl]
{source}
reference = "r.py:first"
{macros}
buffers.x = {{ dtype = "float64", shape = 4 }}
buffers.y = {{ dtype = "float64", shape = 4, role = "output" }}
launches = [{{ kernel = "k", global = 4, local = "WG", args = ["y", "{x}"] }}]
"""


@pytest.fixture
def first_trial(project, worker_for):
    project.write("k.cl", KERNEL)
    project.write("r.py", "def first(x): return {'y': x[[0] * 4]}")
    project.write("make.py", f"def text(WG): return {KERNEL!r}.replace('T', 'float')")

    def measure(macros, x="x", source='source = "k.cl"'):
        return worker_for(STUDY.format(macros=macros, x=x, source=source)).first({"WG": 1})

    return measure


@pytest.mark.parametrize("macros", ["defines.T = \"'float'\"", 'options = ["-DT=float"]'])
def test_a_misfit_stops_the_study_where_the_type_is_fixed(first_trial, macros):
    with pytest.raises(StudyError, match="holds float64"):
        first_trial(macros)


@pytest.mark.parametrize(
    "given",
    [
        {"macros": "defines.T = \"'float' if WG == 1 else 'double'\""},
        {"macros": "options = [\"-DT={'float' if WG == 1 else 'double'}\"]"},
        {"macros": "", "source": 'source = "make.py:text"'},
    ],
)
def test_it_fails_one_configuration_where_another_may_fit(first_trial, given):
    assert first_trial(**given).status == "launch_failed"


def test_a_type_without_its_quotes_is_explained(first_trial):
    with pytest.raises(StudyError, match="for the text, write \"'double'\""):
        first_trial('defines.T = "double"')


def test_pointer_arithmetic_is_pointed_to_offset(first_trial):
    with pytest.raises(StudyError, match=r"write offset\(x, n\)"):
        first_trial("defines.T = \"'double'\"", x="x + WG")
