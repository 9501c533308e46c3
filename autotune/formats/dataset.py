"""The finished trials of one search as plain values, which every data format is written from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from autotune.model import Config, Status, Value


@dataclass(frozen=True, slots=True)
class Record:
    number: int
    """Its place in the order tried, from 1, as `autotune trials` shows it."""
    config: Config
    status: Status
    reason: str | None
    measurements: Mapping[str, float]
    """`time_s` with the other measurements and the metrics; empty unless it passed."""
    objective: float | None
    """As the search ranked it, with the machine's drift taken out; None if it cannot win."""
    stopped_s: float | None
    """If it was cut off, the time that it would at least have taken."""
    device: str
    started_at: float
    checked: bool = True
    """Whether it passed on the study's other inputs too, which only leaders are run on."""
    slowdown: float = 1.0

    @property
    def started(self) -> datetime:
        return datetime.fromtimestamp(self.started_at, UTC)


@dataclass(frozen=True)
class Dataset:
    name: str
    """The first kernel's name, or else the study's."""
    device: str
    parameters: Mapping[str, Sequence[Value]]
    """The study's values, and any others that were tried."""
    objective: str
    maximize: bool
    records: Mapping[int, Record]
    """By the trial's id in the database, in the order tried."""

    def columns(self) -> dict[str, list[Any]]:
        """One row for each trial."""
        records = list(self.records.values())
        first: dict[str, list[Any]] = {"trial": [record.number for record in records]}
        outcome: dict[str, list[Any]] = {
            "status": [record.status.value for record in records],
            "time_s": [record.measurements.get("time_s") for record in records],
        }
        last: dict[str, list[Any]] = {
            "reason": [record.reason for record in records],
            "device": [record.device for record in records],
            "started_at": [record.started for record in records],
        }
        measured = [record.measurements for record in records]
        return self.around(first, [r.config for r in records], outcome, measured, last)

    def around(
        self,
        first: Mapping[str, list[Any]],
        configs: Sequence[Config],
        middle: Mapping[str, list[Any]],
        measurements: Sequence[Mapping[str, float]],
        last: Mapping[str, list[Any]],
    ) -> dict[str, list[Any]]:
        """Sets the parameters' and the measurements' columns between a table's own.

        Its own columns keep their names whatever a study calls things, so scripts can rely on them.
        """
        own = {*first, *middle, *last}
        names = dict.fromkeys(name for row in measurements for name in row if name != "time_s")
        measured = {
            _unlike(name, own, names, "metric_"): [row.get(name) for row in measurements]
            for name in names
        }
        taken = own | measured.keys()
        parameters = {
            _unlike(name, taken, self.parameters, "param_"): [c.get(name) for c in configs]
            for name in self.parameters
        }
        return {**first, **parameters, **middle, **measured, **last}


Timings = Mapping[int, Sequence[float]]
"""The times of each trial's runs on the timed problem, in seconds, by the trial's id."""


def _unlike(name: str, taken: Collection[str], siblings: Collection[str], prefix: str) -> str:
    if name not in taken:
        return name
    while name in taken or name in siblings:
        name = prefix + name
    return name
