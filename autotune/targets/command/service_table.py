"""The `[command.service]` table."""

from typing import Self

from pydantic import Field, model_validator

from autotune.study.fields import Duration, Pattern, Table, Text
from autotune.study.template import Template
from autotune.targets.command.fields import Argv, Inside

PORT = "port"
PORT_STAND_IN = 2**16 + 1
"""Stands for a free port outside a run. It is no port, so it differs from any that is written."""
CPU, PEAK_MEMORY = "service_cpu_s", "service_peak_memory_bytes"


class ServiceTable(Table):
    start: Argv
    port: Text | None = None
    ready: Argv | None = None
    ready_pattern: Pattern | None = None
    log: Inside | None = None
    start_timeout: Duration = 60.0
    prepare: Argv | None = None
    stop: Argv | None = None
    stop_timeout: Duration = 10.0
    external: bool = Field(False, strict=True)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not (self.ready or self.ready_pattern or self.awaited_port):
            raise ValueError(
                "nothing says when the service is ready; add the TCP `port` that it listens on, "
                "a `ready` command, or a `ready_pattern` for its output"
            )
        if self.external and not self.stop:
            raise ValueError("no signal reaches an `external` service; add a `stop` command")
        return self

    @property
    def commands(self) -> dict[str, tuple[Template, ...]]:
        """Each command that is given, by its key."""
        named = {"start": self.start, "ready": self.ready, "prepare": self.prepare}
        return {key: words for key, words in (named | {"stop": self.stop}).items() if words}

    @property
    def awaited_port(self) -> Template | None:
        """The TCP port that the service must listen on before it counts as ready."""
        if self.port or self.ready or self.ready_pattern:
            return self.port
        return Template(f"{{{PORT}}}") if any(PORT in word.names for word in self.start) else None

    @property
    def placeholders(self) -> set[str]:
        """The names that a study with a service may use in all its commands and templates."""
        return {PORT}

    @property
    def measurements(self) -> set[str]:
        return set() if self.external else {CPU, PEAK_MEMORY}
