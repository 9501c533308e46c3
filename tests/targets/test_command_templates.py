"""A program's `templates` and `stdin`, and the export of the filled-in files."""

import random
import re

import pytest

import autotune
from autotune.errors import AutotuneError, StudyError
from autotune.model import Config
from autotune.targets.command.argv import Commands
from autotune.targets.registry import read_study
from tests.targets.programs import Bench

TEMPLATE = 'templates = { "app.ini" = "app.in" }\n'


def commands(project, content, **command):
    (project.path / "app.in").write_bytes(content)
    data = {
        "parameters": {"threads": [4, 8], "mode": ["é"]},
        "problem": {"size": 9},
        "command": {"program": ["true"], "templates": {"app.ini": "app.in"}, **command},
    }
    _, spec = read_study(data, project.path)
    return Commands(spec.target_table, project.path, {"size": 9}), spec.target_table.warnings(
        spec, {}
    )


def filled(project, content):
    made, warnings = commands(project, content, env={"T": "{threads}"})
    return made.templates({"threads": 8, "mode": "é"})["app.ini"].content, warnings[:-1]


FOREIGN = [
    b'{"a": {"b": {}}, "c": [{"d": 1}]}',
    b"location / { try_files $uri =404; }",
    b"echo ${threads} ${HOME} ${threads:-1} {a,b} {1..3}; f() { threads; }",
    b"host: {{ threads }} {{inventory}} {% if x %}",
    b"flow: {threads: 2, size: 1}",
    b"awk '{print $1}'; int a[][1] = {{0},{1}}; [a-z]{2,3}",
    b'LogFormat "%{Referer}i"\r',
    b"format = {time} {message}",
    b"\\begin{document} }}}{{{",
    b"caf\xe9 \xff",
]


@pytest.mark.parametrize("text", FOREIGN)
def test_a_files_own_braces_and_bytes_pass_through_without_a_warning(project, text):
    assert filled(project, text) == (text, [])


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (b'{"a": {"b": {threads}}}', b'{"a": {"b": 8}}'),
        (b"{{1, {threads}}, {{threads}, 2}}", b"{{1, 8}, {8, 2}}"),
        (b"{{threads}} {{{threads}}}", b"{threads} {8}"),
        (b"\xef\xbb\xbfn={threads * size}k\r\n", b"\xef\xbb\xbfn=72k\r\n"),
        (b'{"on" if threads > 4 else "off"}', b"on"),
        (b"{mode}", "é".encode()),
        (b"\xe8 {mode}", b"\xe8 \xe9"),
        ("n={threads}\r\n".encode("utf-16"), "n=8\r\n".encode("utf-16")),
    ],
)
def test_placeholders_are_filled_in(project, text, wanted):
    assert filled(project, text) == (wanted, [])


def test_any_mixture_of_braces_and_placeholders_keeps_all_but_the_placeholders(project):
    rng = random.Random(0)
    for _ in range(100):
        parts = rng.choices([*FOREIGN, b"{size}"], k=6)
        gap = rng.choice([b" ", b"\n", b"\r\n"])
        assert filled(project, gap.join(parts))[0] == gap.join(parts).replace(b"{size}", b"9")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"a={threads}\nb = {thraeds};", "app.in, line 2: unknown name `thraeds`"),
        (b"\n\n{threads * sise}", "app.in, line 3: unknown name `sise`"),
        (b"\nn=${threads}", "app.in, line 2 has `${threads}`, which is no placeholder"),
        (b"run -t{thread} x", "app.in, line 1 has `{thread}`; did you mean `threads`?"),
        (b"{threads}\0", "app.in is not text"),
    ],
)
def test_a_misspelt_placeholder_is_refused_with_its_line(project, text, message):
    with pytest.raises(StudyError, match=re.escape(message)):
        commands(project, text)


def test_a_setting_with_an_unknown_name_is_pointed_out(project):
    content, (warning,) = filled(project, b"\nworkers = {cores}")
    assert content == b"\nworkers = {cores}"
    assert warning.startswith("app.in, line 2: `{cores}` is left as it is")


