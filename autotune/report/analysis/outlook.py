"""Whether more search is likely to pay. `benchmarks/advice.py` back-tests this advice."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from autotune.strategies.stopping import MIN_GAIN, MIN_PATIENCE, PATIENCE_PER_PARAMETER

PAYS = 0.02
"""More search pays if as many trials again lower the best cost by at least this share."""


@dataclass(frozen=True)
class Outlook:
    kind: Literal["exhausted", "likely", "possible", "unlikely"]
    sentence: str


def outlook_of(costs: Sequence[float | None], valid: int, parameters: int, guided: bool) -> Outlook:
    """Judges a search by its finished trials' costs, in order, with None for a rejected trial."""
    tried = len(costs)
    if tried >= valid:
        return Outlook("exhausted", "Every valid configuration has been tried.")
    to_beat, gained_at = math.inf, 0
    for number, cost in enumerate(costs, start=1):
        if cost is not None and cost < to_beat:
            to_beat, gained_at = cost - abs(cost) * MIN_GAIN, number
    if not gained_at:
        return Outlook("possible", "No trial has given a usable result yet.")
    idle, patience = tried - gained_at, max(MIN_PATIENCE, PATIENCE_PER_PARAMETER * parameters)
    evidence = f"The last gain came at trial {gained_at:,} of {tried:,}."
    if guided and idle >= max(patience, gained_at):
        return Outlook("unlikely", f"More search is unlikely to pay. {evidence}")
    if tried < patience:
        return Outlook("likely", f"More search is likely to pay. {evidence}")
    return Outlook("possible", f"More search may pay. {evidence}")
