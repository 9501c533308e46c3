"""How each trial ended, and how many ended in each way. Every count on the page comes from here."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from autotune.formats.dataset import Record
from autotune.model import Status

OVER_LIMIT = "over_limit"
UNMEASURED = "unmeasured"
"""It gave the right answer, but before the study asked for a measurement that it now needs."""
NOT_REJECTED = (Status.OK.value, Status.CUT_OFF.value, UNMEASURED)


def label_of(record: Record) -> str:
    """The trial's status, or why it cannot win although its status is `ok`."""
    if record.status is Status.OK and record.objective is None:
        return OVER_LIMIT if record.reason else UNMEASURED
    return record.status.value


def is_rejected(record: Record) -> bool:
    """A trial that was cut off was only slow, and is not counted as rejected."""
    return label_of(record) not in NOT_REJECTED


@dataclass(frozen=True)
class Tally:
    tried: int
    passed: int
    cut_off: int
    unmeasured: int
    rejections: Counter[str]
    """By their label."""

    @classmethod
    def of(cls, records: Iterable[Record]) -> "Tally":
        labels = Counter(map(label_of, records))
        tried = labels.total()
        passed, cut_off, unmeasured = (labels.pop(label, 0) for label in NOT_REJECTED)
        return cls(tried, passed, cut_off, unmeasured, labels)

    @property
    def rejected(self) -> int:
        return self.rejections.total()
