import codecs

import pytest

from autotune.api.loading import load_study
from autotune.errors import StudyError
from autotune.model import Device
from autotune.study.case import Case

STUDY = """\
# Größe
[parameters]
WG = [32, 64]
[constraints]
fits = "WG <= device.max_work_group_size"
[baseline]
WG = 32
[problem]
n = 100
[[checks]]
n = 7
[search]
timeout = "5s"
[opencl]
source = "k.cl"
reference = "reference.py:f"
[opencl.buffers]
y = { dtype = "float32", shape = "n", role = "output" }
[[opencl.launches]]
kernel = "k"
global = "n"
local = "WG"
args = ["y", "int32(n)"]
"""
DEVICE = Device("test", "gpu", limits={"max_work_group_size": 256})


@pytest.fixture
def study(project):
    project.write("k.cl", '#include "lib/a.h"\n__kernel void k() {}')
    project.write("lib/a.h", '#pragma once\n#include "b.h"\n// #include "gone.h"')
    project.write("lib/b.h", '#include "a.h"\n#define B 1')
    project.write("reference.py", "import helper")
    project.write("helper.py", "")
    return project.write("study.toml", STUDY)


def case_of(study, device=DEVICE, **settings):
    case = Case(load_study(study), device, settings)
    assert case.baseline and case.space.count.valid
    return case


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[baseline]", "[basline]", "unknown key `basline`; did you mean `baseline`?"),
        ("timeout", "timout", "search: unknown key `timout`; did you mean `timeout`?"),
        ('"5s"', '"soon"', "search.timeout: `soon` is not a duration"),
        ('"WG <=', '"wg <=', "constraints.fits: unknown name `wg`"),
        ("max_work_group_size", "max_group_size", "did you mean `device.max_work_group_size`?"),
        ("WG = 32", "WG = 512", "baseline: WG=512 breaks the constraint fits"),
        ("WG = 32", 'WG = "32"', "baseline: WG = '32' is not of the same kind"),
        ("WG = 32", "", "baseline: give a value for WG"),
        ("[32, 64]", "[512]", "constraints.fits: no configuration keeps this"),
        ("[32, 64]", '["a /*"]', "parameters.WG: 'a /*' would spill out of its #define"),
        ("n = 7", "m = 7", "checks[1]: unknown [problem] value `m`"),
        ("[[checks]]", "[checks]", "checks: should be a list"),
        ('"float32"', '"float23"', "opencl.buffers.y.dtype: unknown type `float23`"),
        ('shape = "n"', 'shape = "WG"', "y.shape: cannot depend on the parameter `WG`"),
        ('"output"', '"input"', "opencl: no buffer has role"),
        ('"int32(n)"', '"m"', "launches[1].args: unknown buffer or value `m`"),
        ('"int32(n)"', '"2 * m"', "launches[1].args: unknown name `m`"),
        ('kernel = "k"', "", "opencl.launches[1].kernel: this key is missing"),
        ('local = "WG"', 'local = ["WG", 1]', "the same number of sizes"),
        ("k.cl", "gone.cl", "opencl.source: cannot read"),
        ("reference.py", "gone.py", "opencl.reference: cannot read"),
        ("n = 100", "n = 1,5", "not valid TOML"),
    ],
)
def test_a_mistake_names_the_key_and_the_fix(project, study, old, new, message):
    project.edit("study.toml", old, new)
    with pytest.raises(StudyError) as error:
        case = Case(load_study(study), DEVICE, {})
        assert case.space and case.baseline
    assert message in str(error.value)


def test_the_command_line_names_the_file_too_and_leaves_no_database(project, study):
    project.edit("study.toml", "WG = 32", "WG = 100000")
    error = project.autotune("run", "study.toml", "--device", "cpu", status=2).stderr
    assert "study.toml: baseline: WG=100000 breaks the constraint fits" in error
    assert not list(project.path.glob("*.sqlite*"))


def test_files_saved_on_windows_are_the_same_study(project, study):
    clean = case_of(study).fingerprint
    for file in (study, project.path / "k.cl"):
        file.write_bytes(codecs.BOM_UTF8 + file.read_bytes().replace(b"\n", b"\r\n"))
    assert case_of(study).fingerprint == clean


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_named_as_the_cause(study, encoding):
    study.write_bytes(STUDY.encode(encoding))
    with pytest.raises(StudyError, match="save it as UTF-8"):
        load_study(study)


@pytest.mark.parametrize(
    ("file", "old", "new", "same"),
    [
        ("study.toml", "[32, 64]", "[16, 32, 64]", True),
        ("study.toml", '"5s"', '"9s"', True),
        ("study.toml", "n = 7", "n = 9", True),
        ("study.toml", "n = 100", "n = 200", False),
        ("study.toml", "[opencl]", "[opencl]\nrtol = 0.5", False),
        ("lib/b.h", "B 1", "B 2", False),
        ("helper.py", "", "x = 1", False),
    ],
)
def test_the_fingerprint_covers_what_a_timing_depends_on(project, study, file, old, new, same):
    before = case_of(study).fingerprint
    project.edit(file, old, new)
    assert (case_of(study).fingerprint == before) is same


def test_the_fingerprint_covers_the_driver_and_set_values(study):
    newer = Device("test", "gpu", driver="2", limits=DEVICE.limits)
    cases = [
        case_of(study),
        case_of(study, n="100"),
        case_of(study, n="1e3"),
        case_of(study, newer),
    ]
    assert cases[2].problem == {"n": 1000}
    assert [case.fingerprint == cases[0].fingerprint for case in cases] == [
        True,
        True,
        False,
        False,
    ]
