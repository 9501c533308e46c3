"""Tells of outputs that a custom comparison never reads, and that differ from the reference.

That only warns, since the study may be right to ignore them.
"""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from autotune.model import Request


def unread_warnings(
    differences: Mapping[str, str], request: Request, compare: str, work: Path
) -> Iterator[str]:
    """Describes the first difference in each output, and names every finalist that has one."""
    for name, difference in differences.items():
        told = work / f"{zlib.crc32(name.encode())}.differs"
        if not told.exists():
            with suppress(OSError):
                told.touch()
            yield (
                f"{compare} never reads `{name}`, which differs from the reference for "
                f"{request.config}: {difference}. That rejects no configuration. Compare "
                f'`{name}` too or, if it does not matter, give it role = "scratch".'
            )
        if request.alone:  # Whatever can win is run as a user would build it.
            yield f"The finalist {request.config} gets `{name}` wrong, which {compare} never reads."
