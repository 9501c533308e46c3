"""The files of the study that a call is written out as.

The same values give the same digests, which is what lets a later call resume.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from autotune.errors import StudyError, located
from autotune.study.tracked import PICKLED
from autotune.targets.functions import function_name

if TYPE_CHECKING:
    from autotune.targets.pickled.digest import Digests


class Files:
    """Holds the files back until the study is known to be valid, because names become paths."""

    def __init__(self) -> None:
        self.contents: dict[str, bytes] = {}

    def function(self, given: object, key: str, digests: "Digests | None" = None) -> str:
        """The name under which the study finds a function that workers call."""
        if isinstance(given, str) and function_name(given):
            return str(Path(given).absolute())
        if not callable(given):
            raise StudyError(f"give a function, not {given!r:.60}", key)
        from autotune.targets.pickled import pickled

        with located(key=key):
            self.contents[f"{key}{PICKLED}"] = pickled(given, digests)
        return f"{key}{PICKLED}:function"

    def write(self, folder: Path) -> None:
        for name, content in self.contents.items():
            (folder / name).write_bytes(content)
