"""Finds the toolkit's headers that can be read before a configuration's macros are defined.

They are then parsed once for many configurations, and a parameter called `BLOCK_THREADS` or `T`
does not replace the same name inside CUB.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from autotune.targets.cuda.standard_headers import STANDARD_HEADERS
from autotune.targets.cuda.toolkit import header_folders
from autotune.targets.device.building.preprocessor.lines import INCLUDES, split_lines

_SETS_UP_HEADERS = re.compile(
    r"NDEBUG|_*(CUDA_NO|CUDA_FORCE|CUDA_API|NV|CCCL|CUB|CG|THRUST|LIBCUDACXX)_\w+"
)


@dataclass(frozen=True)
class Includes:
    leading: tuple[str, ...]
    """The toolkit's headers that the source reads under any configuration."""
    has_others: bool


def sets_up_headers(macro: str) -> bool:
    """Whether the toolkit's headers may ask for this macro."""
    return bool(_SETS_UP_HEADERS.fullmatch(macro))


@lru_cache(maxsize=256)
def includes_of(source: str) -> Includes:
    lines = [line for line in split_lines(source) if line.directive]
    leading: list[str] = []
    others: set[str] = set()
    conditions: list[bool] = []
    set_up = False
    for line, following in zip(lines, [*lines[1:], *lines[-1:]], strict=True):
        if line.directive in ("if", "ifdef", "ifndef"):
            is_guard = (line.directive, following.directive) == ("ifndef", "define") and (
                following.text.split() == [line.subject]
            )
            conditions.append(not is_guard)
        elif line.directive.startswith("el") and conditions:
            conditions[-1] = True
        elif line.directive == "endif":
            del conditions[-1:]
        elif line.directive in ("define", "undef"):
            set_up = set_up or sets_up_headers(line.subject)
        elif line.directive in INCLUDES:
            name = line.text.strip()[1:-1]
            if _is_in_toolkit(name) and not set_up and not any(conditions):
                leading.append(name)
            else:
                others.add(name)
    return Includes(tuple(dict.fromkeys(leading)), bool(others - set(leading)))


def _is_in_toolkit(name: str) -> bool:
    return name in STANDARD_HEADERS or any((place / name).is_file() for place in header_folders())
