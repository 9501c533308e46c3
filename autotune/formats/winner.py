"""A winning configuration, as the programs that will use it read it."""

import re
import shlex
from collections.abc import Mapping, Sequence
from xml.etree import ElementTree

from autotune.errors import AutotuneError
from autotune.formats.c_types import macro
from autotune.model import Value

BOINC_CHARACTERS = 255


def cmdline(words: Sequence[str]) -> str:
    """One line; a word is quoted only if a shell would otherwise split or expand it."""
    return shlex.join(words) + "\n"


def env(variables: Mapping[str, str]) -> str:
    return "".join(f"{c_name(name)}={shlex.quote(value)}\n" for name, value in variables.items())


def header(macros: Mapping[str, str], device: str) -> str:
    # The device's name comes from a driver or a recording, and must not end the comment.
    model = re.sub(r"[^\w ().,@+-]", "_", device)
    lines = [f"#define {c_name(name)} {value}" for name, value in macros.items()]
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


def boinc(words: Sequence[str], app_name: str, plan_class: str) -> str:
    line = cmdline(words).strip()
    if len(line.encode()) > BOINC_CHARACTERS:
        raise AutotuneError(
            f"the command line has {len(line.encode())} characters, and BOINC would cut it at "
            f"{BOINC_CHARACTERS}; export it as a cmdline file instead"
        )
    if re.search(r"[\x00-\x08\x0b-\x1f]", line + app_name + plan_class):
        raise AutotuneError("XML cannot hold the control character in this command line")
    root = ElementTree.Element("app_config")
    version = ElementTree.SubElement(root, "app_version")
    for tag, text in (("app_name", app_name), ("plan_class", plan_class), ("cmdline", line)):
        ElementTree.SubElement(version, tag).text = text
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode", short_empty_elements=False) + "\n"
