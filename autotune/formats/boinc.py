"""BOINC's `app_config.xml`, within what its client can read."""

import re
from collections.abc import Sequence
from xml.sax.saxutils import escape

from autotune.errors import AutotuneError
from autotune.formats.quoting import join

MAX_BYTES = 255
"""The client cuts the text off here, without a message, and only then undoes the XML escapes."""
MAX_WORDS = 96
"""Outside Windows, the client splits the line into an array of 100, and needs up to 4 itself."""
_INSTEAD = "If the application reads a cmdline file, export that with --format cmdline"


def app_config(words: Sequence[str], app_name: str, plan_class: str, quoting: str) -> str:
    """A client on Windows hands the line on whole. Everywhere else, it splits the line itself."""
    line = join(words, "boinc" if quoting == "posix" else quoting)
    if re.search(r"[\x00-\x08\x0b-\x1f]", line + app_name + plan_class):
        raise AutotuneError("XML cannot hold the control character in this command line")
    if (size := len(escape(line).encode())) > MAX_BYTES:
        as_xml = f", which are {size} bytes in XML" if size != len(line) else ""
        raise AutotuneError(
            f"the command line has {len(line)} characters{as_xml}, and BOINC would cut it at "
            f"{MAX_BYTES}. {_INSTEAD}"
        )
    if quoting == "windows" and not line.isascii():
        raise AutotuneError(
            "the command line has characters outside ASCII, which BOINC on Windows would read in "
            "the machine's code page and not as UTF-8. Change those words in the study"
        )
    if quoting != "windows" and len(words) > MAX_WORDS:
        raise AutotuneError(
            f"the command line has {len(words)} words, and BOINC has room for {MAX_WORDS}. "
            f"{_INSTEAD}"
        )
    plan = {"plan_class": plan_class.strip()} if plan_class.strip() else {}
    elements = {"app_name": app_name, **plan, "cmdline": line}
    inner = "".join(f"    <{tag}>{escape(text)}</{tag}>\n" for tag, text in elements.items())
    return f"<app_config>\n  <app_version>\n{inner}  </app_version>\n</app_config>\n"
