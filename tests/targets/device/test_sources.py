"""Source from a function, from joined files and in any encoding builds as its author means it."""

import codecs
from pathlib import Path

import pytest

from autotune.api.loading import load_study
from autotune.errors import RunError, StudyError
from autotune.model import Config
from autotune.study.case import Case

STUDY = """
[parameters]
N = [2, 3]
WG = [8, 16]
[problem]
size = 16
[opencl]
{keys}
reference = "reference.py:twos"
buffers = {{ y = {{ dtype = "float32", shape = "size", role = "output" }} }}
launches = [{{ kernel = "k", global = "size", local = "WG", args = ["y"] }}]
"""
KERNEL = "__kernel void k(__global float *y) { y[get_global_id(0)] = TWO; }"
RIGHT, WRONG = {"N": 2, "WG": 8}, {"N": 3, "WG": 8}


@pytest.fixture
def study(project):
    project.write("reference.py", "def twos(size):\n    return {'y': [2.0] * size}")
    project.write("k.cl", KERNEL)
    return lambda keys: STUDY.format(keys=keys)


@pytest.fixture
def generating(project, study):
    def generating(arguments, body):
        project.write("gen.py", f"KERNEL = {KERNEL!r}\ndef make({arguments}):\n    {body}")
        return study('source = "gen.py:make"')

    return generating


def fingerprint(project, study, device):
    return Case(load_study(project.write("study.toml", study)), device, {}).fingerprint


def test_a_function_gives_each_configuration_its_source(generating, worker_for):
    body = "return KERNEL.replace('TWO', str(N * size // 16) * bool(device.name))"
    worker = worker_for(generating("N, size, device", body))
    assert [worker.measure(config).status for config in (RIGHT, WRONG)] == ["ok", "wrong"]


def test_all_workers_build_the_text_of_one_call_and_report_what_it_read(
    project, generating, worker_for
):
    project.write("two.txt", "2")
    body = "print(N, file=open('calls', 'a')); return KERNEL.replace('TWO', open('two.txt').read())"
    worker = worker_for(generating("N", body))
    worker.service.build([Config(RIGHT)], False)
    outcome = worker.replacement().measure({**RIGHT, "WG": 16})
    assert outcome.status == "ok"
    assert project.lines("calls") == ["2"]
    assert str(project.path / "two.txt") in outcome.read


def test_a_function_that_raises_fails_only_that_configuration(generating, worker_for):
    body = "assert N < 3, 'too many'; return KERNEL.replace('TWO', '2').encode()"
    worker = worker_for(generating("N", body))
    failed = worker.measure(WRONG)
    assert failed.status == "build_failed"
    assert "AssertionError: too many (gen.py, line 3)" in failed.reason
    assert worker.measure(RIGHT).status == "ok"


@pytest.mark.parametrize(
    ("arguments", "body", "error", "message"),
    [
        ("n", "pass", StudyError, "opencl.source: .*did you mean `N`"),
        ("N", "pass", StudyError, "should return text or bytes, not None"),
        ("N", "open('gone.cl')", RunError, "FileNotFoundError.*gone.cl"),
    ],
)
def test_a_mistake_in_the_function_stops_the_run(
    generating, worker_for, arguments, body, error, message
):
    with pytest.raises(error, match=message):
        worker_for(generating(arguments, body)).measure(RIGHT)


def test_the_function_is_in_the_fingerprint_without_being_run(project, generating, device):
    study = generating("", "import part\nraise SystemExit")
    project.write("part.py", "")
    before = fingerprint(project, study, device)
    project.write("part.py", "TWO = 3")
    assert fingerprint(project, study, device) != before


def test_a_header_of_generated_source_is_found_and_reported(project, generating, worker_for):
    project.write("two.h", "#define TWO N")
    outcome = worker_for(generating("", "return '#include \"two.h\"\\n' + KERNEL")).measure(RIGHT)
    assert outcome.status == "ok"
    assert "two.h" in {Path(path).name for path in outcome.read}


