"""Rewords a remark about a study file for the user of `autotune quick`, who has typed flags."""

import re
from collections.abc import Mapping
from typing import Any

CHECK = "a command that reads the output and prints what must stay the same"
_REWORDINGS = {
    r'set from = "(?!stderr")(.*)"': r"give --output \1",
    r"name the file that holds it in `from`": "name the file that holds it with --output",
    r"(breaks the (?:limit|constraint)) (?:limit|rule)\d+ \(": r"\1 (",
}
_ARCHIVE_TEST = re.compile(
    r"(?:^|check\(\) \( )"
    r"([\w/]*(?:zip2?|xz|zstd|lz\w*|brotli|pigz)\b[^|;&]*\s(?:-[a-z]*t[a-z]*|--test)\b[^|;&]*?)"
    r"(?:$| \); )"
)
"""A check that is one compressor's test, by itself or in the script of `api/quick/tables.py`."""


def for_quick(text: str) -> str:
    for pattern, wording in _REWORDINGS.items():
        text = re.sub(pattern, wording, text)
    return text


def lax_check_warnings(check: str) -> list[str]:
    """The audit cannot find this: a spoiled archive fails such a test, but a wrong one passes."""
    if not (test := _ARCHIVE_TEST.search(check)):
        return []
    return [
        f"The check `{test[1].strip()}` shows only that the output is a valid archive, so one with "
        f"the wrong content can win. Let the check unpack it: --check '{test[1].split()[0]} -d'."
    ]


def check_advice(study: Mapping[str, Any], wrong: int) -> list[str]:
    """Without --check, outputs must be equal, which rejects a compressor's every other level."""
    (expected,) = study["command"]["expect"]
    if "compare" in expected:
        return lax_check_warnings(" ".join(expected["compare"]))
    if not wrong:
        return []
    return [
        f"The output differed from the baseline's in {wrong:,} of the trials. If it rightly "
        f"differs, as a compressor's does, give --check {CHECK}, such as --check 'zstd -d'."
    ]
