"""Each reader splits an exported line into the words that were measured, or it is refused."""

import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

import autotune
from autotune.errors import AutotuneError
from autotune.formats import winner
from autotune.formats.boinc import app_config
from autotune.formats.quoting import is_changed_by_cmd, join

WORD = st.text("ab \t\\\"'$`%&|<>^*#=;~é", max_size=6)
WORDS = st.lists(WORD, max_size=4)

BOINC_READER = r"""
#include <boinc/cc_config.h>
#include <boinc/str_util.h>
int main() {
    APP_CONFIGS configs; MSG_VEC messages; LOG_FLAGS flags; char *words[256];
    if (configs.parse_file(stdin, messages, flags) || !messages.empty()) return 1;
    int count = parse_command_line(configs.app_version_configs.at(0).cmdline, words);
    for (int i = 0; i < count; i++) printf("%s%c", words[i], 0);
}
"""


def split_as_windows(line):
    """By Microsoft's rules for a C program's arguments."""

    def unescape(found):
        return "\\" * (len(found[1]) // 2) + '"' * (len(found[1]) % 2)

    plain = r'\\\\|\\"|[^"]'
    words = re.findall(rf'(?:"(?:{plain})*+"|(?![ \t])(?:{plain}))++', line)
    return [re.sub(r'(\\*)"', unescape, word) for word in words]


def split_as_boinc(line):
    """A quote counts only at the start of a word, and the next character never closes it."""
    return ["".join(word) for word in re.findall(r"""(?as)'(.[^']*)'|"(.[^"]*)"|(\S+)""", line)]


@given(WORDS)
def test_a_shell_gets_the_words_and_the_variables_back(words):
    variables = {f"V{number}": word for number, word in enumerate(words)}
    names = " ".join(f'"${name}"' for name in variables)
    script = f"{winner.env(variables, 'posix')}printf '%s\\0' - {names} {join(words, 'posix')}"
    printed = subprocess.check_output(["sh", "-c", script]).decode()
    assert printed.split("\0")[1:-1] == words * 2


@given(WORDS)
def test_windows_gets_the_words_back(words):
    assert split_as_windows(join(words, "windows")) == words


@pytest.mark.parametrize(("quoting", "split"), [("boinc", split_as_boinc), ("plain", str.split)])
@given(word=WORD)
def test_a_simple_splitter_gets_a_word_back_unless_no_spelling_would_do(quoting, split, word):
    try:
        assert split(join(["-x", word, "y"], quoting)) == ["-x", word, "y"]
    except AutotuneError:
        for quote in ("", "'", '"'):
            is_first = quoting == "boinc" and quote and word.startswith(quote)
            assert is_first or split(f"{quote}{word}{quote} 'y'")[0] != word


@pytest.fixture(scope="module")
def real_boinc(tmp_path_factory):
    if not Path("/usr/include/boinc/cc_config.h").exists():
        pytest.skip("needs libboinc-app-dev")
    program = tmp_path_factory.mktemp("boinc") / "reader"
    subprocess.run(
        ["c++", "-xc++", "-", "-o", program, "-lboinc"], input=BOINC_READER.encode(), check=True
    )
    return lambda xml: subprocess.check_output([program], input=xml.encode()).decode().split("\0")


@given(words=WORDS, padding=st.integers(225, 255))
def test_the_real_boinc_gets_the_words_back_up_to_its_limit(real_boinc, words, padding):
    for line in (words, ["x" * padding, *words]):
        try:
            xml = app_config(line, "app", "", "posix")
        except AutotuneError as error:
            assert re.search("cannot be given|would cut it", str(error))
        else:
            assert real_boinc(xml)[:-1] == line


@pytest.mark.parametrize(
    ("words", "quoting", "line"),
    [
        (["-l", "two words", "a*"], "posix", "-l 'two words' 'a*'"),
        (["it's", "it's so"], "posix", '"it\'s" "it\'s so"'),
        (["-l", "two words", r"C:\a", ""], "windows", r'-l "two words" C:\a ""'),
        (["x" * 255], "posix", "x" * 255),
        (["&" + "x" * 248], "boinc", f"'&{'x' * 248}'"),
    ],
)
def test_app_config_is_quoted_for_the_clients_platform(words, quoting, line):
    root = ElementTree.fromstring(app_config(words, "a<", "p", quoting))
    assert [element.text for element in root[0]] == ["a<", "p", line]


@pytest.mark.parametrize(
    ("words", "quoting", "why"),
    [
        (["x" * 256], "posix", "256 characters, and"),
        (["&" + "x" * 249], "posix", "252 characters, which are 256 bytes"),
        (["é" * 127], "posix", "256 bytes"),
        (["é"], "windows", "outside ASCII"),
        (["1"] * 97, "posix", "97 words"),
        ([""], "posix", "empty word"),
        (['it\'s "so"'], "posix", "both kinds"),
        (["a\x1b"], "posix", "control character"),
        (["a\nb"], "windows", "line break"),
    ],
)
def test_app_config_refuses_what_boinc_would_misread(words, quoting, why):
    with pytest.raises(AutotuneError, match=why):
        app_config(words, "app", "class", quoting)


def test_an_empty_plan_class_is_left_out():
    assert "plan_class" not in app_config(["-x"], "app", "", "posix")


@pytest.mark.parametrize("value", ["", "a\nb", "é", 'a"&b'])
def test_a_batch_file_refuses_what_cmd_would_misread(value):
    with pytest.raises(AutotuneError, match="V cannot be set"):
        winner.env({"V": value}, "windows")


@pytest.mark.parametrize(("word", "changed"), [("a&b", False), ("5%", True), ('a"&b', True)])
def test_it_is_known_which_lines_cmd_would_change(word, changed):
    assert is_changed_by_cmd(join([word], "windows")) == changed


def test_the_defaults_follow_the_platform(monkeypatch):
    path = r"C:\my files\study.toml"
    assert winner.prompt_line({"V": "a b"}, ["-x", path]) == f"V='a b' -x '{path}'"
    monkeypatch.setattr(sys, "platform", "win32")
    assert winner.prompt_line({"V": "a b"}, ["-x", path]) == f'set "V=a b" & -x "{path}"'
    assert (winner.cmdline(["a b"]), winner.env({"V": "5%"})) == ('"a b"\n', 'set "V=5%%"\n')


def test_the_reader_is_chosen_in_the_commands_and_in_python(timed_program):
    project = timed_program
    project.edit("study.toml", '["{k}"]', """["{k}", "a*", "5%"]""")
    run = ("run", "study.toml", "--no-confirm", "--export", "line.txt", "--quoting")
    assert "`windows`" in project.autotune(*run, "window", status=2).stderr
    assert project.lines("runs.log") == []
    assert "cmd.exe would act" in project.autotune(*run, "windows").stderr
    assert project.lines("line.txt") == ["1 a* 5%"]
    assert "--quoting plain" in project.autotune("export", "study.toml", "-o", "line.txt").stderr
    assert project.lines("line.txt") == ["1 'a*' 5%"]
    result = autotune.open_result("study.toml")
    assert result.export(quoting="plain") == "1 a* 5%\n"
    for format, quoting in (("json", "posix"), ("env", "boinc"), ("boinc", "plain")):
        with pytest.raises(AutotuneError, match="quoting"):
            result.export(format=format, quoting=quoting)
