"""The `[replay]` table and its target."""

import random
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from autotune.errors import StudyError, located
from autotune.model import Config, Device, Outcome, Request, Sample, Status, Value
from autotune.study.fields import Name, for_device
from autotune.study.kinds import names_used_as_text
from autotune.study.schema import Spec
from autotune.study.target_table import NamedFile, TargetTable
from autotune.study.text_numbers import unquoted
from autotune.targets.backend import repeat
from autotune.targets.base import Target
from autotune.targets.capabilities import Building, Capabilities

if TYPE_CHECKING:
    from autotune.formats.recording import Entry, Recording


class ReplayTable(TargetTable):
    key = "replay"
    brings_parameters = True

    file: str
    problem: list[Name] = Field(default_factory=list)

    def recorded_problems(self, folder: Path) -> list[Config] | None:
        return list(self.recordings(folder)) if self.problem else None

    def recordings(
        self, folder: Path, as_text: Collection[str] = ()
    ) -> Mapping[Config, "Recording"]:
        """By the values of the `problem` columns."""
        from autotune.formats.recording import read_recording
        from autotune.formats.recording_csv import is_csv, read_recordings

        with located(key="replay.file"):
            if is_csv(path := folder / self.file):
                return read_recordings(path, self.problem, as_text)
            if self.problem:
                raise StudyError("only a CSV file has columns for `problem`", "replay.problem")
            return {Config({}): read_recording(path, as_text)}

    def named_files(self, folder: Path, constants: Mapping[str, Value]) -> Iterator[NamedFile]:
        yield NamedFile("file", self.file, folder / self.file)


class Replay:
    """Each run draws one of the configuration's recorded timings."""

    def __init__(self, recording: "Recording", seed: int | str) -> None:
        self.device = Device(recording.device, "recording")
        self.parameters = recording.parameters
        self.configs = list(recording.entries)
        self._entries = recording.entries
        self._random = random.Random(seed)

    @cached_property
    def _by_number(self) -> dict[Config, "Entry"]:
        """This finds a stored trial whose numbers were read with their quotes, or without."""
        return {_as_numbers(config): entry for config, entry in self._entries.items()}

    def measure(self, request: Request) -> Outcome:
        entry = self._entries.get(request.config) or self._by_number[_as_numbers(request.config)]
        if entry.status is not Status.OK:
            return Outcome(entry.status, reason="failed when it was recorded")
        return repeat(request, lambda: Sample(self._random.choice(entry.samples_s)), warms_up=False)


def _as_numbers(config: Config) -> Config:
    return Config({name: unquoted(value) for name, value in config.items()})


class ReplayTarget(Target[ReplayTable]):
    table_type = ReplayTable
    description = "The target is a Kernel Tuner cache, a T4 results file or a CSV of timings."

    def capabilities(self, device: Device) -> Capabilities:
        return Capabilities(
            screening_runs=7, round_runs=5, tail_runs=60, first_timeout_s=60, live=False
        )

    def building(self, device: Device | None) -> Building:
        # Nothing is built, but choosing and storing a trial takes about this long.
        return Building(typical_s=0.01)

    def play_back(self, spec: Spec, folder: Path, seed: int) -> Replay:
        """It plays back the problem that the `[problem]` table holds."""
        recordings = self.table.recordings(folder, names_used_as_text(spec))
        problem = Config(for_device({n: spec.problem[n] for n in self.table.problem}, "recording"))
        if problem not in recordings:
            raise StudyError(f"the recording does not hold {problem}", "replay.file")
        return Replay(recordings[problem], f"{seed} {problem.key}" if problem else seed)
