import shlex
import subprocess

from autotune.formats import winner
from autotune.formats.files import write_file

AWKWARD = 'a "b" <c> & $d */ ??/ é \\'


def test_awkward_text_comes_back_the_same_from_each_format(tmp_path):
    assert shlex.split(winner.cmdline(["-x", AWKWARD])) == ["-x", AWKWARD]
    shell = subprocess.check_output(["sh", "-c", winner.env({"V": AWKWARD}) + 'printf %s "$V"'])
    assert shell.decode() == AWKWARD
    header = winner.header({"V": winner.c_literal(AWKWARD)}, "card */ #error")
    program = f"#include <stdio.h>\n{header}int main(void) {{ fputs(V, stdout); }}"
    subprocess.run(["cc", "-xc", "-o", tmp_path / "a", "-"], input=program.encode(), check=True)
    assert subprocess.check_output([tmp_path / "a"]).decode() == AWKWARD


def test_every_different_file_that_is_overwritten_is_kept(tmp_path):
    path = tmp_path / "line.txt"
    for text in ("mine", "first", "first", "second"):
        write_file(path, text)
    kept = {file.name: file.read_text() for file in tmp_path.iterdir()}
    assert kept == {"line.txt": "second", "line.txt.bak": "mine", "line.txt.bak1": "first"}
