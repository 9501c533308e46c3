"""What a session starts from."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from autotune.targets.base import Target
from autotune.workers.evaluator import Evaluator

if TYPE_CHECKING:
    from autotune.study.case import Case
    from autotune.study.cases import Cases


@dataclass(frozen=True)
class Setup:
    """A study on its device, ready to be measured."""

    case: "Case"
    target: Target[Any]
    evaluator: Evaluator
    build_s: float = 0.0
    """A guess at what building adds to each trial."""
    local: bool = True
    """Whether the device is in this machine, so that its sensors and its load can be read."""
    overlaps: bool = False
    """Whether a build pool works while the device measures."""
    cases: "Cases | None" = None
    """With several problems, `case` holds the inputs of all these."""
    problems: int = 1
    """How many problems share the run, if this is the setup of one of them."""
