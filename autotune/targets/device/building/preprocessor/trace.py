"""What one pass of the preprocessor has produced and met."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from autotune.targets.device.building.preprocessor.lines import OPENERS, Line


@dataclass(frozen=True)
class Condition:
    line: Line
    asks_for: frozenset[str]
    """The names of which it asks whether they are defined."""
    uses: frozenset[str]
    """The macros whose values it uses."""
    expanded: Sequence[str]
    holds: bool | str
    """If it is undecided, this is the part of it that could not be evaluated."""


@dataclass
class Trace:
    code: list[str] = field(default_factory=list)
    pragmas: list[str] = field(default_factory=list)
    """The operands of each `_Pragma`, whose macros a compiler expands though they are quoted."""
    conditions: list[Condition] = field(default_factory=list)
    overrides: dict[str, Line] = field(default_factory=dict)
    """For a macro from outside, the line that has surely replaced it before some use of it."""
    lines: list[Line] = field(default_factory=list)
    """All lines in their order, with those of the headers that were included."""
    skipped: dict[Line, Line] = field(default_factory=dict)
    """Each line that is surely not compiled, and the directive that starts its branch."""

    def governed_by(self, condition: Condition) -> Iterator[Line]:
        """The lines after a condition up to its `#endif`, in all of the branches."""
        depth = 1
        for line in self.lines[self.lines.index(condition.line) + 1 :]:
            depth += (line.directive in OPENERS) - (line.directive == "endif")
            if depth == 0:
                return
            yield line
