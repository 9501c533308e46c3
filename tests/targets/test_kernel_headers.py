"""Every header that a kernel's compiler reads is reported, so that an edit to it is noticed."""

import json
import os
from dataclasses import replace
from pathlib import Path

import pytest

from autotune.api import setup
from autotune.api.loading import load_study
from autotune.api.options import Options
from autotune.model import Config, Device, Request
from autotune.study.case import Case
from autotune.targets.device.building.headers import HeaderSearch
from autotune.targets.device.plans import plan
from autotune.targets.opencl.target import OpenCLTarget
from autotune.tuning.progress import Silent

DEVICE = Device("test", "gpu", limits={"global_mem_size": 2**32})
QUOTE = "#define QUOTE2(x) #x\n#define QUOTE(x) QUOTE2(x)\n"
STUDY = """
[parameters]
PART = ["a", "b", "broken"]
[baseline]
PART = "a"
[opencl]
source = "k.cl"
reference = "reference.py:twos"
options = {options}
[opencl.buffers]
y = {{ dtype = "float32", shape = 16, role = "output" }}
[[opencl.launches]]
kernel = "k"
global = 16
args = ["y"]
"""


@pytest.fixture
def study_with(project):
    """The study lies in a folder with a space in its name, and is run from the one above."""
    for name in ("a.h", "b.h", "lib/c.h", "lib/next.h", "../up.h", "../working.h", "unread.h"):
        project.write(f"my study/{name}", "#define TWO 2\n")
    project.write("my study/broken.h", "#error not yet\n")
    project.write("my study/lib/outer.h", '#include "c.h"\n')
    project.write("my study/lib/indirect.h", '#define NEXT "next.h"\n#include NEXT\n')
    project.write("my study/lib/loop.h", '#pragma once\n#include "../lib/loop.h"\n')
    project.write("my study/names.h", '#define LATER "b.h"\n')
    project.write("my study/reference.py", "def twos():\n    return {'y': [2.0] * 16}")

    def study_with(includes, options=()):
        kernel = "__kernel void k(__global float *y) { y[get_global_id(0)] = TWO; }"
        project.write("my study/k.cl", f"{includes}\n{kernel}")
        return project.write("my study/study.toml", STUDY.format(options=json.dumps(options)))

    return study_with


def headers_of(study):
    case = Case(load_study(study), DEVICE, {})
    target = OpenCLTarget(case.spec.target_table)
    assignment = setup._assignment(case, target, DEVICE, study.parent)
    (launch,) = plan(assignment, target.table, case.baseline, 0).launches
    return HeaderSearch(assignment, target.table).read_by(launch.compilation)


def names(paths, study):
    assert all(Path(path).is_absolute() and ".." not in path for path in paths)
    return {os.path.relpath(path, study.parent) for path in paths}


@pytest.mark.parametrize(
    ("includes", "options", "expected"),
    [
        ('#define H "a.h"\n#include H', [], {"a.h"}),
        (f"{QUOTE}#include QUOTE(PART.h)", [], {"a.h"}),
        ("#define H <c.h>\n#include H", ["-I lib"], {"lib/c.h"}),
        ("#include H", ["-DH=<c.h>", "-Ilib"], {"lib/c.h"}),
        ("#include <c.h>", ["-I {'lib' if PART == 'a' else 'none'}"], {"lib/c.h"}),
        ('#define H "lib/outer.h"\n#include H', [], {"lib/outer.h", "lib/c.h"}),
        ('#include "lib/indirect.h"', [], {"lib/next.h"}),
        ('#define H "names.h"\n#include H\n#include LATER', [], {"names.h", "b.h"}),
        ('#define H "lib/../../up.h"\n#include H', [], {"../up.h"}),
        ('#define H "HERE/up.h"\n#include H', [], {"../up.h"}),
        ('#define H "lib/loop.h"\n#include H', [], {"lib/loop.h"}),
        ('#include "working.h"', [], {"../working.h"}),
        ('/* a */ # /* b */ include \\\n "a.h"', [], {"a.h"}),
        ('%:include"a.h"', [], {"a.h"}),
        (
            '#if __X\n#define H "a.h"\n#else\n#define H "b.h"\n#endif\n#include H',
            [],
            {"a.h", "b.h"},
        ),
        ('#include "a.h"\n// #include H\n#if 0\n#include <stdio.h>\n#endif', [], set()),
    ],
)
def test_a_header_is_found_however_it_is_named(project, study_with, includes, options, expected):
    study = study_with(includes.replace("HERE", str(project.path)), options)
    assert names(headers_of(study).paths, study) == expected


def test_an_edit_changes_the_text_that_a_driver_caches_by(project, study_with):
    study = study_with('#define H "lib/outer.h"\n#include H')
    before = headers_of(study).stamp
    project.write("my study/unread.h", "")
    assert headers_of(study).stamp == before
    project.write("my study/lib/c.h", "#define TWO 3\n")
    assert headers_of(study).stamp != before


def test_the_reported_headers_are_the_ones_compiled(project, study_with):
    project.write("a.h", "#define TWO 3\n")
    study = study_with(f"{QUOTE}#include QUOTE(PART.h)")
    request = Request(Config({"PART": "a"}))
    with setup.set_up(load_study(study), Options(device="cpu"), Silent()) as ready:
        (before,) = ready.evaluator.measure(request)
        project.write("my study/a.h", "#define TWO 4\n")
        (after,) = ready.evaluator.measure(request)
    assert (before.status, after.status) == ("ok", "wrong")
    assert names(before.read, study) == {"a.h", "b.h", "broken.h", "reference.py"}


def test_a_build_that_fails_in_a_builder_names_its_headers(project, study_with, monkeypatch):
    """PoCL is passed off as a GPU, since only there are binaries handed between processes."""
    choose = setup.choose_all
    monkeypatch.setattr(setup, "choose_all", lambda *a: [replace(choose(*a)[0], type="gpu")])
    study = study_with(f"{QUOTE}#include QUOTE(PART.h)")
    with setup.set_up(load_study(study), Options(device="cpu", jobs=1), Silent()) as ready:
        (first,) = ready.evaluator.measure(Request(Config({"PART": "a"})))
        ready.evaluator.submit([Config({"PART": "broken"})], 0)
        failure = project.wait_for(lambda: ready.evaluator.poll(1.0)).outcome
    assert (first.status, failure.status) == ("ok", "build_failed")
    assert names(failure.read, study) == {"broken.h"}


def test_a_result_is_not_exported_after_its_header_was_edited(project, study_with):
    study = study_with('#define H "lib/outer.h"\n#include H')
    project.autotune("run", study, "--device", "cpu", "--no-confirm", "--trials", 1)
    project.write("my study/lib/c.h", "#define TWO 3\n")
    assert "lib/c.h" in project.autotune("export", study, status=1).stderr
