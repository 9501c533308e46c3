"""Whether more search is likely to pay. `benchmarks/advice.py` back-tests this advice."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from autotune.strategies.joint.stopping import PATIENCE_PER_PROBLEM
from autotune.strategies.stopping import HOPELESS_FACTOR, MIN_GAIN, last_gain, patience_with

PAYS = 0.02
"""More search pays if as many trials again lower the best cost by at least this share."""
SHARE_OF_PATIENCE = 0.5
"""The stopping rule waits for smaller gains than `PAYS`, so the advice needs only part of its wait.

Because the share is below 1, a search that has stopped on its own is never told to go on.
"""


@dataclass(frozen=True)
class Outlook:
    kind: Literal["exhausted", "likely", "possible", "unlikely"]
    sentence: str


def outlook_of(
    costs: Sequence[float | None], valid: int, parameters: int, guided: bool, problems: int = 0
) -> Outlook:
    """Judges a search by the costs of its finished trials, in order.

    A cost is None if the trial was rejected or cut off. `valid` counts the configurations, and
    `parameters` those with more than one value. A search is `guided` if it learns from results.
    In a search over several `problems`, each cost is that of all the problems together.
    """
    tried = len(costs)
    noun = "pairs of a configuration and a problem" if problems else "configurations"
    if not tried:
        return Outlook("possible", "No trial has finished, so there is nothing to judge by yet.")
    if tried >= valid:
        return Outlook(
            "exhausted",
            "Every valid configuration has been tried. Only new values could gain more.",
        )
    patience = patience_with(parameters) + PATIENCE_PER_PROBLEM * problems
    if not (gained_at := last_gain(costs)):
        return Outlook(
            "unlikely" if tried >= HOPELESS_FACTOR * patience else "possible",
            "No trial has given a usable result. Look at why before you search further.",
        )
    if not guided:
        # The next trials of such a search are as good as the last, however long ago it gained.
        return Outlook(
            "possible",
            f"More search may pay, because {valid - tried:,} of the {noun} "
            f"{'is' if valid - tried == 1 else 'are'} still untried.",
        )
    idle = tried - gained_at
    # Over several problems, gains come more slowly, and many trials go to comparing candidates.
    wait = patience if problems else SHARE_OF_PATIENCE * patience
    if tried < wait and 2 * tried <= valid:
        return Outlook(
            "likely",
            f"More search is likely to pay. With only {tried:,} of {valid:,} {noun} "
            f"tried, as many trials again often gain {PAYS:.0%} or more.",
        )
    if idle >= max(wait, SHARE_OF_PATIENCE * gained_at):
        return Outlook(
            "unlikely",
            f"More search is unlikely to pay. The last {idle:,} of {tried:,} trials gained less "
            f"than {MIN_GAIN:.1%}.",
        )
    return Outlook(
        "possible",
        f"More search may pay. The last gain of {MIN_GAIN:.1%} or more came after "
        f"{gained_at:,} of the {tried:,} trials, which is too recent to say that the gains have "
        "ended.",
    )
