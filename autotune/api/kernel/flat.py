"""Shapes are left out of an OpenCL study that cannot notice them, and its arrays are flat.

The first release wrote every study so, and its databases resume only with the same tables.
"""

import inspect
import re
from collections.abc import Mapping, Sequence
from typing import Any

from autotune.api.kernel.arguments import Call
from autotune.api.kernel.keywords import named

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
    formulas = repr([launch, asked, given["options"], given["metrics"], given["keys"]])
    if any(name in formulas for name in call.axes.keys() - call.args.keys() - call.defines.keys()):
        return False
    return "image(" not in formulas and not _takes_an_image(str(launch["kernel"]), "\n".join(texts))


def _takes_an_image(kernel: str, code: str) -> bool:
    aliases = re.findall(rf"#\s*define\s+(\w+).*{_IMAGE}|typedef\b[^;]*{_IMAGE}\s+(\w+)", code)
    image = "|".join([_IMAGE, *(rf"\b{macro or type}\b" for macro, type in aliases)])
    declared = re.findall(rf"\b{re.escape(kernel)}\s*\([^{{;]*", code) or [code]
    return bool(re.search(image, " ".join(declared)))
