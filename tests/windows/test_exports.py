"""The real C runtime and cmd.exe read what is exported."""

import json
import random
import subprocess
import sys
from xml.etree import ElementTree

from autotune.formats import winner
from autotune.formats.quoting import is_changed_by_cmd, join

SHOW = "import json, os, sys; print(json.dumps([sys.argv[1:], dict(os.environ)]))"


def random_words(alphabet, count):
    choices = random.Random(0)
    return ["".join(choices.choices(alphabet, k=choices.randrange(7))) for _ in range(count)]


def received(line):
    return json.loads(subprocess.check_output(f'"{sys.executable}" -c "{SHOW}" {line}'))[0]


def received_in_batch_file(folder, before, line):
    batch = folder / "show.bat"
    batch.write_text(f'@echo off\n{before}"{sys.executable}" -c "{SHOW}" {line}\n')
    return json.loads(subprocess.check_output([batch]))


def test_the_c_runtime_gets_the_words_back():
    words = random_words('ab \t\\\\""\'%&|<>^*;é世', 1500)
    assert received(join(words, "windows")) == words


def test_cmd_passes_on_a_line_that_raises_no_warning(tmp_path):
    words = random_words("ab \\'&|<>^(),;=", 300)
    line = join(words, "windows")
    assert not is_changed_by_cmd(line)
    assert received_in_batch_file(tmp_path, "", line)[0] == words


def test_the_env_export_is_a_batch_file(tmp_path):
    values = [*random_words("ab \\'&|<>^(),;=", 100), "50%", "%PATH%", 'say "hi"']
    variables = {f"V{number}": value for number, value in enumerate(values) if value.strip()}
    environment = received_in_batch_file(tmp_path, winner.env(variables), "")[1]
    assert {name: environment.get(name) for name in variables} == variables


def test_every_export_follows_the_platform(study):
    project = study(
        '(here / "seen").write_text("|".join(sys.argv[1:]), encoding="utf-8")',
        command="""
        flags = ['{k}', '"C:\\Program Files\\"', "C:\\\\世界"]
        env = { LABEL = "two words" }
        """,
    )
    line = '1 "C:\\Program Files\\\\" C:\\世界'
    summary = project.autotune("run", "study.toml", "--no-confirm", encoding="utf-8").stdout
    assert f'set "LABEL=two words" & {line}' in summary
    printed = subprocess.check_output([sys.executable, "-m", "autotune", "export", "study.toml"])
    assert printed == f"{line}\n".encode()
    assert received(line)[1:] == (project.path / "seen").read_text("utf-8").split("|")[1:]

    as_boinc = ("export", "study.toml", "--format", "boinc")
    assert "outside ASCII" in project.autotune(*as_boinc, status=2).stderr
    for_linux = project.autotune(*as_boinc, "--quoting", "boinc", encoding="utf-8").stdout
    assert ElementTree.fromstring(for_linux).findtext("*/cmdline").startswith("1 'C:\\Program")

    with project.write("line.txt", "in use").open():
        refusal = project.autotune("export", "study.toml", "-o", "line.txt", status=2).stderr
    assert "another program has it open" in refusal
    assert project.lines("line.txt") == ["in use"]
