"""A winning configuration, as the programs that will use it read it."""

import re
import shlex
from collections.abc import Mapping, Sequence

from autotune.errors import AutotuneError
from autotune.formats.c_types import macro
from autotune.formats.quoting import for_prompt, is_changed_by_cmd, join, native
from autotune.model import Value


def cmdline(words: Sequence[str], quoting: str | None = None) -> str:
    return join(words, quoting or native()) + "\n"


def env(variables: Mapping[str, str], quoting: str | None = None) -> str:
    """For Windows, this is a batch file."""
    quoting = quoting or native()
    lines = []
    for name, value in variables.items():
        if reason := _why_not_settable(value, quoting):
            raise AutotuneError(
                f"{name} cannot be set to {value!r}, because {reason}. Change that value in the "
                "study, or choose another reader with --quoting"
            )
        line = _assignment(name, value, quoting)
        lines.append(line.replace("%", "%%") if quoting == "windows" else line)
    return "".join(f"{line}\n" for line in lines)


def prompt_line(variables: Mapping[str, str], words: Sequence[str]) -> str:
    """The variables and then the words, as they are typed at this machine's prompt."""
    parts = [_assignment(name, value, native()) for name, value in variables.items()]
    separator = " & " if native() == "windows" else " "
    return separator.join(filter(None, [*parts, for_prompt(words)]))


def _assignment(name: str, value: str, quoting: str) -> str:
    if quoting == "posix":
        return f"{c_name(name)}={shlex.quote(value)}"
    return f'set "{name}={value}"' if quoting == "windows" else f"{name}={value}"


def _why_not_settable(value: str, quoting: str) -> str | None:
    if quoting != "posix" and re.search(r"[\r\n]", value):
        return "a line break would end the line"
    if quoting != "windows":
        return None
    if not value:
        return "cmd.exe removes a variable that is set to nothing"
    if not value.isascii():
        return "cmd.exe reads a batch file in the console's code page, and not as UTF-8"
    if is_changed_by_cmd('"' + value.replace("%", "")):
        return "cmd.exe would take what follows its quote for another command"
    return None


def header(macros: Mapping[str, str], device: str, options: Mapping[str, str] | None = None) -> str:
    """`options` are the macros that stand for build options. A parameter overrides one."""
    # The device's name comes from a driver or a recording, and must not end the comment.
    model = re.sub(r"[^\w ().,@+-]", "_", device)
    lines = [f"#define {c_name(name)} {value}" for name, value in macros.items()]
    lines += [f"#define {n} {value}" for n, value in (options or {}).items() if n not in macros]
    return "\n".join([f"/* Tuned by autotune on {model}. */", *lines, ""])


def c_name(name: str) -> str:
    """A recording's parameters can have any names."""
    return re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII)


def c_literal(value: Value) -> str:
    """Text becomes a string literal, with all but plain characters as octal escapes."""
    if not isinstance(value, str):
        return macro(value)
    plain = re.sub(rb'[^ -~]|["\\?]', lambda found: b"\\%03o" % found[0][0], value.encode())
    return f'"{plain.decode()}"'
