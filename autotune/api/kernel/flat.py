"""Shapes are left out of an OpenCL study that cannot notice them, and its arrays are flat.

The first release wrote every study so, and its databases resume only with the same tables.
"""

import inspect
import re
from collections.abc import Mapping, Sequence
from typing import Any

from autotune.api.calls.keywords import named
from autotune.api.kernel.arguments import Call
from autotune.targets.device.building.text import code

_IMAGE = r"\bimage[123]d\w*_t\b"


def can_be_flat(
    given: Mapping[str, Any], call: Call, target: Mapping[str, Any], texts: Sequence[str]
) -> bool:
    """`given` holds the call's arguments by name, and `target` the launches made from them."""
    if "plan" in target or given["compare"] or given["buffers"] or given["launches"]:
        return False
    if any(array.dtype.names for array in call.arrays.values()):
        return False
    rules = named(given["constraints"], "rule").values()
    asked = [list(inspect.signature(rule).parameters) if callable(rule) else rule for rule in rules]
    (launch,) = target["launches"]
    others = [given[name] for name in ("parameters", "options", "metrics", "keys")]
    formulas = repr([launch, asked, others])
    if any(name in formulas for name in call.axes.keys() - call.args.keys() - call.defines.keys()):
        return False
    if re.search(r"\bimage\s*\(", repr(launch["args"])):
        return False
    return not _takes_an_image(str(launch["kernel"]), "\n".join(map(code, texts)))


def _takes_an_image(kernel: str, text: str) -> bool:
    aliases = re.findall(rf"#\s*define\s+(\w+).*{_IMAGE}|typedef\b[^;]*{_IMAGE}\s+(\w+)", text)
    image = "|".join([_IMAGE, *(rf"\b{macro or type}\b" for macro, type in aliases)])
    declared = re.findall(rf"\b{re.escape(kernel)}\s*\([^{{;]*", text) or [text]
    return bool(re.search(image, " ".join(declared)))
