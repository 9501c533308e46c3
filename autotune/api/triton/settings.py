"""What the user can choose beyond Triton's own arguments."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from autotune.errors import StudyError

TRIALS = 150


def default_database() -> Path:
    return user_cache_path("autotune", appauthor=False) / "triton.sqlite"


@dataclass(frozen=True)
class Settings:
    db: str | os.PathLike[str] | None = None
    trials: int = TRIALS
    reference: Callable[..., object] | None = None
    rtol: float | None = None
    atol: float | None = None
    scratch: Sequence[str] = ()

    def __post_init__(self) -> None:
        if type(self.trials) is not int or self.trials < 1:
            raise StudyError(f"should be a whole number above 0, not {self.trials!r}", "trials")
        if self.reference is not None and not callable(self.reference):
            raise StudyError("should be a function of the kernel's arguments", "reference")
        for name, value in (("rtol", self.rtol), ("atol", self.atol)):
            if value is not None and not (isinstance(value, int | float) and 0 <= value < 1e300):
                raise StudyError(f"should be a number of 0 or more, not {value!r}", name)
        if isinstance(self.scratch, str):
            raise StudyError(f'should be a list of names, such as ["{self.scratch}"]', "scratch")

    @property
    def database(self) -> Path:
        return Path(self.db).expanduser() if self.db else default_database()
