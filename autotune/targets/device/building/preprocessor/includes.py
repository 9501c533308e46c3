"""Tells which file an `#include` names."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from autotune.targets.device.building.preprocessor.lines import Line
from autotune.targets.device.building.preprocessor.macros import Expander

_NAME = re.compile(r'"[^"]+"|<[^>]+>')


@dataclass(frozen=True)
class Header:
    folder: Path
    """Where the search found it."""
    name: str

    @property
    def path(self) -> Path:
        return self.folder / self.name

    def read(self) -> str:
        """A compiler takes any bytes in a comment, and reports a header that it cannot read."""
        try:
            return self.path.read_text(encoding="utf-8-sig", errors="surrogateescape")
        except OSError:
            return ""


def included_name(line: Line, expander: Expander) -> str | None:
    """The name with its quotes or angle brackets."""
    found = _NAME.match(line.text) or _NAME.match("".join(expander.expand(line.tokens)))
    return found[0] if found else None


def candidates(name: str, includer: Header | None, folders: Sequence[Path]) -> Iterator[Header]:
    """All files of that name. An `#include` takes the first, and only quotes look beside it."""
    beside = [includer.path.parent] if includer and name.startswith('"') else []
    headers = (Header(folder, name[1:-1]) for folder in (*beside, *folders))
    # Unlike `Path.is_file`, this raises nothing for a folder that may not be searched.
    return (header for header in headers if os.path.isfile(header.path))  # noqa: PTH113
