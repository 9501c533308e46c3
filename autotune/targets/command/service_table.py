"""The `[command.service]` table."""

from autotune.study.fields import Table
from autotune.study.template import Template
from autotune.targets.command.fields import Argv


class ServiceTable(Table):
    start: Argv

    @property
    def commands(self) -> dict[str, tuple[Template, ...]]:
        """Each command that is given, by its key."""
        return {"start": self.start}

    @property
    def placeholders(self) -> set[str]:
        """The names that a study with a service may use in all its commands and templates."""
        return set()
