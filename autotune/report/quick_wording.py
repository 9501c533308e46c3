"""Rewords a remark about a study file for the user of `autotune quick`, who has typed flags."""

import re

_REWORDINGS = {
    r'set from = "(?!stderr")(.*)"': r"give --output \1",
    r"name the file that holds it in `from`": "name the file that holds it with --output",
    r"(breaks the (?:limit|constraint)) (?:limit|rule)\d+ \(": r"\1 (",
}


def for_quick(text: str) -> str:
    for pattern, wording in _REWORDINGS.items():
        text = re.sub(pattern, wording, text)
    return text