def test_joined_files_and_functions_make_one_program(project, study, worker_for, device):
    project.write("lib/one.cl", "float one(void) { return 1; } // no line break \\")
    project.write("gen.py", "def two(N):\n    return f'#define TWO ({N} * one())'")
    study = study('join = ["lib/one.cl", "gen.py:two", "k.cl"]')
    worker = worker_for(study)
    assert [worker.measure(config).status for config in (RIGHT, WRONG)] == ["ok", "wrong"]
    before = fingerprint(project, study, device)
    project.edit("lib/one.cl", "1", "2")
    assert fingerprint(project, study, device) != before


@pytest.mark.parametrize(
    ("second", "place"),
    [
        ("\n\nfloat f(void) { return gone; }", "second.cl:3:"),
        ('#if 0\n#include "long.h"\n#endif\nfloat f(void) { return gone; }', "second.cl:4:"),
        (
            '#if 0\n#if 1\n#include "long.h"\n#endif\n/*\n#endif */\n#else /*\n*/\ngone f;\n#endif',
            "second.cl:9:",
        ),
    ],
)
def test_an_error_names_the_users_file_and_line(project, study, worker_for, second, place):
    project.write("long.h", "// a line\n" * 20)
    (project.path / "second.cl").write_text(second)
    outcome = worker_for(study('join = ["long.h", "second.cl", "k.cl"]')).measure(RIGHT)
    assert outcome.status == "build_failed"
    assert place in outcome.reason


def test_a_source_that_needs_another_is_told_to_join_it(project, study, worker_for):
    project.write("two.cl", "#define TWO 2")
    failed = worker_for(study('source = ["two.cl", "k.cl"]')).measure(RIGHT)
    assert failed.reason.endswith("if one needs another, use `join`)")


def test_a_line_of_the_whole_text_becomes_the_users():
    """The message is that of NVIDIA's OpenCL compiler for this text."""
    from autotune.targets.opencl.compiler import _with_users_lines

    text = '#line 1 "long.h"\n' + "// a line\n" * 20 + '\n\n#line 1 "second.cl"\n\n\ngone'
    message = "<kernel>:27:24: error: use of undeclared identifier 'gone'"
    assert _with_users_lines(message, text).startswith("second.cl:3:24: error")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("", "`source` is missing"),
        ('join = ["k.cl", "gone.cl"]', "opencl.join: cannot read .*gone.cl"),
        ('source = "gone.py:make"', "opencl.source: cannot read .*gone.py"),
        ('source = "wide.cl"', "wide.cl is UTF-16"),
    ],
)
def test_a_source_that_cannot_be_read_is_named(project, study, device, keys, message):
    (project.path / "wide.cl").write_text(KERNEL, encoding="utf-16")
    with pytest.raises(StudyError, match=message):
        fingerprint(project, study(keys), device)


def test_any_bytes_reach_the_compiler_as_they_are(project, study, worker_for):
    comment = b"/* " + bytes(range(256)).replace(b"*", b"") + b" */\r\n"
    string = b'__constant uchar text[] = "\xb5";\r\n'
    two = b"#define TWO \\\r\n (sizeof(text) * (text[0] == 0xb5))\r\n"
    (project.path / "two.h").write_bytes(codecs.BOM_UTF8 + comment + string + two)
    (project.path / "first.cl").write_bytes(codecs.BOM_UTF8 + b'#include "two.h" // \xa9\r\n')
    assert worker_for(study('join = ["first.cl", "k.cl"]')).measure(RIGHT).status == "ok"


def test_a_byte_order_mark_and_line_ends_leave_the_fingerprint_as_it_is(project, study, device):
    found = set()
    for start, end in ((b"", b"\n"), (codecs.BOM_UTF8, b"\r\n"), (b"", b"\r")):
        (project.path / "k.cl").write_bytes(start + "// µ".encode() + end + KERNEL.encode())
        found.add(fingerprint(project, study('source = "k.cl"'), device))
    assert len(found) == 1


def test_an_error_in_generated_source_shows_its_line(generating, worker_for):
    outcome = worker_for(generating("", "return b'\\n' + KERNEL.encode() + b' // \\xb5'")).measure(
        RIGHT
    )
    assert "<gen.py:make>:2:" in outcome.reason
    assert f"that line is `{KERNEL} // \ufffd`" in outcome.reason
