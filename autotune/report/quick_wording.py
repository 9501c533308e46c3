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


def for_quick(text: str) -> str:
    for pattern, wording in _REWORDINGS.items():
        text = re.sub(pattern, wording, text)
    return text


def check_advice(study: Mapping[str, Any], wrong: int) -> list[str]:
    """Without --check, outputs must be equal, which rejects a compressor's every other level."""
    (expected,) = study["command"]["expect"]
    if "compare" in expected or not wrong:
        return []
    return [
        f"The output differed from the baseline's in {wrong:,} of the trials. If it rightly "
        f"differs, as a compressor's does, give --check {CHECK}, such as --check 'zstd -d'."
    ]
