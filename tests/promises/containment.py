"""Says what a later answer has dropped or changed. It may add keys, and nothing else."""

import math


def losses(released, present, where=""):
    if isinstance(released, dict) and isinstance(present, dict):
        found = [f"{where}/{key} is gone" for key in released if key not in present]
        for key in filter(present.__contains__, released):
            found += losses(released[key], present[key], f"{where}/{key}")
        return found
    if isinstance(released, list) and isinstance(present, list) and len(released) == len(present):
        pairs = enumerate(zip(released, present, strict=True))
        return [loss for index, pair in pairs for loss in losses(*pair, f"{where}/{index}")]
    if type(released) is type(present) and (
        math.isclose(released, present) if isinstance(released, float) else released == present
    ):
        return []
    return [f"{where} was {released!r}, and is {present!r}"]


def with_macro(header, name, value):
    """The first release left a kernel's build options out of its header. They follow the rest."""
    line = f"#define {name} {value}\n"
    return header if line in header else header + line


def growing(names):
    """A list must stay as it is, so names that a later release may add to are kept as keys."""
    return dict.fromkeys(sorted(names), True)
