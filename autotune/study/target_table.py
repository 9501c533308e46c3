"""What the rest of a study needs to know of its target's table, whichever target that is."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from autotune.model import Config, Value
from autotune.study.expression import Expression
from autotune.study.fields import Table
from autotune.study.template import Flag, Template

if TYPE_CHECKING:
    from autotune.study.schema import Spec

TIMES = frozenset({"time_s", "min_s", "mean_s", "p95_s", "max_s"})
"""The measurements that every target gives, because they are statistics of its timings."""


class Usage(NamedTuple):
    """An expression, a template or a flag in the table, whose names must be known."""

    key: str
    content: Expression | Template | Flag
    tunable: bool
    """Whether it may use parameters. The data that a trial is checked on may not."""


class NamedFile(NamedTuple):
    key: str
    name: str
    """The name as the study writes it."""
    path: Path


class TargetTable(Table):
    """Each target subclasses this with the fields of its own table."""

    key: ClassVar[str]
    """The table's name in a study file."""
    brings_parameters: ClassVar[bool] = False
    """Whether the target supplies the parameters, so that the study has no `[parameters]`."""
    export_keys: ClassVar[tuple[str, ...]] = ()
    """The keys that only word an export. Editing them does not outdate any timing."""
    build_variables: ClassVar[tuple[str, ...]] = ()
    """The environment variables that change what is built, and so belong to the fingerprint."""

    @property
    def measurements(self) -> frozenset[str]:
        """The names that objectives, limits and metrics can use."""
        return TIMES

    @property
    def printed_measurements(self) -> frozenset[str]:
        """The measurements that the user's own code reports, whose meaning is unknown to us."""
        return frozenset()

    @property
    def trusts_baseline(self) -> bool:
        """Whether the baseline's results are what all others are checked against."""
        return False

    def read_contents(self, folder: Path, names: Collection[str]) -> dict[str, Any]:
        """The keys whose files are read with the study, with what then stands for them in its data.

        `names` are those of the study's parameters and problem values.
        """
        return {}

    def recorded_problems(self, folder: Path) -> Sequence[Config] | None:
        """The only problems that the target can run, if it brings problems of its own."""
        return None

    def as_written(self, data: Mapping[str, Any]) -> Mapping[str, Any]:
        """The table's data without what `read_contents` has put in."""
        return data

    def bind(self, spec: "Spec") -> None:
        """Lets the table take what it needs from the study's other tables, once all are parsed."""

    @property
    def implied(self) -> Mapping[str, object]:
        """What the other tables decide about this one's checks, by name, for the fingerprint."""
        return {}

    def usages(self) -> Iterator[Usage]:
        return iter(())

    def essentials(self, spec: "Spec") -> Iterator[Usage]:
        """The usages that cannot be left out where they need an inactive parameter."""
        return (usage for usage in self.usages() if not isinstance(usage.content, Flag))

    def slip_behind(self, key: str, unknown: str) -> str | None:
        """What the user is likely to have meant by an unknown name, if the table can tell."""
        return None

    def placeholders(self, key: str) -> set[str]:
        """The names that the target itself fills in under this key."""
        return set()

    def check_against(self, spec: "Spec") -> None:
        """Raises a `StudyError` if this table disagrees with the study's other tables."""

    def warnings(self, spec: "Spec", sources: Mapping[str, str]) -> list[str]:
        """Describes what is allowed in the study, but is more often an oversight."""
        return []

    def read_sources(self, folder: Path) -> Mapping[str, str]:
        """Source code by its name. It is read once, and the workers build from that copy."""
        return {}

    def named_files(self, folder: Path, constants: Mapping[str, Value]) -> Iterator[NamedFile]:
        """The other files that the table names for one input."""
        return iter(())
