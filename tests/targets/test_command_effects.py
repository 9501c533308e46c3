"""A parameter that cannot change a program is pointed out, and no other is."""

import pytest

from tests.targets.programs import Bench

BUILD = 'build = ["cc", "-g", "-c", "{flags}", "main.c", "-o", "main.o"]\nprogram = ["true"]\n'


def warnings(project, source, flags, **parameters):
    project.write("main.c", source + "\n")
    bench = Bench(project, f"{BUILD}flags = [{flags}]", **(parameters or {"k": [0, 1]}))
    return bench.measure(audit=True).warnings


@pytest.mark.parametrize(
    ("source", "flags", "cause"),
    [
        ("// Set FAST.\n#ifdef FAST\nint x;\n#endif", '"-DFAST={k}"', "main.c only tests whether"),
        ("#if defined(FAST)\nint x;\n#endif", '"-D FAST={k + 2}"', "main.c only tests whether"),
        ("int a[4]; // TILE", '"-DTILE={k}"', "No source uses TILE"),
        ("#undef TILE\n#define TILE 4\nint a[TILE];", '"-DTILE={k}"', "its own #define of TILE"),
        ("int x;", '{ text = "-O2", when = "k > 1" }', "the same for all of its values"),
    ],
)
def test_an_idle_parameter_is_pointed_out_with_its_cause(project, source, flags, cause):
    (warning,) = warnings(project, source, flags)
    assert warning.startswith("k has no effect")
    assert cause in warning


@pytest.mark.parametrize(
    ("source", "flags"),
    [
        ("#ifdef FAST\nint x;\n#endif", '{ text = "-DFAST", when = "k" }'),
        ("#ifdef FAST\nint x;\n#endif", '"-DFAST={k} -O{k}"'),
        ("#ifndef TILE\n#define TILE 4\n#endif\nint a[TILE];", '"-DTILE={k + 1}"'),
        ("#define JOIN(a, b) a##b\nint a[JOIN(TI, LE)];", '"-DTILE={k + 1}"'),
        ("int x;", '{ text = "-fno-math-errno", when = "k" }'),
    ],
)
def test_a_parameter_that_may_matter_raises_no_warning(project, source, flags):
    assert not warnings(project, source, flags)


def test_a_macro_may_matter_only_in_a_header_that_another_parameter_brings_in(project):
    project.write("tiled.h", "int a[TILE];\n")
    source, flags = '#if TILED\n#include "tiled.h"\n#endif', '"-DTILE={tile} -DTILED={tiled}"'
    assert not warnings(project, source, flags, tile=[1, 2], tiled=[0, 1])