def test_an_invocation_tells_templates_apart_and_flags_stand_where_they_are_placed(project):
    made, _ = commands(project, b"{threads > 4}")
    assert len({made.invocation({"threads": n}) for n in (1, 4, 8)}) == 2
    in_template, _ = commands(project, b"app {flags}", flags=["-j {threads}"])
    assert in_template.templates({"threads": 8})["app.ini"].content == b"app -j 8"
    in_step, _ = commands(project, b"", flags=["-j {threads}"], setup=["true", "{flags}"])
    assert in_step.step("setup", {"threads": 8})[1:] == ["-j", "8"]
    assert in_template.program({"threads": 8})[1:] == in_step.program({"threads": 8})[1:] == []


def test_a_template_can_be_the_program(project):
    project.script("echo {k}", name="app.in")
    table = 'program = ["./app.ini"]\nexpect = [{ equals = 1 }]\n'
    bench = Bench(project, table + TEMPLATE)
    assert [bench.measure(k).status for k in (1, 2)] == ["ok", "wrong"]


def test_the_reference_gets_the_baselines_template_on_stdin(project):
    project.write("app.in", "{k % 2} {n}")
    table = 'program = ["cat"]\nreference = ["cat"]\nstdin = "app.ini"\nexpect = [{}]\n'
    bench = Bench(project, table + TEMPLATE)
    assert [bench.measure(k).status for k in (3, 2)] == ["wrong", "ok"]


def test_stdin_follows_the_problem_and_the_configuration(project):
    for n in (1, 2):
        project.write(f"in-{n}.txt", str(n))
    check = 'program = ["cat"]\nexpect = [{ equals = "{n}" }]\n'
    assert Bench(project, check + 'stdin = "in-{n}.txt"').measure(input=1).status == "ok"
    bench = Bench(project, check + 'stdin = "in-{k}.txt"')
    one, two, three = (bench.measure(k) for k in (1, 2, 3))
    assert (one.status, two.status) == ("ok", "wrong")
    assert str(project.path / "in-2.txt") in two.read
    assert "no file in-3.txt for stdin" in three.reason
    with pytest.raises(StudyError, match="there is no file"):
        Bench(project, check + 'stdin = "some text"')


def test_a_header_template_hides_the_users_header_and_equal_ones_share_a_build(project):
    project.write("config.in", "#define K {k // 2}\n")
    project.write("config.h", "#define K 0\n")
    project.write("main.c", '#include "config.h"\nint main(void) { return K; }\n')
    table = 'build = ["cc", "main.c", "-o", "app"]\nprogram = ["./app"]\n'
    bench = Bench(project, table + 'templates = { "config.h" = "config.in" }')
    assert [bench.measure(k).status for k in (0, 1, 2)] == ["ok", "ok", "crashed"]
    assert len(list(bench.work.glob("build-*"))) == 2


def test_the_winners_files_are_exported_and_a_source_is_never_overwritten(project):
    project.script("echo time {9 - k}", name="app.in")
    project.write("tuned/app.in", "mine")
    project.write(
        "study.toml",
        '[parameters]\nk = [1, 2]\n[command]\nprogram = ["./run"]\n'
        "time = { pattern = 'time (\\d+)' }\n"
        'templates = { run = "app.in", "app.in" = "app.in" }',
    )
    result = autotune.run("study.toml", confirm=False)
    assert Config(result.config) == Config({"k": 2})
    assert len(result.export("tuned", format="files").splitlines()) == 2
    assert project.lines("tuned/run")[-1] == project.lines("tuned/app.in")[-1] == "echo time 7"
    assert project.lines("tuned/app.in.bak") == ["mine"]
    assert (project.path / "tuned/run").stat().st_mode & 0o100
    with pytest.raises(AutotuneError, match="the template itself"):
        result.export(".", format="files")
    assert not (project.path / "run").exists()
    (warning,) = result._findings.exports.warnings("cmdline", {"k": [1, 2]})
    assert "does not carry k" in warning

    project.write("app.in", "{k}")
    assert "Changed since the last run: app.in." in autotune.open_result("study.toml").warnings[0]
    autotune.open_result("study.sqlite").export("again", format="files")
    assert project.lines("again/run")[-1] == "echo time 7"
